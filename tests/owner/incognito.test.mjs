// Letting the extension into private windows reloads it, hence a browser of its own.
import assert from "node:assert/strict";
import { testsOn } from "../browser/suite.mjs";
import { devtoolsOf, POLL_MS } from "../support/devtools.mjs";
import { ownerOf } from "../support/owner.mjs";
import { listedTabs, openAs, refuses } from "./policy/support.mjs";

const test = testsOn({ devtools: true });

/** Turns on "Allow in Incognito", as the browser's page of extensions does. */
async function allowInIncognito(t, devtools) {
  const extensionId = await devtools.inWorker("(globalThis.isOld = true) && chrome.runtime.id");
  await devtools.inWorker("chrome.tabs.create({ url: 'chrome://extensions' })");
  const inSettings = async (expression) =>
    (await devtools.send(({ url }) => url.startsWith("chrome://extensions"), "Runtime.evaluate", { expression })).result.result.value;
  await t.until(() => inSettings("Boolean(chrome.developerPrivate)"), "the page of extensions");
  await inSettings(`void chrome.developerPrivate.updateExtensionConfiguration(${JSON.stringify({ extensionId, incognitoAccess: true })})`);
  await t.until(() => devtools.inWorker("!globalThis.isOld && chrome.extension.isAllowedIncognitoAccess()", POLL_MS), "a new worker", { timeout: 120_000 });
  await t.until(() => t.ok("status"), "the link", { timeout: 120_000 });
}

test("a private window is out of reach until the owner includes it, and its sites stay out of the log", async (t) => {
  const [devtools, owner] = [devtoolsOf(t.stack), ownerOf(t.stack)];
  await allowInIncognito(t, devtools);
  const url = t.site.crossSite(t.page(`<title>Private</title><button onclick="report('clicked')">Pay</button><script>report("loaded")</script>`));
  const { id: window_id, tabs: [{ id: tab_id }] } = await devtools.inWorker(`chrome.windows.create(${JSON.stringify({ url, incognito: true })})`);
  await t.saw("loaded");
  try {
    for (const tool of ["tabs", "window"]) assert.doesNotMatch((await t.ok(tool)).text, /Private|localhost/);
    const calls = { snapshot: {}, screenshot: {}, click: { selector: "button" }, cookies: { action: "getAll", url }, navigate: { url }, close: {} };
    for (const [tool, args] of Object.entries(calls)) await refuses(t, tool, { ...args, tab_id }, /outside what the owner's policy/);
    await refuses(t, "window", { action: "close", window_id }, /outside what the owner's policy/);
    const own = await openAs(t, t.page("Public"));
    assert.equal(await devtools.inWorker(`chrome.tabs.get(${own}).then((tab) => tab.incognito)`), false);

    await owner.ask("policy", { type: "save", subject: "local", rules: { preset: "open", incognito: true } });
    assert.ok((await listedTabs(t)).includes(tab_id));
    assert.match(await t.see({ tab_id }), /button "Pay"/);
    await t.never("clicked");
    assert.doesNotMatch(JSON.stringify(await owner.ask("activity", { type: "list" })), /localhost/);
  } finally {
    await owner.close();
  }
});
