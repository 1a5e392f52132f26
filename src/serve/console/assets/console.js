// Keeps the page current. A card never moves while a person might be aiming at it: new ones go to the end, and one
// that is over stays in its place until nothing depends on that.

const POLL_MS = 1500;
const TICK_MS = 250;
/** A new card takes no click for this long, in case the click was meant for something else. */
const ARMING_MS = 600;
/** How long a card says how it ended. */
const FAREWELL_MS = 4000;
const URGENT_SECONDS = 60;

const title = document.title;
const count = find(document, "#count");
const trouble = find(document, "#trouble");
const list = document.getElementById("requests");

/** @type {Map<HTMLElement, { deadline: number, endedAt?: number, isAnswering?: boolean }>} */
const cards = new Map();

showLocalTimes();
showCount(count.dataset.count);
for (const card of list?.querySelectorAll("article") ?? []) cards.set(card, { deadline: deadlineOf(card) });
list?.addEventListener("submit", (event) => void answer(event));
setInterval(tick, TICK_MS);
void poll();

async function poll() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const response = await request("live", {});
    const text = response?.ok ? await response.text().catch(() => "") : "";
    if (text) update(new DOMParser().parseFromString(text, "text/html"));
  }
}

/** @param {Document} fresh */
function update(fresh) {
  showCount(find(fresh, "#requests").dataset.count);
  if (!list) return;
  find(document, "#more").textContent = find(fresh, "#more").textContent;
  for (const [card, state] of cards) {
    const same = fresh.getElementById(card.id);
    if (same) state.deadline = deadlineOf(same);
    else if (!state.endedAt && !state.isAnswering) end(card, list.dataset.gone, "gone");
  }
  for (const card of fresh.querySelectorAll("article")) {
    if (document.getElementById(card.id)) continue;
    cards.set(card, { deadline: deadlineOf(card) });
    card.classList.add("new");
    card.inert = true;
    list.append(card);
    setTimeout(() => (card.inert = false), ARMING_MS);
  }
}

/** @param {SubmitEvent} event */
async function answer(event) {
  event.preventDefault();
  const { target: form, submitter: button } = event;
  const card = button?.closest("article");
  const state = card && cards.get(card);
  if (!(form instanceof HTMLFormElement) || !button || !state || state.isAnswering) return;
  const body = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) if (typeof value === "string") body.append(name, value);
  state.isAnswering = true;
  const response = await request("answer", { method: "POST", body, redirect: "manual" });
  state.isAnswering = false;
  if (response?.type === "opaqueredirect") end(card, button.dataset.done, button.getAttribute("value") ?? "");
  else if (response?.status === 409) end(card, list?.dataset.tooLate, "gone");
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
 * @param {HTMLElement} card
 * @param {string | undefined} message
 * @param {string} how
 */
function end(card, message, how) {
  cards.set(card, { deadline: 0, endedAt: Date.now() });
  card.dataset.ended = how;
  find(card, "output").textContent = message ?? "";
}

function tick() {
  let isAnyBelow = false;
  for (const [card, { deadline, endedAt }] of [...cards].reverse()) {
    if (!endedAt) {
      const seconds = Math.max(0, Math.round((deadline - Date.now()) / 1000));
      const clock = find(card, ".clock");
      clock.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
      clock.classList.toggle("urgent", seconds < URGENT_SECONDS);
      isAnyBelow = true;
    } else if (Date.now() - endedAt > FAREWELL_MS && (document.hidden || !isAnyBelow)) {
      // A page that gets shorter scrolls by itself, which would move the cards above.
      const isAnyOpen = [...cards.values()].some((other) => !other.endedAt);
      document.body.style.minHeight = isAnyOpen ? `${scrollY + innerHeight}px` : "";
      cards.delete(card);
      card.remove();
    }
  }
}

/** @param {string | undefined} waiting */
function showCount(waiting = "0") {
  if (count.textContent !== waiting) count.textContent = count.dataset.count = waiting;
  document.title = waiting === "0" ? title : `(${waiting}) ${title}`;
}

function showLocalTimes() {
  for (const time of document.querySelectorAll("time")) {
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
