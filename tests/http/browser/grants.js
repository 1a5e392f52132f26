// Two approvers decide on toolsets, on cards and on the Grants page.

import assert from "node:assert/strict";
import { FREEZE, PAYOUT, ann, ben, button, call, card, holdUntilAnswer, screenshots, shows } from "./stage.js";

const WISH = { name: "settings", reason: "核对风险阈值", callPreview: "get_settings {}" };

/** @param {import("playwright-core").Page} page */
async function openGrants(page) {
  await page.getByRole("link", { name: "授权", exact: true }).click();
  await page.waitForURL(/grants$/);
}

/** @param {import("playwright-core").Page} page */
async function grantEvents(page) {
  await page.goto(new URL("audit?event=grant", page.url()).href);
  return (await page.locator(".pill").allInnerTexts()).reverse();
}

export async function the_grants_page_and_an_open_card_are_one_state() {
  await call("bob", "request_toolset", WISH, 202);
  await button(card(ann), "拒绝").click();
  await shows(card(ann), "ann 已拒绝");
  await openGrants(ann);
  await button(ann, "允许再次申请").click();
  await shows(card(ann), "未授权");
  await call("bob", "request_toolset", WISH, 202);
  await ben.reload();
  await shows(card(ann), "它的申请正在等待答复");

  await holdUntilAnswer(ben);
  await ann.locator("[name=note]").fill("值班需要");
  await button(ann, "授权读写").click();
  await shows(card(ann), "可读写");
  await button(card(ben), "拒绝").click();
  await shows(card(ben), "你的答复晚了一步", "ann 已授权此工具集");
  await openGrants(ben);
  for (const page of [ann, ben]) await shows(card(page), "可读写", "决定人 ann · 值班需要");
  await call("bob", "get_settings", {}, 200);
  assert.deepEqual(await grantEvents(ann), ["已拒绝", "已解除", "已授权"]);
}

export async function a_double_click_is_one_action() {
  await call("alice", "request_toolset", { ...WISH, name: "accounts" }, 403);
  await openGrants(ann);
  await openGrants(ben);
  await ann.locator("[name=note]").fill("新建账号");
  await doubleClick(button(ann, "授权读写"), "可读写");
  for (const page of [ann, ben]) await shows(card(page), "可读写", "决定人 ann");
  assert.deepEqual(await grantEvents(ben), ["策略拒绝", "已授权"]);

  // On a card, the button that takes a yes back comes in the place of the one that gave it.
  await call("alice", "submit_approval", PAYOUT, 202);
  await ann.getByRole("link", { name: "待审批" }).click();
  await doubleClick(button(ann, "同意"), "ann 已同意");
  await ann.waitForResponse(/live$/);
  await ann.reload();
  await shows(card(ann), "ann 已同意。尚未发出。");

  // The second click may come before the script does. The page's clock is stopped, so that no delay here counts.
  await ben.route(/console\.js$/, (route) => route.abort());
  const clock = await ben.context().newCDPSession(ben);
  await clock.send("Animation.enable");
  await clock.send("Animation.setPlaybackRate", { playbackRate: 0 });
  await openGrants(ben);
  await assert.rejects(button(ben, "收回").click({ timeout: 2000 }), /intercepts pointer events/);
  await clock.send("Animation.setPlaybackRate", { playbackRate: 1 });
  await button(ben, "收回").click();
  await shows(card(ben), "已收回");

  // With no script, a slow second click must not find the next request in the place of the first.
  for (const id of [10002, 10003]) await call("alice", "submit_risk_action", { ...FREEZE, id }, 202);
  await ben.getByRole("link", { name: "待审批" }).click();
  await shows(card(ben, 1), "10003");
  await button(card(ben), "同意").click();
  await shows(card(ben), "10002", "ben 已同意");
  assert.equal(await ben.locator("article").count(), 1);
}

/**
 * So slow that the page has changed between the clicks, and has armed its buttons.
 * @param {import("playwright-core").Locator} target
 * @param {string} result what the card says after the first click
 */
async function doubleClick(target, result) {
  const page = target.page();
  await target.click();
  await shows(card(page), result);
  await page.waitForLoadState();
  await page.waitForTimeout(1000);
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await page.waitForTimeout(250);
}

export async function each_kind_of_grant_says_what_it_is() {
  await call("bob", "request_toolset", { ...WISH, tools: ["get_settings"] }, 202);
  await shows(card(ben), "所需工具", "get_settings", "它只申请了部分工具，但同意即授权整个工具集。");
  await button(card(ann), "只授权读取").click();
  for (const page of [ann, ben]) await shows(card(page), "ann 已授权：只允许读。");
  await call("bob", "update_settings", { riskThreshold: 0.4 }, 403);

  await openGrants(ann);
  await openGrants(ben);
  await shows(card(ben), "只读", "决定人 ann");
  await screenshots(ben, "grants");
  await button(ben, "收回").click();
  for (const page of [ann, ben]) {
    await shows(card(page), "已收回", "决定人 ben");
    assert.doesNotMatch(await card(page).innerText(), /拒绝/);
  }
  await call("bob", "get_settings", {}, 403);
  await grantEvents(ann);
  await shows(ann.locator("main"), "ann 只授权 bob 读取「settings」", "ben 收回了 bob 对「settings」的授权");
}

export async function a_request_for_the_reads_says_so() {
  await call("bob", "request_toolset", WISH, 202);
  for (const page of [ann, ben]) await shows(card(page), "允许助手只读 settings");
  assert.deepEqual(await card(ann).getByRole("button").allInnerTexts(), ["只授权读取", "拒绝"]);
  await button(card(ann), "只授权读取").click();
  for (const page of [ann, ben]) await shows(card(page), "ann 已授权：只允许读。");
}
