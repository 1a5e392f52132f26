// What every story has: two approvers, each signed in to a console of their own, and the callers.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

export const [story, annsLink, bensLink, server, keySuffix] = process.argv.slice(2);
export const DESKTOP = { width: 1080, height: 900 };
export const PHONE = { width: 375, height: 667 };
export const PAYOUT = { id: "APL-20231026002", action: "已放款", approvedAmount: 200000, loanTerm: 24 };
export const FREEZE = { id: 10002, action: "冻结账户" };

/** @type {string[]} */
export const complaints = [];
export const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium-headless-shell"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
export const [ann, ben] = [await signIn(annsLink), await signIn(bensLink)];

/**
 * @param {string} link
 * @param {import("playwright-core").BrowserContextOptions} options
 */
export async function signIn(link, options = {}) {
  const page = await browser.newPage({ viewport: DESKTOP, ...options });
  await page.goto(link);
  assert.ok(!page.url().includes("token"));
  page.on("dialog", (dialog) => void complaints.push(`a dialog: ${dialog.message()}`));
  page.on("pageerror", (error) => void complaints.push(error.message));
  page.on("console", (message) => {
    // The stories cause such failures, and look at what the page makes of them.
    const isFailedRequest = message.text().startsWith("Failed to load resource");
    if (message.type() === "error" && !isFailedRequest) complaints.push(message.text());
  });
  return page;
}

/**
 * @param {string} caller
 * @param {string} tool
 * @param {object} args
 * @param {number} status
 */
export async function call(caller, tool, args, status) {
  const headers = { authorization: `Bearer ${caller}${keySuffix}`, "user-agent": "support-agent/1.4" };
  const response = await fetch(`${server}/tools/${tool}`, { method: "POST", headers, body: JSON.stringify(args) });
  const text = await response.text();
  assert.equal(response.status, status, text);
  return text;
}

/**
 * A call from an MCP client that shows questions to its own user.
 * @param {string} name
 * @param {object} params
 */
export async function callFromClient(name, params) {
  const headers = {
    authorization: `Bearer carol${keySuffix}`,
    accept: "application/json, text/event-stream",
    "content-type": "application/json",
    "mcp-protocol-version": "2026-07-28",
    "mcp-method": "tools/call",
    "mcp-name": name,
  };
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": { elicitation: { form: {} } },
    "io.modelcontextprotocol/clientInfo": { name: "test-client", version: "1" },
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, ...params, _meta } });
  return (await fetch(`${server}/mcp`, { method: "POST", headers, body })).text();
}

/** @param {Page} page */
export function card(page, index = 0) {
  return page.locator("article").nth(index);
}

/**
 * @param {Locator | Page} parent
 * @param {string} name
 */
export function button(parent, name) {
  return parent.getByRole("button", { name, exact: true });
}

/**
 * Waits until each text is there.
 * @param {Locator} parent
 * @param {string[]} texts
 */
export async function shows(parent, ...texts) {
  for (const text of texts) {
    await parent.getByText(text).filter({ visible: true }).first().waitFor().catch(async () => {
      assert.fail(`${text} is not in: ${await parent.innerText()}`);
    });
  }
}

/**
 * Keeps a page as it is, like that of a person who answers between two refreshes, until they answer.
 * @param {Page} page
 */
export async function holdUntilAnswer(page) {
  const answered = page.waitForRequest(/answer$/);
  await page.route(/live$/, async (route) => {
    await answered;
    // The page may have given up on it.
    await route.continue().catch(() => undefined);
  });
  // The page sends a refresh only after the last one has ended, so none is on its way after this.
  await page.waitForRequest(/live$/);
}

/**
 * @param {Page} page
 * @param {string} name
 */
export async function screenshots(page, name) {
  /** @type {[string, "light" | "dark", typeof PHONE][]} */
  const looks = [["phone", "light", PHONE], ["dark", "dark", DESKTOP], ["light", "light", DESKTOP]];
  for (const [look, colorScheme, size] of looks) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize(size);
    await page.evaluate(() => scrollTo(0, 0));
    await page.screenshot({ path: `${name}-${look}.png`, fullPage: true });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
  }
}
