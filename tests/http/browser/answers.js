// Two approvers answer requests for writes, and each card must tell both of them the truth.

import assert from "node:assert/strict";
import { FREEZE, PAYOUT, ann, ben, bensLink, button, call, callFromClient, card } from "./stage.js";
import { holdUntilAnswer, screenshots, shows, signIn } from "./stage.js";

const TOO_LATE = "你的答复晚了一步，没有记录";

async function askForPayout() {
  await call("alice", "submit_approval", PAYOUT, 202);
  for (const page of [ann, ben]) await shows(card(page), "200,000", "尚无人答复");
}

export async function a_late_answer_is_told_what_happened() {
  await askForPayout();
  await holdUntilAnswer(ben);
  await button(card(ann), "同意").click();
  await shows(card(ann), "ann 已同意。尚未发出。");
  await call("alice", "submit_approval", PAYOUT, 200);
  await button(card(ben), "拒绝").click();
  await shows(card(ben), TOO_LATE);
  for (const page of [ann, ben]) {
    await shows(card(page), "ann 已同意。", "已发出，结果：已核实。", "请求时的状态");
    assert.doesNotMatch(await card(page).innerText(), /尚未发出|没有发出/);
    assert.equal(await card(page).getByRole("button").count(), 0);
  }

  await ben.unrouteAll();
  await call("alice", "submit_risk_action", FREEZE, 202);
  await card(ben, 1).waitFor();
  await holdUntilAnswer(ben);
  await card(ann, 1).locator("select").selectOption("对象不对");
  await button(card(ann, 1), "拒绝").click();
  await shows(card(ann, 1), "ann 已拒绝");
  await button(card(ben, 1), "同意").click();
  await shows(card(ben, 1), TOO_LATE, "ann 已拒绝，没有发出。理由：对象不对。");
  await screenshots(ben, "late");
}

export async function an_answer_after_expiry_is_told_so() {
  await askForPayout();
  await holdUntilAnswer(ben);
  await shows(card(ann), "已过期，没有发出。");
  await button(card(ben), "同意").click();
  await shows(card(ben), TOO_LATE, "已过期，没有发出。");
}

export async function both_see_that_a_no_in_time_won() {
  await askForPayout();
  await card(ben).locator("[name=reason]").fill("金额有误");
  await button(card(ann), "同意").click();
  await shows(card(ben), "ann 已同意。尚未发出。");
  await button(card(ben), "拒绝").click();
  for (const page of [ann, ben]) {
    await shows(card(page), "ann 已同意。", "ben 已拒绝，没有发出。理由：金额有误。");
    assert.doesNotMatch(await card(page).innerText(), /尚未发出/);
  }
  assert.match(await call("alice", "submit_approval", PAYOUT, 403), /金额有误/);
}

export async function an_unspent_yes_is_listed_and_taken_back() {
  await askForPayout();
  await button(card(ann), "同意").click();
  await shows(card(ann), "ann 已同意。");
  for (const page of [ann, ben]) {
    await page.reload();
    await shows(page.locator("main"), "1 个已同意，尚未发出", "ann 已同意。尚未发出。");
  }
  await screenshots(ann, "unspent");
  await button(card(ann), "撤回同意").click();
  for (const page of [ann, ben]) await shows(card(page), "ann 已撤回同意，没有发出。");
  await call("alice", "submit_approval", PAYOUT, 202);
}

export async function a_no_in_the_client_shows_on_an_open_card() {
  const asked = await callFromClient("submit_approval", { arguments: PAYOUT });
  const requestState = /"requestState":"(\w+)"/.exec(asked)?.[1] ?? assert.fail(asked);
  for (const page of [ann, ben]) {
    await shows(card(page), "200,000");
    assert.doesNotMatch(await card(page).innerText(), /客户端里被拒绝/);
  }
  const inputResponses = { approval: { action: "decline" } };
  await callFromClient("submit_approval", { arguments: PAYOUT, requestState, inputResponses });
  for (const page of [ann, ben]) await shows(card(page).locator(".head"), "此请求已在助手的客户端里被拒绝");
}

export async function a_card_says_why_it_came_back() {
  await askForPayout();
  await card(ann).locator("select").selectOption("暂不处理");
  await button(card(ann), "拒绝").click();
  await shows(card(ann), "ann 已拒绝");
  await call("alice", "submit_approval", PAYOUT, 403);
  await call("alice", "submit_approval", PAYOUT, 202);
  for (const page of [ann, ben]) await shows(card(page, 1), "ann 已拒绝，没有发出。理由：暂不处理。这是相同的请求");

  const supplement = { id: PAYOUT.id, action: "待补件", supplementText: "收入证明" };
  await call("bob", "submit_approval", supplement, 202);
  // A request that is over before a page's next refresh never appears on it.
  await shows(card(ann, 2), "收入证明");
  await button(card(ben, 2), "同意").click();
  await shows(card(ben, 2), "ben 已同意");
  await call("bob", "submit_approval", supplement, 200);
  await call("alice", "submit_approval", PAYOUT, 202);
  for (const page of [ann, ben]) {
    await shows(card(page, 3), "情况有变，因此再次询问");
    assert.match(await card(page, 3).getByText("情况有变").innerText(), /→ "待补件".*bob/);
  }
}

