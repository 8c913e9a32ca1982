// Shows the oldest request that waits for the owner. engine/src/approval/desk.rs answers.
import { find, make, messageOf, setText } from "./dom";
import { askOwner, wayIn, type Who } from "./messages";
import { showShell } from "./shell";

const REFRESH_MS = 250;
/** The window opens under the owner's hands, so Allow waits until they have been still for this long. */
const CALM_MS = 800;
const LONG_VALUE = 60;

interface Fact {
  name: string;
  value: string;
}

interface Request {
  id: string;
  who: Who;
  tool: string;
  action: string | null;
  reason: string;
  site: string | null;
  place: Fact[];
  arguments: Fact[];
  expiresAt: number;
}

interface Desk {
  desk: string;
  requests: Request[];
}

const allowButtons = [find("#once"), find("#always")];
let shown: Request | undefined;
let armed = false;
let arming: ReturnType<typeof setTimeout> | undefined;
/** Counts messages, so that an overtaken answer is not drawn. */
let asked = 0;

function setArmed(now: boolean): void {
  armed = now;
  for (const button of allowButtons) button.setAttribute("aria-disabled", String(!now));
}

function disarm(): void {
  setArmed(false);
  clearTimeout(arming);
  arming = setTimeout(() => setArmed(true), CALM_MS);
}

function showFacts(list: HTMLElement, facts: Fact[]): void {
  const pair = ({ name, value }: Fact) => [make("dt", {}, name), make("dd", value.length > LONG_VALUE ? { class: "long" } : {}, value)];
  list.replaceChildren(...facts.flatMap(pair));
}

function showRequest(request: Request): void {
  find("#request").dataset["id"] = request.id;
  setText(find("#tool"), [request.tool, request.action ?? ""].join(" ").trim());
  setText(find("#who"), request.who.name);
  setText(find("#link"), wayIn(request.who));
  setText(find("#reason"), request.reason);
  showFacts(find("#place"), request.place);
  showFacts(find("#arguments"), request.arguments);
  find("#always").hidden = !request.site;
  setText(find("#site"), request.site ?? "");
  disarm();
  // A key that answered the last request must not answer this one.
  find("#question").focus();
  find("main").scrollTop = 0;
}

function draw({ desk, requests }: Desk): void {
  // This window was opened by a service worker that has since been stopped, with all its requests.
  if (location.hash && location.hash !== `#${desk}`) return window.close();
  const [previous, [request]] = [shown, requests];
  shown = request;
  find("#none").hidden = Boolean(request);
  find("#request").hidden = find("#answers").hidden = !request;
  if (!request) return;
  if (request.id !== previous?.id) showRequest(request);
  setText(find("#expiry"), `Denied in ${Math.max(0, Math.ceil((request.expiresAt - Date.now()) / 1000))} s unless you answer`);
  find("#queue").hidden = requests.length < 2;
  setText(find("#queue"), `${requests.length - 1} more waiting`);
}

async function send(message: object): Promise<void> {
  const number = ++asked;
  const desk = await askOwner<Desk>("approval", message);
  if (number === asked) draw(desk);
}

function report(work: Promise<unknown>): void {
  work.then(
    () => setText(find("#trouble"), ""),
    (error: unknown) => setText(find("#trouble"), messageOf(error)),
  );
}

function answer(word: "once" | "always" | "deny"): void {
  if (!shown) return;
  disarm();
  report(send({ type: "answer", id: shown.id, answer: word }));
}

async function refresh(): Promise<void> {
  // A background that is restarting answers the next time.
  await send({ type: "list" }).catch(() => {});
  setTimeout(() => void refresh(), REFRESH_MS);
}

for (const word of ["once", "always"] as const) {
  find(`#${word}`).addEventListener("click", (event) => (armed && event.isTrusted ? answer(word) : disarm()));
}
find("#deny").addEventListener("click", () => answer("deny"));
find("#stop").addEventListener("click", () => report(askOwner("stop")));
addEventListener("focus", disarm);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.repeat) return answer("deny");
  const isTyping = event.key.length === 1 && event.key !== " ";
  if (!armed || isTyping || (event.repeat && event.key !== "Tab")) disarm();
});

showShell({ navigation: false });
void refresh();
