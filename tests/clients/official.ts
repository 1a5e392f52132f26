// The official TypeScript clients list and call the loan tools, in both protocol eras. See `run` for the arguments.

import assert from "node:assert/strict";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as OldClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OldStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OldHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

type Arguments = Record<string, unknown>;
type Person = (request: { params: { message: string } }) => { action: "accept"; content: { confirm: boolean } };

interface Connection {
  listTools(): Promise<{ tools: { annotations?: { readOnlyHint?: boolean } }[] }>;
  callTool(params: { name: string; arguments: Arguments }): Promise<Record<string, unknown>>;
  close(): Promise<void>;
}

const [command, ...args] = process.argv.slice(2);
const url = command.startsWith("http") ? new URL(command) : undefined;
const http = { requestInit: { headers: { Authorization: `Bearer ${process.env.MCP_KEY}` } } };
const info = { name: "official-typescript", version: "1" };
const capabilities = { elicitation: { form: {} } };

await check("sdk 1, legacy era", connectOld);
await check("client 2, legacy era", (person) => connect(person, "legacy"));
await check("client 2, modern era", (person) => connect(person, "modern"));

async function check(name: string, open: (person: Person) => Promise<Connection>): Promise<void> {
  const questions: string[] = [];
  const client = await open(({ params }) => {
    questions.push(params.message);
    return { action: "accept", content: { confirm: questions.length > 1 } };
  });
  const call = async (tool: string, given: Arguments, status: string) => {
    const result = await client.callTool({ name: tool, arguments: given });
    const [block] = result.content as { text: string }[];
    const outcome = JSON.parse(block.text);
    assert.equal(outcome.status, status, block.text);
    assert.equal(result.isError ?? false, !["ok", "verified"].includes(status));
    return outcome;
  };

  const { tools } = await client.listTools();
  assert.deepEqual([tools.length, tools.filter((tool) => tool.annotations?.readOnlyHint).length], [17, 6]);

  assert.equal((await call("get_product", { id: 3 }, "ok")).data.name, "设备采购贷");
  const refusal = await call("submit_approval", { id: "APL-20231026002", action: "已放款" }, "invalid");
  assert.equal(refusal.violations[0].rule, "disbursal_needs_terms");

  const watch = { id: 10002, action: "标记重点观察" };
  await call("submit_risk_action", watch, "declined");
  const { undo } = await call("submit_risk_action", watch, "verified");
  await call(undo.tool, undo.arguments, "verified");
  assert.equal(questions.filter((question) => question.includes("李四")).length, 3);

  await client.close();
  console.log(`ok: TypeScript ${name}`);
}

async function connectOld(person: Person): Promise<Connection> {
  const client = new OldClient(info, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, person);
  await client.connect(url ? new OldHttp(url, http) : new OldStdio({ command, args }));
  return client;
}

async function connect(person: Person, era: "legacy" | "modern"): Promise<Connection> {
  const client = new Client(info, { capabilities, versionNegotiation: { mode: era === "legacy" ? era : "auto" } });
  client.setRequestHandler("elicitation/create", person);
  await client.connect(url ? new StreamableHTTPClientTransport(url, http) : new StdioClientTransport({ command, args }));
  assert.equal(client.getProtocolEra(), era);
  return client;
}
