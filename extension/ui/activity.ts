// Shows, exports and clears the activity log. engine/src/activity/mod.rs answers.
import { find, make, messageOf, saveFile, setText } from "./dom";
import { askOwner, wayIn, type Who } from "./messages";
import { showShell } from "./shell";

const REFRESH_MS = 1000;
const ROWS_AT_A_TIME = 100;
/** Each outcome's tone and meaning. */
const OUTCOMES: Record<string, [string, string]> = {
  running: ["", "Still under way"],
  done: ["good", "It succeeded"],
  failed: ["warn", "It gave an error"],
  refused: ["bad", "The policy or a limit refused it"],
  declined: ["bad", "You denied it"],
  unanswered: ["bad", "Nobody answered the request in time"],
  changed: ["bad", "You approved it, but the page or element had changed"],
  stopped: ["bad", "You had stopped all agents"],
  cancelled: ["", "The agent withdrew it"],
  interrupted: ["warn", "The extension restarted while it ran"],
};
const FILE_TYPES = { csv: "text/csv", jsonl: "application/jsonl" };

interface Entry {
  at: number;
  who: Who;
  tool: string;
  action: string | null;
  origin: string | null;
  outcome: string;
  approval: string | null;
  step: number | null;
}

interface Listing {
  total: number;
  matching: number;
  entries: Entry[];
  problem: string | null;
}

const filter = find<HTMLInputElement>("#filter");
const when = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" });
let limit = ROWS_AT_A_TIME;
let drawn = "";
let asked = 0;

const aside = (text: string | null | false) => (text ? [" ", make("span", { class: "hint" }, text)] : []);

function rowOf({ at, who, tool, action, origin, outcome, approval, step }: Entry): HTMLElement {
  const [tone, title] = OUTCOMES[outcome] ?? ["", ""];
  const cells = [
    [make("time", { datetime: new Date(at).toISOString() }, when.format(at))],
    [make("bdi", { title: wayIn(who) }, who.name), ...aside(who.link)],
    [make("code", {}, action ? `${tool} ${action}` : tool), ...aside(step !== null && `step ${step}`)],
    [origin ?? ""],
    [make("span", { class: `badge ${tone}`, title }, outcome), ...aside(approval && `allowed ${approval}`)],
  ];
  return make("tr", {}, ...cells.map((content) => make("td", {}, ...content)));
}

async function load(): Promise<void> {
  const number = ++asked;
  const listing = await askOwner<Listing>("activity", { type: "list", filter: filter.value, limit });
  // Drawing the same again would drop the owner's selection.
  if (number !== asked || JSON.stringify(listing) === drawn) return;
  drawn = JSON.stringify(listing);
  const { total, matching, entries, problem } = listing;
  find("tbody").replaceChildren(...entries.map(rowOf));
  find("table").hidden = find("#paging").hidden = matching === 0;
  find("#empty").hidden = matching > 0;
  setText(find("#empty"), total > 0 ? "No call fits that filter." : "No agent has made a call yet.");
  setText(find("#count"), `Showing ${entries.length.toLocaleString()} of ${matching.toLocaleString()}`);
  find("#more").hidden = entries.length === matching;
  setText(find("#problem"), problem ?? "");
}

async function attempt(work: () => Promise<unknown>): Promise<void> {
  try {
    await work();
    setText(find("#trouble"), "");
  } catch (error) {
    setText(find("#trouble"), messageOf(error));
  }
}

async function exportAs(format: keyof typeof FILE_TYPES): Promise<void> {
  const content = await askOwner<string>("activity", { type: "export", format });
  saveFile(`browser-mcp-activity-${new Date().toISOString().slice(0, 10)}.${format}`, FILE_TYPES[format], content);
}

async function refresh(): Promise<void> {
  await load().catch((error: unknown) => {
    drawn = "";
    setText(find("#problem"), messageOf(error));
  });
  setTimeout(() => void refresh(), REFRESH_MS);
}

filter.addEventListener("input", () => {
  limit = ROWS_AT_A_TIME;
  void attempt(load);
});
find("#more").addEventListener("click", () => {
  limit += 4 * ROWS_AT_A_TIME;
  void attempt(load);
});
for (const format of ["csv", "jsonl"] as const) find(`#${format}`).addEventListener("click", () => void attempt(() => exportAs(format)));
find("#clear").addEventListener("click", () => find<HTMLDialogElement>("dialog").showModal());
find("#confirm").addEventListener("click", () => void attempt(() => askOwner("activity", { type: "clear" }).then(load)));

showShell();
void refresh();