export async function an_overtaken_request_is_marked() {
  await askForPayout();
  const [same, less] = [{ ...PAYOUT, loanTerm: 12 }, { ...PAYOUT, approvedAmount: 150000 }];
  await call("alice", "submit_approval", same, 202);
  await call("bob", "submit_approval", less, 202);
  await button(card(ann), "同意").click();
  await shows(card(ann), "ann 已同意");
  const bobs = ben.locator("article", { hasText: "150,000" }).filter({ hasText: "· bob ·" });
  await button(bobs, "同意").click();
  await shows(bobs, "ben 已同意");
  await call("bob", "submit_approval", less, 200);
  // One had a yes and one was open.
  for (const page of [ann, ben]) {
    for (const index of [0, 1]) {
      const overtaken = page.locator("article", { hasText: "· alice ·" }).nth(index);
      await shows(overtaken, "已失效，没有据此发出");
      assert.match(await overtaken.locator(".story").innerText(), /→ "已放款".*bob 调用了 submit_approval/);
      assert.equal(await overtaken.getByRole("button").count(), 0);
    }
  }
}

export async function a_lost_answer_is_said_on_the_card() {
  await askForPayout();
  await ann.context().setOffline(true);
  await button(card(ann), "同意").click();
  await shows(card(ann), "审批台没有确认你的答复");
  await ann.context().setOffline(false);
  await shows(card(ann), "没有送达审批台，没有记录");
  for (let count = 0; count < 3; count++) await ann.waitForResponse(/live$/);
  assert.match(await card(ann).innerText(), /没有送达审批台，没有记录/);
  await shows(card(ben), "尚无人答复");
  await call("alice", "submit_approval", PAYOUT, 202);

  // This time the answer arrives, and only the reply is lost.
  await ann.route(/answer$/, async (route) => {
    await route.fetch({ maxRedirects: 0 });
    await route.abort();
  });
  await button(card(ann), "同意").click();
  for (const page of [ann, ben]) await shows(card(page), "ann 已同意。尚未发出。");
  assert.doesNotMatch(await card(ann).innerText(), /没有送达/);
}

export async function nothing_disturbs_a_person_who_is_typing() {
  await shows(ann.locator("main"), "没有待审批的请求");
  await screenshots(ann, "idle");
  const disburse = { id: "APL-20231026001", action: "已放款", approvedAmount: 50000, loanTerm: 12 };
  const reject = { id: "APL-20231026003", action: "已驳回", rejectReason: "近期信用评分异常" };
  await call("alice", "submit_approval", disburse, 202);
  await call("bob", "submit_approval", reject, 202);
  assert.match(await card(ann).locator("h2").innerText(), /<script>alert\(1\)<\/script>/);

  const [reason, decline] = [card(ann, 1).locator("[name=reason]"), button(card(ann, 1), "拒绝")];
  await reason.click();
  await ann.keyboard.type("先联系");
  const place = await decline.boundingBox();
  await call("bob", "request_toolset", { name: "settings", reason: "核对风险阈值", callPreview: "get_settings {}" }, 202);
  await ann.waitForFunction(() => document.title.startsWith("(3)"));
  await button(card(ben), "同意").click();
  await shows(card(ann), "ben 已同意");
  assert.match(await call("alice", "submit_approval", disburse, 200), /verified/);
  await shows(card(ann), "已发出");
  assert.deepEqual(await decline.boundingBox(), place);
  await ann.keyboard.type("客户");
  assert.equal(await reason.inputValue(), "先联系客户");
  await screenshots(ann, "waiting");

  await card(ann, 1).locator("select").selectOption("暂不处理");
  await reason.press("Enter");
  await shows(card(ann, 1), "ann 已拒绝");
  assert.match(await call("bob", "submit_approval", reject, 403), /暂不处理; 先联系客户/);
}

export async function it_works_in_english_and_without_scripts() {
  await call("alice", "refund_order", { id: "A-1042", reason: "Arrived damaged" }, 202);
  await ann.setViewportSize({ width: 1000, height: 600 });
  await ann.reload();
  await ann.screenshot({ path: "console.png" });
  await screenshots(ann, "english");

  const plain = await signIn(bensLink, { javaScriptEnabled: false });
  await button(plain, "Approve").click();
  await shows(card(plain), "Approved by ben. Nothing has been sent yet.");
  await shows(card(ann), "Approved by ben.");
  await button(card(ann), "Decline").click();
  await shows(card(ann), "Declined by ann.");
  await button(plain, "Take the yes back").click();
  assert.match(await plain.locator("main").innerText(), /too late.*Approved by ben.*Declined by ann\. Nothing was sent/);

  await ben.getByRole("link", { name: "Audit log" }).click();
  await shows(ben.locator("main"), 'ann declined refund_order (id "A-1042"', "ben approved refund_order");
  await screenshots(ben, "english-audit");
  await ann.context().clearCookies();
  await shows(ann.locator("body"), "To sign in");
}
