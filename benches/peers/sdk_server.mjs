// A server as people write one by hand: the official SDK, zod and fetch.
import { readFileSync } from "node:fs";
import process from "node:process";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

/** @typedef {{name: string, place: string, kind: "string" | "integer" | "number" | "boolean", description: string, required: boolean}} Parameter */
/** @typedef {{name: string, method: string, path: string, description: string, parameters: Parameter[]}} Tool */

const [toolsFile = "", baseUrl = ""] = process.argv.slice(2);
/** @type {Tool[]} */
const tools = JSON.parse(readFileSync(toolsFile, "utf8"));
const kinds = { string: z.string(), integer: z.number().int(), number: z.number(), boolean: z.boolean() };

/**
 * @param {Tool} tool
 * @param {Record<string, unknown>} given
 * @returns {Promise<string>}
 */
async function call(tool, given) {
  const url = new URL(baseUrl + tool.path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(String(given[name]))));
  /** @type {Record<string, unknown>} */
  const body = {};
  for (const { name, place } of tool.parameters.filter(({ name }) => name in given)) {
    if (place === "query") url.searchParams.set(name, String(given[name]));
    if (place === "body") body[name] = given[name];
  }
  const headers = { Authorization: "Bearer bench-token" };
  const reply = await fetch(url, { method: tool.method, headers, body: tool.method === "GET" ? null : JSON.stringify(body) });
  if (!reply.ok) throw new Error(`HTTP ${reply.status}`);
  return JSON.stringify(await reply.json());
}

const server = new McpServer({ name: "loan", version: "1" });
for (const tool of tools) {
  const fields = tool.parameters.map(({ name, kind, description, required }) => {
    const schema = kinds[kind].describe(description);
    return [name, required ? schema : schema.optional()];
  });
  /** @type {Record<string, z.ZodType>} */
  const inputSchema = Object.fromEntries(fields);
  server.registerTool(tool.name, { description: tool.description, inputSchema }, async (given) => ({
    content: [{ type: "text", text: await call(tool, given) }],
  }));
}
await server.connect(new StdioServerTransport());
