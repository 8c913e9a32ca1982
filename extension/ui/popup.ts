import { find, setText } from "./dom";
import { LinkForm } from "./link-form";
import { api, ask, type Command, type Overview, type Refusal } from "./messages";

// Asking again, unlike a port, needs no repair after the background has been stopped.
const REFRESH_MS = 400;
const ALL_SITES = { origins: ["<all_urls>"] };
const DRIVERS = {
  cdp: "Pages are driven through the debugger, so clicks and keys are real input.",
  scripting: "This browser has no debugger API, so pages are driven by script.",
};

const gateway = new LinkForm("gateway", send);
const local = new LinkForm("local", send);
let shownOverview = "";

async function send(command: Command): Promise<Refusal | undefined> {
  const answer = await ask(command);
  if ("error" in answer) return answer.error;
  gateway.show(answer.gateway);
  local.show(answer.local);
  showOverview(answer.overview);
  const linked = answer.gateway.state === "connected" || answer.local.state === "connected";
  const logo = `icons/${linked ? "green" : "grey"}-32.png`;
  if (find("#logo").getAttribute("src") !== logo) find("#logo").setAttribute("src", logo);
  return undefined;
}

function showOverview(overview: Overview): void {
  if (JSON.stringify(overview) === shownOverview) return;
  shownOverview = JSON.stringify(overview);
  const lacking = new Set(overview.missing.flatMap((gap) => gap.tools)).size;
  find("#stopped").hidden = !overview.stopped;
  setText(find("#offers"), `This browser offers ${overview.tools} tools${lacking ? ` and lacks ${lacking}` : ""}`);
  setText(find("#driver"), DRIVERS[overview.driver]);
  find("#missing").replaceChildren(
    ...overview.missing.map((gap) => {
      const item = document.createElement("li");
      item.textContent = `No ${gap.api} API: ${gap.tools.join(", ")}`;
      return item;
    }),
  );
}

async function showAccess(): Promise<void> {
  find("#access").hidden = await api.permissions.contains(ALL_SITES);
}

async function requestAccess(): Promise<void> {
  // Browsers prompt only for a request made directly in the click.
  const granted = await api.permissions.request(ALL_SITES).catch(() => false);
  if (!granted) setText(find("#access-help"), "Allow this extension on all sites in the browser's extension settings.");
  await showAccess();
}

async function refresh(type: "wake" | "state"): Promise<void> {
  const refusal = await send({ type });
  find("#trouble").hidden = !refusal;
  setText(find("#trouble"), refusal?.message ?? "");
  setTimeout(() => void refresh("state"), REFRESH_MS);
}

setText(find("#version"), api.runtime.getManifest().version);
find("#resume").addEventListener("click", () => void send({ type: "resume" }));
find("#grant").addEventListener("click", () => void requestAccess());
void showAccess();
void refresh("wake");
