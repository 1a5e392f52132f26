// Approvers in Chromium: node approvers.js CONSOLE CONSOLE_BY_LINK SERVER TOKEN_OF_CLEO. It leaves screenshots here.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const [teamConsole, link, server, token] = process.argv.slice(2);
const PAYOUT = { id: "APL-20231026002", action: "已放款", approvedAmount: 200000, loanTerm: 24 };

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium-headless-shell"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
try {
  await story();
} finally {
  await browser.close();
}

async function story() {
  const [ann, ben] = [await signIn("ann"), await signIn("ben")];
  await pay(202);
  await shows(ann, "还需要：2 名 risk 组成员");
  await button(ann, "同意").click();
  await shows(ben, "ann 已同意", "还需要：1 名 risk 组成员");
  await ben.screenshot({ path: "second-approver.png" });

  /** @type {[Page, string][]} */
  const others = [
    [await signIn("ann"), "已经计入"],
    [await signIn("cleo"), "这是你自己的请求"],
    [await signIn("sam"), "不在尚需同意的组中"],
    [await open(link), "单点登录"],
  ];
  for (const [page, why] of others) {
    await shows(page, why);
    assert.equal(await button(page, "同意").count(), 0);
    // The console refuses it too, and not only the page.
    const [csrf, id] = [await field(page, "csrf"), await field(page, "id")];
    const forced = await page.request.post(new URL("answer", page.url()).href, { form: { csrf, id, verdict: "approve" } });
    assert.equal(forced.status(), 409);
  }
  await others[1][0].setViewportSize({ width: 375, height: 667 });
  await others[1][0].screenshot({ path: "caller-on-a-phone.png", fullPage: true });
  await shows(await signIn("guest"), "不在可使用此审批台的任何组中");
  await pay(202);

  await button(ben, "同意").click();
  await shows(ann, "ben 已同意");
  await pay(200);
  await shows(ann, "已发出");
  await ann.goto(`${teamConsole}/?show=audit`);
  await shows(ann, "由 ann, ben 同意", "ann 同意了 cleo", "ben 同意了 cleo");
  await ann.screenshot({ path: "audit.png" });

  const cookie = (await ann.context().cookies()).map(({ name, value }) => `${name}=${value}`).join("; ");
  const statusWithOldCookie = async () => (await fetch(`${teamConsole}/audit`, { headers: { cookie } })).status;
  assert.equal(await statusWithOldCookie(), 200);
  await button(ann, "退出登录").click();
  await ann.getByRole("link", { name: "登录" }).click();
  await ann.getByLabel("User").waitFor();
  assert.equal(await statusWithOldCookie(), 401);
}

/** @param {string} url */
async function open(url) {
  const page = await browser.newPage({ viewport: { width: 1080, height: 900 } });
  await page.goto(url);
  return page;
}

/** @param {string} user */
async function signIn(user) {
  const page = await open(teamConsole);
  await page.getByLabel("User").fill(user);
  await button(page, "Continue").click();
  await page.waitForURL(`${teamConsole}/**`);
  return page;
}

/** @param {number} status */
async function pay(status) {
  const request = { method: "POST", headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(PAYOUT) };
  const response = await fetch(`${server}/tools/submit_approval`, request);
  assert.equal(response.status, status, await response.text());
}

/**
 * @param {Page} page
 * @param {string} name
 */
function button(page, name) {
  return page.getByRole("button", { name, exact: true });
}

/**
 * @param {Page} page
 * @param {string} name
 */
function field(page, name) {
  return page.locator(`input[name=${name}]`).first().inputValue();
}

/**
 * @param {Page} page
 * @param {string[]} texts
 */
async function shows(page, ...texts) {
  for (const text of texts) await page.getByText(text).first().waitFor();
}
