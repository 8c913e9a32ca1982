// Shows the tab that was handed over, and sends the owner's input to it.
import { Channel, Refusal } from "./channel.js";
import { followGestures } from "./gestures.js";
import { find, keyOf, messageOf, NEEDS_HTTPS } from "./shared.js";

const RETRY_MS = 1000;
const [STALE, WRONG_KEY, ENDED] = [409, 403, 410];
const PAIR = "At your computer, open Phone in the Browser MCP extension and scan its QR code with this phone.";

const view = find("#view", HTMLElement);
const stage = find("#stage", HTMLElement);
const picture = find("#picture", HTMLImageElement);
const problem = find("#problem", HTMLElement);
const dialog = find("#dialog", HTMLFormElement);
const reply = find("#dialog input", HTMLInputElement);
const text = find("#typing input", HTMLInputElement);

/** @type {import("./channel.js").Sight | undefined} */
let shown;
let isOver = false;
/** A failed input stays on show until the next one, whatever becomes of the picture. */
const problems = { input: "", picture: "" };
/** @type {{kind: string, tab?: number | undefined, dx?: number, dy?: number, [more: string]: unknown}[]} */
const unsent = [];
let isSending = false;

/** @type {(selector: string, words: string) => void} */
function write(selector, words) {
  const element = find(selector, HTMLElement);
  if (element.textContent !== words) element.textContent = words;
}

/** @type {(about: keyof typeof problems, words: string) => void} */
function complain(about, words) {
  problems[about] = words;
  const all = problems.input || problems.picture;
  write("#problem", all);
  problem.hidden = !all;
  if (view.hidden && !isOver) write("#notice [role=status]", all);
}

/** @type {(title: string, words: string) => void} */
function finish(title, words) {
  isOver = true;
  view.remove();
  find("#notice", HTMLElement).hidden = false;
  write("#notice h1", title);
  write("#notice [role=status]", words);
}

/** @type {(error: unknown) => boolean} */
function isFinal(error) {
  if (isOver || !(error instanceof Refusal)) return isOver;
  if (error.status === WRONG_KEY) finish("This phone’s key is not accepted", `It was replaced or forgotten. ${PAIR}`);
  if (error.status === ENDED) finish("This handoff has ended", "The link shows nothing any more.");
  return isOver;
}

/** @type {(answer: import("./channel.js").Answer) => void} */
function show({ who = "", reason = "", msLeft = 0, sight, problem: words = "" }) {
  find("#notice", HTMLElement).hidden = true;
  view.hidden = false;
  write("#who", who);
  write("#reason", reason);
  write("#left", `${Math.ceil(msLeft / 60_000)} min left`);
  complain("picture", words);
  if (!sight) return;
  write("#site", sight.site);
  if (sight.jpeg) Object.assign(picture, { src: `data:image/jpeg;base64,${sight.jpeg}`, hidden: false });
  if (sight.dialog && sight.mark !== shown?.mark) {
    write("#dialog p", sight.dialog.type === "beforeunload" ? "Leave this page?" : `The page says: ${sight.dialog.message}`);
    Object.assign(reply, { value: sight.dialog.text, hidden: sight.dialog.type !== "prompt" });
  }
  dialog.hidden = !sight.dialog;
  shown = sight;
}

/** @type {(channel: Channel) => Promise<void>} */
async function watch(channel) {
  for (let failures = 0; ; ) {
    // A page in the background asks for nothing, so that the gateway can rest.
    if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    try {
      const answer = await channel.send({ kind: "look", mark: shown?.mark ?? "" });
      if (isOver) return;
      show(answer);
      failures = answer.problem ? 2 : 0;
    } catch (error) {
      // The answer to Done is on its way, and says more.
      if (unsent.some(({ kind }) => kind === "done" || kind === "cancel")) failures = 1;
      else if (isFinal(error)) return;
      else if (!(error instanceof Refusal && error.status === STALE)) complain("picture", `No picture: ${messageOf(error)}. Trying again…`);
      failures++;
    }
    if (failures > 1) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

/**
 * Input goes in order, and never twice. What waited behind a failure is dropped, as it was meant for another state of the page.
 * @type {(channel: Channel) => Promise<void>}
 */
async function flush(channel) {
  if (isSending) return;
  isSending = true;
  for (let input = unsent[0]; input && !isOver; input = unsent[0]) {
    const failure = await channel.send(input).then(
      (answer) => answer.problem ?? "",
      (error) => (isFinal(error) ? "" : `That may not have arrived: ${messageOf(error)}. Look before you repeat it.`),
    );
    unsent.splice(0, failure ? unsent.length : 1);
    if (isOver) break;
    complain("input", failure);
    if (failure && typeof input.text === "string" && input.kind === "text") text.value ||= input.text;
    if (!failure && input.kind === "done") finish("Done", "The agent has the tab again. This link shows nothing any more.");
    if (!failure && input.kind === "cancel") finish("Cancelled", "The agent was told that you declined. This link shows nothing any more.");
  }
  isSending = false;
}

/** @type {(selector: string, change: (isOn: boolean) => void) => void} */
function toggle(selector, change) {
  const button = find(selector, HTMLElement);
  button.addEventListener("click", () => {
    const isOn = button.getAttribute("aria-pressed") !== "true";
    button.setAttribute("aria-pressed", String(isOn));
    change(isOn);
  });
}

/** @type {(channel: Channel) => void} */
function listen(channel) {
  /** @type {(kind: string, details?: object) => void} */
  function send(kind, details) {
    unsent.push({ kind, tab: shown?.tab, ...details });
    void flush(channel);
  }
  function sendText() {
    if (text.value) send("text", { text: text.value });
    text.value = "";
  }

  followGestures(stage, picture, {
    tap: (at) => send("tap", at),
    scroll(at, by) {
      const waiting = unsent.length > 1 ? unsent.at(-1) : undefined;
      if (waiting?.kind === "scroll") Object.assign(waiting, { dx: (waiting.dx ?? 0) + by.x, dy: (waiting.dy ?? 0) + by.y });
      else send("scroll", { ...at, dx: by.x, dy: by.y });
    },
  });
  find("#typing", HTMLElement).addEventListener("submit", (event) => {
    event.preventDefault();
    if (text.value) sendText();
    else send("key", { key: "Enter" });
  });
  for (const button of find("#keys", HTMLElement).querySelectorAll("button")) {
    button.addEventListener("click", () => {
      sendText();
      send("key", { key: button.value });
    });
  }
  dialog.addEventListener("submit", (event) => {
    event.preventDefault();
    send("dialog", { accept: true, text: reply.value });
  });
  find("#dialog [value=dismiss]", HTMLElement).addEventListener("click", () => send("dialog", { accept: false, text: "" }));
  for (const kind of ["done", "cancel"]) find(`#${kind}`, HTMLElement).addEventListener("click", () => send(kind));
  toggle("#mask", (isOn) => (text.type = isOn ? "password" : "text"));
  toggle("#zoom", (isOn) => {
    stage.classList.toggle("zoomed", isOn);
    stage.scrollTo((stage.scrollWidth - stage.clientWidth) / 2, 0);
  });
}

async function start() {
  if (!isSecureContext) return finish("This link cannot be opened", NEEDS_HTTPS);
  const { device = "", handoff = "" } = document.body.dataset;
  const key = await keyOf(device);
  if (!key) return finish("This phone is not paired", `The link alone shows nothing. If you did pair it, open the link in the browser app that you used then. Otherwise: ${PAIR}`);
  const channel = new Channel(key, handoff);
  listen(channel);
  await watch(channel);
}

start().catch((error) => finish("That did not work", messageOf(error)));
