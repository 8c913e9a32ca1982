// Pairs the phone that may take over a tab through the gateway, or replaces or forgets it.
import { find, messageOf, setText } from "./dom";
import { askOwner } from "./messages";
import { showShell } from "./shell";

const REFRESH_MS = 2000;
/** The key must not stay on a screen that was left alone. */
const CODE_MS = 5 * 60_000;
const QUIET_ZONE = 4;

interface Phone {
  paired: { origin: string; device: string; at: number; isForAnother: boolean } | null;
  /** Why no phone can be paired now. */
  obstacle: string | null;
}

/** `rows` are the QR code's, with a 1 for each dark module. */
interface Code {
  url: string;
  rows: string[];
}

const code = find("#code");
const question = find<HTMLDialogElement>("dialog");
let isPaired = false;
let hiding: ReturnType<typeof setTimeout> | undefined;

async function draw(): Promise<void> {
  const [{ paired, obstacle }, waiting] = await Promise.all([askOwner<Phone>("handoff", { type: "phone" }), askOwner<unknown[]>("handoff", { type: "list" })]);
  isPaired = paired !== null;
  setText(find("#state"), paired ? "Key issued" : "Not paired");
  find("#state").classList.toggle("good", isPaired);
  const since = paired && new Date(paired.at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  setText(find("#about"), paired ? `For “${paired.device}” at ${paired.origin}, since ${since}.` : "Pairing gives one phone a key, by QR code.");
  setText(find("#obstacle"), obstacle ?? (paired?.isForAnother ? "The gateway or the device ID has changed since then. Pair the phone again." : ""));
  setText(find("#pair"), paired ? "Replace the phone" : "Pair a phone");
  find<HTMLButtonElement>("#pair").disabled = obstacle !== null;
  find("#forget").hidden = !paired;
  find("#buttons").hidden = !code.hidden;
  find("#waiting").hidden = waiting.length === 0;
}

function drawCode({ url, rows }: Code): void {
  const side = rows.length + 2 * QUIET_ZONE;
  const squares = rows.flatMap((row, y) => Array.from(row, (module, x) => (module === "1" ? `M${x + QUIET_ZONE} ${y + QUIET_ZONE}h1v1h-1z` : "")));
  find("svg", code).setAttribute("viewBox", `0 0 ${side} ${side}`);
  find("path", code).setAttribute("d", squares.join(""));
  find<HTMLInputElement>("#link").value = url;
  code.hidden = url === "";
}

async function hideCode(): Promise<void> {
  clearTimeout(hiding);
  drawCode({ url: "", rows: [] });
  find("#buttons").hidden = false;
  find("#pair").focus();
  await draw();
}

function confirmed(verb: string): Promise<boolean> {
  setText(find("#question"), `${verb} the phone?`);
  setText(find("#confirm"), verb);
  question.returnValue = "";
  question.showModal();
  return new Promise((resolve) => question.addEventListener("close", () => resolve(question.returnValue === "confirm"), { once: true }));
}

async function pair(): Promise<void> {
  if (isPaired && !(await confirmed("Replace"))) return;
  drawCode(await askOwner<Code>("handoff", { type: "pair" }));
  hiding = setTimeout(() => attempt(hideCode), CODE_MS);
  find("#hide").focus();
  await draw();
}

async function forget(): Promise<void> {
  if (!(await confirmed("Forget"))) return;
  await askOwner("handoff", { type: "forget" });
  await hideCode();
}

function attempt(work: () => Promise<void>): void {
  setText(find("#problem"), "");
  work().catch((error: unknown) => setText(find("#problem"), messageOf(error)));
}

showShell();
for (const [id, work] of Object.entries({ pair, forget, hide: hideCode })) find(`#${id}`).addEventListener("click", () => attempt(work));
attempt(draw);
setInterval(() => void draw().catch(() => {}), REFRESH_MS);
