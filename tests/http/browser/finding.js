// Finding the right request among many, reading it on a phone, and finding it in the log afterwards.

import assert from "node:assert/strict";
import { FREEZE, PAYOUT, PHONE, ann, annsLink, ben, button, call, card, screenshots, shows, signIn } from "./stage.js";

const onPhone = () => signIn(annsLink, { viewport: PHONE, isMobile: true, hasTouch: true });

/**
 * Whether all of it is on the screen, with nothing on top.
 * @param {import("playwright-core").Locator} target
 */
function isInView(target) {
  return target.evaluate((element) => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    return [top + 2, bottom - 2].every((y) => element.contains(document.elementFromPoint((left + right) / 2, y)));
  });
}

export async function on_a_phone_what_a_button_approves_is_in_view() {
  const reject = { id: "APL-20231026003", action: "已驳回", rejectReason: "近期信用评分异常。".repeat(12) };
  await call("alice", "submit_approval", PAYOUT, 202);
  await call("bob", "submit_approval", reject, 202);
  await call("bob", "submit_risk_action", FREEZE, 202);
  const phone = await onPhone();
  assert.ok(((await card(phone).boundingBox())?.height ?? 0) > PHONE.height, "the card is not a tall one");

  const seen = new Set();
  const height = await phone.evaluate(() => document.documentElement.scrollHeight);
  for (let top = 0; top < height; top += 40) {
    await phone.evaluate((top) => scrollTo(0, top), top);
    for (const index of [0, 1, 2]) {
      if (!(await isInView(button(card(phone, index), "同意")))) continue;
      assert.ok(await isInView(card(phone, index).locator(".lead")), `card ${index}, scrolled to ${top}`);
      seen.add(index);
    }
  }
  assert.equal(seen.size, 3);
  await button(card(phone), "同意").evaluate((element) => element.scrollIntoView({ block: "center" }));
  await phone.screenshot({ path: "tall-phone.png" });
  await button(card(phone), "同意").tap();
  await shows(ben.locator("article", { hasText: PAYOUT.id }), "ann 已同意");
}

export async function a_looping_key_does_not_hide_another() {
  for (let number = 0; number < 120; number++) {
    await call("alice", "submit_risk_action", { ...FREEZE, reason: `第 ${number} 次` }, 202);
  }
  await ann.waitForFunction(() => document.title.startsWith("(120)"));
  await call("bob", "submit_approval", PAYOUT, 202);
  await shows(ann.locator("article", { hasText: PAYOUT.id }), "200,000");
  await ann.getByRole("link", { name: "bob 1" }).click();
  await ann.waitForURL(/caller=bob/);
  assert.equal(await ann.locator("article").count(), 1);

  await ben.reload();
  await shows(card(ben, 1), PAYOUT.id);
  await shows(ben.locator("#more"), "还有 21 个请求未显示");
}

export async function one_of_a_hundred_is_found_and_judged_on_a_phone() {
  for (let number = 0; number < 100; number++) {
    const id = `APL-202310${21 + Math.floor(number / 20)}${String((number % 20) + 1).padStart(3, "0")}`;
    await call("alice", "submit_approval", { id, action: "已驳回", rejectReason: "材料不全" }, 202);
  }
  await call("alice", "submit_approval", PAYOUT, 202);
  const phone = await onPhone();
  const search = async (/** @type {string} */ text) => {
    await phone.getByRole("searchbox").fill(text);
    await phone.getByRole("searchbox").press("Enter");
    await phone.waitForURL((url) => url.searchParams.get("find") === text);
    return phone.locator("article h2").allInnerTexts();
  };
  assert.equal(await phone.locator("article", { hasText: PAYOUT.id }).count(), 0);
  assert.deepEqual(await search("<b>没有这个"), []);
  await shows(phone.locator("main"), "没有符合条件的待审批请求");
  for (const text of ["apl-20231026002", "李四", "200000 李四", "200,000 24 改为已放款"]) {
    assert.deepEqual(await search(text), ["把李四的申请 APL-20231026002 改为已放款：200,000 元，24 个月"], text);
  }
  await phone.waitForResponse(/live$/);
  assert.equal(await phone.locator("article").count(), 1);
  assert.ok(await isInView(card(phone).locator(".lead")));
  assert.ok(await phone.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await phone.screenshot({ path: "found-phone.png" });
  await button(phone, "同意").tap();
  await shows(card(phone), "ann 已同意");
  await ben.goto(new URL("waiting?find=李四", ben.url()).href);
  await call("alice", "submit_approval", PAYOUT, 200);
  for (const page of [phone, ben]) await shows(card(page), "ann 已同意", "已发出，结果：已核实。");
}

export async function the_log_is_searched_and_read() {
  await call("alice", "submit_approval", PAYOUT, 202);
  await call("bob", "submit_risk_action", FREEZE, 202);
  await shows(card(ben, 1), "冻结账户");
  await button(card(ann), "同意").click();
  await button(card(ben, 1), "拒绝").click();
  await shows(card(ann), "ann 已同意");
  await shows(card(ben, 1), "ben 已拒绝");
  await call("alice", "submit_approval", PAYOUT, 200);
  await ann.getByRole("link", { name: "审计日志" }).click();
  await ann.waitForURL(/audit$/);
  await screenshots(ann, "audit");

  // At any hour, at least one of these has another date than the console's machine.
  for (const timezoneId of ["Pacific/Kiritimati", "Pacific/Pago_Pago"]) {
    const page = await signIn(annsLink, { timezoneId });
    await page.goto(new URL("audit", page.url()).href);
    const days = (await page.locator("time").allInnerTexts()).map((time) => time.slice(0, 10));
    await page.getByLabel("参数中的文字").fill("200,000");
    await page.getByLabel("决定人").fill("ann");
    await page.getByLabel("开始日期").fill(days.at(-1) ?? "");
    await page.getByLabel("结束日期").fill(days[0]);
    await button(page, "筛选").click();
    await page.waitForURL(/approver=ann/);
    assert.deepEqual(await page.locator(".pill").allInnerTexts(), ["已核实", "已同意"]);
    const write = await page.locator("summary").first().innerText();
    assert.match(write, /alice 执行了「审批申请」.*200,000.*由 ann 同意[^]*status.* → "已放款"/);
  }
  await ann.getByLabel("事件").selectOption("request");
  await ann.getByLabel("状态").selectOption("open");
  await button(ann, "筛选").click();
  await ann.waitForURL(/event=request/);
  assert.deepEqual(await ann.locator(".pill").allInnerTexts(), ["已提出", "已提出"]);
}
