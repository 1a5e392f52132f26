// Uses the console in Chromium, and leaves screenshots in the working folder. tests/http/outside.rs starts it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const [story, link, server, keySuffix] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
const page = await browser.newPage({ viewport: { width: 1080, height: 900 } });
const cards = page.locator("article");
/** @type {string[]} */
const complaints = [];

try {
  assert.equal((await page.goto(new URL("/", link).href))?.status(), 401);
  await page.goto(link);
  assert.ok(!page.url().includes("token"));
  page.on("dialog", (dialog) => void complaints.push(`a dialog: ${dialog.message()}`));
  page.on("pageerror", (error) => void complaints.push(error.message));
  page.on("console", (message) => void (message.type() === "error" && complaints.push(message.text())));
  await (story === "loans" ? loans() : shop());
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
}

async function loans() {
  await page.getByText("没有待审批的请求").waitFor();
  await screenshots("idle");
  const disburse = { id: "APL-20231026001", action: "已放款", approvedAmount: 50000, loanTerm: 12 };
  const reject = { id: "APL-20231026003", action: "已驳回", rejectReason: "近期信用评分异常" };
  await call("alice", "submit_approval", disburse, 202);
  await call("bob", "submit_approval", reject, 202);
  const [first, second, third] = [cards.nth(0), cards.nth(1), cards.nth(2)];
  assert.match(await first.locator("h2").innerText(), /<script>alert\(1\)<\/script>/);

  // Neither a new request nor the end of an earlier one may disturb a reason that is half typed.
  const [reason, decline] = [second.locator("[name=reason]"), second.getByRole("button", { name: "拒绝" })];
  await reason.click();
  await page.keyboard.type("先联系");
  const place = await decline.boundingBox();
  await call("bob", "request_toolset", { name: "settings", reason: "核对风险阈值", callPreview: "get_settings {}" }, 202);
  await third.waitFor();
  await page.waitForFunction(() => document.title.startsWith("(3)"));
  await first.getByRole("button", { name: "同意" }).dispatchEvent("click");
  await first.getByText("已同意").waitFor();
  await page.waitForTimeout(5000);
  assert.deepEqual(await decline.boundingBox(), place);
  await page.keyboard.type("客户");
  assert.equal(await reason.inputValue(), "先联系客户");
  await screenshots("waiting");

  await second.locator("select").selectOption("暂不处理");
  await reason.press("Enter");
  await second.getByText("已拒绝").waitFor();
  assert.match(await call("alice", "submit_approval", disburse, 200), /verified/);
  assert.match(await call("bob", "submit_approval", reject, 403), /暂不处理; 先联系客户/);
  await third.getByRole("button", { name: "只允许读" }).click();
  await page.getByText("没有待审批的请求").waitFor();
  await call("bob", "get_settings", {}, 200);

  await call("alice", "request_toolset", { name: "accounts", reason: "新建账号", callPreview: "register_admin" }, 403);
  await page.getByRole("link", { name: "授权" }).click();
  await screenshots("grants");
  await page.getByRole("button", { name: "收回" }).click();
  await page.getByRole("button", { name: "收回" }).waitFor({ state: "detached" });
  await call("bob", "get_settings", {}, 403);

  await page.getByRole("link", { name: "审计日志" }).click();
  await page.locator("summary", { hasText: "已核实" }).click();
  await screenshots("audit");
  await page.getByLabel("事件").selectOption("approval");
  await page.getByRole("button", { name: "筛选" }).click();
  await page.waitForURL(/event=approval/);
  assert.equal(await page.locator("details").count(), 2);
}

async function shop() {
  await call("alice", "refund_order", { id: "A-1042", reason: "Arrived damaged" }, 202);
  await page.setViewportSize({ width: 1000, height: 500 });
  await page.reload();
  await page.screenshot({ path: "console.png" });

  // An answer from elsewhere shows here too.
  const other = await browser.newPage({ javaScriptEnabled: false });
  await other.goto(link);
  await other.getByRole("button", { name: "Decline" }).click();
  await other.getByText("Nothing is waiting").waitFor();
  await page.getByText("answered elsewhere").waitFor();

  assert.deepEqual(complaints, []);
  await page.context().clearCookies();
  await page.getByText("To sign in").waitFor();
  page.removeAllListeners("console");
  complaints.length = 0;
}

/**
 * @param {string} caller
 * @param {string} tool
 * @param {object} args
 * @param {number} status
 */
async function call(caller, tool, args, status) {
  const headers = { authorization: `Bearer ${caller}${keySuffix}`, "user-agent": "support-agent/1.4" };
  const response = await fetch(`${server}/tools/${tool}`, { method: "POST", headers, body: JSON.stringify(args) });
  const text = await response.text();
  assert.equal(response.status, status, text);
  return text;
}

/** @param {string} name */
async function screenshots(name) {
  /** @type {[string, "light" | "dark", number][]} */
  const looks = [["narrow", "light", 380], ["dark", "dark", 1080], ["light", "light", 1080]];
  for (const [look, colorScheme, width] of looks) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    await page.evaluate(() => scrollTo(0, 0));
    await page.screenshot({ path: `${name}-${look}.png`, fullPage: true });
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
  }
}
