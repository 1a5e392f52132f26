// Keeps the page current. Nothing changes under a person's finger and takes the click: new cards go to the end, one
// that is over keeps its place and its height, and buttons that have just appeared, changed or moved take no click.

const POLL_MS = 1500;
const TICK_MS = 250;
/** Longer than a double click. */
const ARMING_MS = 700;
/** How long a card that is over stays, at least. */
const FAREWELL_MS = 60_000;
const URGENT_SECONDS = 60;

const title = document.title;
const count = find(document, "#count");
const trouble = find(document, "#trouble");
const list = document.getElementById("requests");
const grants = document.getElementById("grants");

/**
 * @typedef {object} Card
 * @property {number} deadline
 * @property {string[]} parts as the console last sent them
 * @property {number} [endedAt]
 * @property {boolean} [isAnswering]
 * @property {string} [lostAt] the stage in which an answer got no reply
 */
/** @type {Map<HTMLElement, Card>} */
const cards = new Map();
/** @type {WeakMap<Element, ReturnType<typeof setTimeout>>} */
const arming = new WeakMap();
let latestRefresh = 0;
let grantsAsSent = grants?.innerHTML;

for (const card of list?.querySelectorAll("article") ?? []) adopt(card);
showLocalTimes(document);
showCount(count.dataset.count);
document.querySelector("[name=zone]")?.setAttribute("value", Intl.DateTimeFormat().resolvedOptions().timeZone);
list?.addEventListener("submit", (event) => void answer(event));
grants?.addEventListener("submit", (event) => {
  if (isDisarmed(grants)) event.preventDefault();
  else disarm(grants, 10 * ARMING_MS);
});
// A person may have set their system to a slower double click than a button takes to arm.
document.querySelector("main")?.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target instanceof HTMLButtonElement) event.preventDefault();
});
setInterval(tick, TICK_MS);
void poll();

async function poll() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    await refresh();
  }
}

async function refresh() {
  const number = ++latestRefresh;
  const body = new URLSearchParams(list ? location.search : "");
  body.set("shown", [...cards.keys()].map((card) => card.id.replace("request-", "")).join(" "));
  const response = await (grants ? request("grants", {}) : request("live", { method: "POST", body }));
  const text = response?.ok ? await response.text().catch(() => "") : "";
  // A reply that a later one has overtaken would turn a card back.
  if (!text || number !== latestRefresh) return;
  const fresh = new DOMParser().parseFromString(text, "text/html");
  showCount(find(fresh, "[data-count]").dataset.count);
  if (list) guardingMoves(() => updateCards(list, fresh));
  if (grants) updateGrants(grants, find(fresh, "#grants"));
}

/**
 * @param {HTMLElement} list
 * @param {Document} fresh
 */
function updateCards(list, fresh) {
  for (const selector of ["#more", "#callers"]) {
    const [old, now] = [find(document, selector), find(fresh, selector)];
    if (old.innerHTML !== now.innerHTML) old.replaceChildren(...now.childNodes);
  }
  for (const [card, state] of cards) {
    const now = fresh.getElementById(card.id);
    if (now) {
      updateCard(card, state, now);
    } else if (!state.endedAt) {
      card.dataset.stage = "expired";
      find(card, ".story").textContent = list.dataset.pruned ?? "";
    }
    if (!isLive(card)) state.endedAt ??= Date.now();
    if (state.lostAt) say(card, state.lostAt === card.dataset.stage ? "lost" : "maybeLost");
  }
  for (const card of fresh.querySelectorAll("article")) {
    if (document.getElementById(card.id) || !isLive(card)) continue;
    adopt(card);
    showLocalTimes(card);
    card.classList.add("new");
    disarm(card);
    list.append(card);
  }
}

/**
 * @param {HTMLElement} card
 * @param {Card} state
 * @param {HTMLElement} now
 */
function updateCard(card, state, now) {
  state.deadline = deadlineOf(now);
  const old = partsOf(card);
  for (const [index, part] of partsOf(now).entries()) {
    if (part.outerHTML === state.parts[index]) continue;
    state.parts[index] = part.outerHTML;
    showLocalTimes(part);
    card.style.minHeight = `${card.getBoundingClientRect().height}px`;
    old[index].replaceWith(part);
    disarm(card);
  }
  card.dataset.stage = now.dataset.stage;
}

/**
 * @param {HTMLElement} grants
 * @param {HTMLElement} now
 */
function updateGrants(grants, now) {
  // A half-typed note is not thrown away. The console refuses a change to a grant that is no longer as shown.
  const isTyping = [...grants.querySelectorAll("input")].some((input) => input.name === "note" && input.value);
  if (isTyping || now.innerHTML === grantsAsSent) return;
  grantsAsSent = now.innerHTML;
  showLocalTimes(now);
  grants.replaceChildren(...now.childNodes);
  disarm(grants);
}

