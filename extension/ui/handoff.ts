// The tabs that agents have handed over, each with Done and Cancel.
import { find, messageOf, setText } from "./dom";
import { askOwner } from "./messages";
import { showShell } from "./shell";

const REFRESH_MS = 1000;

interface Request {
  id: string;
  who: string;
  via: string;
  reason: string;
  site: string;
  title: string;
  expires: number;
}

const cards = new Map<string, HTMLElement>();
const problem = find("#problem");

function timeLeft(expires: number): string {
  const seconds = Math.max(0, Math.round((expires - Date.now()) / 1000));
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

async function press(type: string, id: string): Promise<void> {
  try {
    draw(await askOwner<Request[]>("handoff", { type, id }));
    setText(problem, "");
  } catch (error) {
    setText(problem, messageOf(error));
  }
}

function addCard(id: string): HTMLElement {
  const card = find("section", document.importNode(find<HTMLTemplateElement>("#request").content, true));
  for (const button of card.querySelectorAll("button")) {
    // The second half of a double click could land on the next request, which has moved up.
    button.addEventListener("click", ({ detail }) => void (detail < 2 && press(button.value, id)));
  }
  cards.set(id, card);
  find("#requests").append(card);
  return card;
}

function draw(requests: Request[]): void {
  for (const [id, card] of cards) {
    if (requests.some((request) => request.id === id)) continue;
    card.remove();
    cards.delete(id);
  }
  for (const { id, expires, via, ...texts } of requests) {
    const card = cards.get(id) ?? addCard(id);
    const fields = { ...texts, via: `The ${via}`, left: timeLeft(expires) };
    for (const [name, text] of Object.entries(fields)) setText(find(`[data-field=${name}]`, card), text);
  }
  find("#none").hidden = requests.length > 0;
}

async function refresh(): Promise<void> {
  // A background that is restarting answers the next time.
  await askOwner<Request[]>("handoff", { type: "list" }).then(draw, () => {});
  setTimeout(() => void refresh(), REFRESH_MS);
}

showShell({ navigation: false });
void refresh();
