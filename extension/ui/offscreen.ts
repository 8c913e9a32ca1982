// The offscreen document: it records and speaks for the background, which has no media APIs.
// engine/src/tools/media/offscreen.rs sends its messages.
import { speechOps } from "../page/src/overlay/speech";
import { isBusy, recorderOps } from "./recorder/ops";

const IDLE_MS = 60_000;

const ops = new Map<string, (args: never) => unknown>(Object.entries({ ...recorderOps, ...speechOps }));
let lastAsked = performance.now();

/** Content scripts and the extension's pages have this extension's id too. */
function isBackground(sender: chrome.runtime.MessageSender): boolean {
  return sender.id === chrome.runtime.id && !sender.tab && sender.url === chrome.runtime.getURL("background.js");
}

async function run(name: string, args: unknown): Promise<unknown> {
  const op = ops.get(name);
  if (!op) throw new Error(`The recorder has no operation "${name}".`);
  return (await op(args as never)) ?? null;
}

chrome.runtime.onMessage.addListener((message: { target?: unknown; op: string; args: unknown } | null, sender, respond) => {
  if (message?.target !== "offscreen" || !isBackground(sender)) return false;
  lastAsked = performance.now();
  run(message.op, message.args).then(
    (ok) => respond({ ok }),
    (error: unknown) => respond({ error: error instanceof Error ? error.message : String(error) }),
  );
  return true;
});

setInterval(() => {
  if (performance.now() - lastAsked > IDLE_MS && !isBusy() && !speechOps.speechStatus().speaking) window.close();
}, IDLE_MS / 4);