/** @param {SubmitEvent} event */
async function answer(event) {
  event.preventDefault();
  const { target: form, submitter: button } = event;
  const card = button?.closest("article");
  const state = card && cards.get(card);
  if (!(form instanceof HTMLFormElement) || !button || !state || state.isAnswering) return;
  // A no is safe at any moment, and Enter in the reason must not be dropped.
  if (isDisarmed(card) && form.matches(".yes")) return;
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) if (typeof value === "string") body.append(name, value);
  const stage = card.dataset.stage;
  state.isAnswering = true;
  const response = await request("answer", { method: "POST", body, redirect: "manual" });
  const [isMade, isTooLate] = [response?.type === "opaqueredirect", response?.status === 409];
  state.lostAt = isMade || isTooLate ? undefined : stage;
  // Only the reply may have been lost. The next refresh tells.
  guardingMoves(() => say(card, isMade ? undefined : isTooLate ? "tooLate" : "maybeLost"));
  disarm(card);
  state.isAnswering = false;
  await refresh();
}

/**
 * Shows a banner while the console cannot be reached.
 * @param {string} path
 * @param {RequestInit} options
 */
async function request(path, options) {
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(10_000) }).catch(() => undefined);
  trouble.hidden = response !== undefined && (response.status < 400 || response.status === 409);
  trouble.textContent = (response?.status === 401 ? trouble.dataset.signedOut : trouble.dataset.offline) ?? "";
  return response;
}

/**
 * Says what became of this person's own answer.
 * @param {HTMLElement} card
 * @param {"tooLate" | "lost" | "maybeLost" | undefined} message
 */
function say(card, message) {
  const [notice, text] = [find(card, ".notice"), (message && list?.dataset[message]) ?? ""];
  if (notice.textContent !== text) notice.textContent = text;
}

/**
 * Makes a change, and disarms the cards that it has moved.
 * @param {() => void} change
 */
function guardingMoves(change) {
  const top = (/** @type {HTMLElement} */ card) => card.getBoundingClientRect().top;
  const before = new Map([...cards.keys()].map((card) => [card, top(card)]));
  change();
  const moved = [...before].filter(([card, was]) => Math.abs(top(card) - was) > 1);
  for (const [card] of moved) disarm(card);
}

/** @param {Element} element */
function disarm(element, milliseconds = ARMING_MS) {
  clearTimeout(arming.get(element));
  element.classList.add("disarmed");
  arming.set(element, setTimeout(() => element.classList.remove("disarmed"), milliseconds));
}

/** @param {Element} element */
function isDisarmed(element) {
  return element.classList.contains("disarmed");
}

function tick() {
  let isAnyBelow = false;
  for (const [card, { deadline, endedAt }] of [...cards].reverse()) {
    if (!endedAt) {
      const seconds = Math.max(0, Math.round((deadline - Date.now()) / 1000));
      const clock = find(card, ".clock");
      const text = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
      if (clock.textContent !== text) clock.textContent = text;
      clock.classList.toggle("urgent", seconds < URGENT_SECONDS);
      isAnyBelow = true;
    } else if (Date.now() - endedAt > FAREWELL_MS && (document.hidden || !isAnyBelow)) {
      // A person whose answer did not count must get to see that.
      if (find(card, ".notice").textContent) continue;
      // A page that gets shorter scrolls by itself, which would move the cards above.
      const isAnyLive = [...cards.values()].some((other) => !other.endedAt);
      document.body.style.minHeight = isAnyLive ? `${scrollY + innerHeight}px` : "";
      cards.delete(card);
      card.remove();
    }
  }
}

/** @param {HTMLElement} card */
function adopt(card) {
  cards.set(card, { deadline: deadlineOf(card), parts: partsOf(card).map((part) => part.outerHTML) });
}

/** @param {HTMLElement} card */
function isLive(card) {
  return card.dataset.stage === "open" || card.dataset.stage === "approved";
}

/** @param {HTMLElement} card */
function partsOf(card) {
  return [...card.querySelectorAll("[data-part]")];
}

/** @param {string | undefined} waiting */
function showCount(waiting = "0") {
  if (count.textContent !== waiting) count.textContent = count.dataset.count = waiting;
  document.title = waiting === "0" ? title : `(${waiting}) ${title}`;
}

/** @param {ParentNode} parent */
function showLocalTimes(parent) {
  for (const time of parent.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
    time.textContent = local.toISOString().slice(0, 19).replace("T", " ");
  }
}

/** @param {HTMLElement} card */
function deadlineOf(card) {
  return Date.now() + Number(card.dataset.seconds) * 1000;
}

/**
 * @param {ParentNode} parent
 * @param {string} selector
 */
function find(parent, selector) {
  const element = parent.querySelector(selector);
  if (!(element instanceof HTMLElement)) throw new Error(`the page lacks ${selector}`);
  return element;
}
