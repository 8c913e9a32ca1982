// A browser wakes the background only for listeners added in its first turn, and wasm cannot load that soon.
// So the listeners live here, and each event waits its turn on `ready`.
import events from "./events.json";
import init, { start } from "./wasm/background.js";

type Events = Record<string, Record<string, { addListener(listener: (...args: unknown[]) => void): void }>>;

const api = (globalThis as { browser?: typeof chrome }).browser ?? chrome;
const ready = init().then(start);

function listen(path: string, listener: (...args: unknown[]) => void): void {
  const [namespace = "", event = ""] = path.split(".");
  (api as unknown as Events)[namespace]?.[event]?.addListener(listener);
}

for (const path of events) {
  listen(path, (...args) => void ready.then((background) => background.onEvent(path, args)));
}
for (const path of ["runtime.onStartup", "runtime.onInstalled", "alarms.onAlarm"]) {
  listen(path, () => void ready.then((background) => background.wake()));
}

api.runtime.onMessage.addListener((message: { target?: unknown } | null, sender, respond) => {
  // A content script has this extension's id too, but the URL of its page.
  const ownPage = sender.id === api.runtime.id && sender.url?.startsWith(api.runtime.getURL(""));
  if (!ownPage || (message?.target ?? "background") !== "background") return false;
  ready
    .then((background) => background.onMessage(message))
    .then(respond, (error: unknown) => respond({ error: { message: `The extension failed: ${String(error)}` } }));
  return true;
});
