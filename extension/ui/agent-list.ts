// The popup's list of who is connected and which tabs they drive. engine/src/presence.rs answers.
import { find, make } from "./dom";
import { api, askOwner, LINK_TITLES, wayIn, type Who } from "./messages";

interface DrivenTab {
  id: number;
  windowId: number;
  title: string;
  origin: string | null;
}

interface Agent {
  who: Who;
  busy: boolean;
  idleMs: number;
  tabs: DrivenTab[];
}

let drawn = "";

function stateOf({ busy, idleMs }: Agent): string {
  if (busy) return "Working";
  return idleMs < 60_000 ? "Active" : `Idle ${Math.floor(idleMs / 60_000)} min`;
}

async function showTab({ id, windowId }: DrivenTab): Promise<void> {
  await api.tabs.update(id, { active: true });
  // Phones have no windows.
  await api.windows?.update(windowId, { focused: true });
}

function tabButton(tab: DrivenTab): HTMLElement {
  const host = tab.origin ? new URL(tab.origin).host : "";
  const attributes = { type: "button", id: `tab-${tab.id}`, class: "tab", title: "Go to this tab" };
  const button = make("button", attributes, make("bdi", {}, tab.title || "Untitled"), make("span", { class: "muted" }, host));
  button.addEventListener("click", () => void showTab(tab));
  return button;
}

function itemOf(agent: Agent): HTMLElement {
  const link = make("span", { class: "muted", title: wayIn(agent.who) }, LINK_TITLES[agent.who.link]);
  const name = make("p", {}, make("strong", {}, make("bdi", {}, agent.who.name)), " ", link);
  const state = make("span", { class: agent.busy ? "state busy" : "state" }, stateOf(agent));
  return make("li", {}, make("div", { class: "heading" }, name, state), ...agent.tabs.map(tabButton));
}

export async function showAgents(): Promise<void> {
  const agents = await askOwner<Agent[]>("agents");
  const now = JSON.stringify(agents.map((agent) => [agent.who, agent.tabs, stateOf(agent)]));
  if (now === drawn) return;
  drawn = now;
  const focused = document.activeElement?.id ?? "";
  // Those that drive a tab come first.
  agents.sort((one, other) => Math.sign(other.tabs.length) - Math.sign(one.tabs.length));
  find("#agent-list").replaceChildren(...agents.map(itemOf));
  find("#no-agents").hidden = agents.length > 0;
  if (focused.startsWith("tab-")) document.getElementById(focused)?.focus();
}
