// Keeps the key that the extension's QR code put in this page's fragment.
import { bytesOf, find, keepKey, messageOf, NEEDS_HTTPS } from "./shared.js";

const status = find("#status", HTMLElement);
const offer = find("#offer", HTMLElement);
let [device, key] = ["", ""];

/** @type {(text: string, isProblem?: boolean) => void} */
function say(text, isProblem = false) {
  Object.assign(status, { textContent: text, className: isProblem ? "problem" : "" });
}

function readFragment() {
  const given = new URLSearchParams(location.hash.slice(1));
  [device, key] = [given.get("device") ?? "", given.get("key") ?? ""];
  history.replaceState(null, "", location.pathname);
  const isWhole = given.get("v") === "1" && /^[\w.-]{1,128}$/.test(device) && /^[\w-]{43}$/.test(key);
  offer.hidden = !(isWhole && isSecureContext);
  if (!isSecureContext) say(NEEDS_HTTPS, true);
  else if (isWhole) say(`This phone will be able to see and control the tabs that agents hand over on “${device}”.`);
  else if (given.size > 0) say("This pairing link is incomplete, or is for a newer gateway. Scan the code again.", true);
  else say("Open Phone in the Browser MCP extension, and scan its QR code with this phone.");
}

async function pair() {
  await keepKey(device, bytesOf(key.replaceAll("-", "+").replaceAll("_", "/")));
  offer.hidden = true;
  say(`This phone is paired with “${device}”. Open handoff links in this same browser app.`);
  void navigator.storage?.persist?.();
}

find("#pair", HTMLElement).addEventListener("click", () => void pair().catch((error) => say(`The key could not be kept: ${messageOf(error)}`, true)));
addEventListener("hashchange", readFragment);
readFragment();
