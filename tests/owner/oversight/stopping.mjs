import assert from "node:assert/strict";
import { MARKUP } from "./overseer.mjs";

const STOPPED = /stopped all agents.*press Resume/;
const GO = `<button onclick="report('clicked')">Go</button>`;
const click = { tool: "click", args: { selector: "button" } };

/** Whether the extension's debugger is on a tab, as the browser tells it. */
const isAttached = (owner, tabId) => owner.inWorker(`chrome.debugger.sendCommand({ tabId: ${tabId} }, "Page.enable").then(() => true, () => false)`);

/** What the page gets from its own site, which an intercept rule may be standing in for. */
async function fetched(t, owner, url) {
  const count = t.reports("fetched").length;
  await owner.inPage(url, "fetch('/api', { cache: 'no-store' }).then((reply) => reply.text()).then((text) => report('fetched', text))");
  return t.until(() => t.reports("fetched")[count], "the page's request");
}

export default function cases(test) {
  test("the popup shows who drives which tab and what waits, as text", { name: `Claude ${MARKUP}` }, async (t, owner) => {
    await t.open(`<title>Orders ${MARKUP}</title>${GO}`);
    await owner.setRules({ preset: "ask" });
    const { request, result } = await owner.begin(click.tool, click.args);
    const popup = await owner.open("popup.html");
    assert.match(await popup.shows(`Orders ${MARKUP}`, "#agents"), new RegExp(`Claude ${MARKUP} local server\\s+Working\\s+Orders`));
    await popup.shows("1 call waits for your approval");
    await popup.shows(/Stop\s*(Alt\+Shift\+K|⌥⇧K)/, "#stop");
    const links = await popup.evaluate(() => [...document.querySelectorAll("nav a")].map((link) => link.pathname));
    assert.deepEqual(links, ["/policy.html", "/vault.html", "/activity.html", "/phone.html"]);
    // A real popup widens by its scroll bar, and a phone's takes no room.
    await popup.send("Emulation.setScrollbarsHidden", { hidden: true });
    await owner.looksRight(popup, "popup", { width: 360, height: 600 });

    await (await owner.windowOf(request)).click("#stop");
    assert.match((await result).text, STOPPED);
    await popup.shows("Stopped.");
    assert.deepEqual(await owner.waiting(), []);
    await owner.looksRight(popup, "popup-stopped", { width: 360, height: 600 });
    await owner.ask("resume");
    await owner.setRules({ preset: "open" });
    await t.never("clicked");
  });

  test("Stop ends calls, batches, rules and recordings, and detaches, until Resume", { name: "runner" }, async (t, owner) => {
    t.site.route("/api", (_, response) => response.end("real"));
    const url = t.page(GO);
    const { tab_id } = (await t.ok("navigate", { url })).json;
    await t.ok("intercept", { action: "mock", patterns: ["*/api"], body: "mocked" });
    await t.ok("record", { action: "start" });
    assert.deepEqual([await fetched(t, owner, url), await isAttached(owner, tab_id)], ["mocked", true]);
    const popup = await owner.open("popup.html");
    await popup.tabTo("#stop");
    const wait = { tool: "wait", args: { text: "Never shown", timeout: 50_000 } };
    const running = [t.fails(wait.tool, wait.args), t.fails("batch", { steps: [wait, click] })];
    await t.until(async () => (await owner.log("runner wait running")).length === 2, "both to be waiting");

    await popup.press("Enter");
    const [alone, batch] = await Promise.all(running);
    assert.match(alone, STOPPED);
    assert.match(batch, /Step 1 of 2 failed[^]*stopped all agents/);
    await t.until(async () => !(await isAttached(owner, tab_id)), "the debugger to detach");
    assert.equal(await fetched(t, owner, url), "real");
    for (const [tool, args] of [["snapshot"], [click.tool, click.args], ["batch", { steps: [click] }]]) assert.match(await t.fails(tool, args), STOPPED);
    assert.equal((await owner.log("runner stopped")).length, 6);
    await t.until(async () => (await owner.badge()) === "OFF", "the badge");

    await popup.shows("Stopped.");
    await popup.tabTo("#resume");
    await popup.press("Enter");
    await t.until(async () => !(await owner.ask("overview")).stopped, "Resume");
    await t.until(async () => /ended when the person stopped all agents/.test((await t.ok("record")).text), "the recording to have ended");
    assert.ok((await t.ok("record", { action: "stop" })).json.size_bytes > 0);
    await t.never("clicked");
  });

  test("a restart refuses what waited, and keeps the log and the shortcut's Stop", { name: "survivor" }, async (t, owner) => {
    const tab = await t.open(GO);
    await owner.setRules({ preset: "ask" });
    const { request, result } = await owner.begin(click.tool, click.args);
    await owner.windowOf(request);
    const stored = () => owner.inWorker("chrome.storage.local.get(null)");
    await t.until(async () => Object.values(await stored()).flat().some((entry) => entry?.who?.name === "survivor" && entry.tool === "click"), "the log to be saved");
    await owner.restartWorker();
    assert.equal((await result).isError, true);
    await assert.rejects(owner.answer(request, "once"), /no longer waiting/);
    await t.until(async () => !(await owner.isOpen("approval.html")), "the window to close");
    assert.deepEqual((await owner.log("survivor")).slice(0, 2).map(({ outcome }) => outcome), ["done", "interrupted"]);

    // The browser's own keys are out of the debugging port's reach, so the event that they raise is sent instead.
    await owner.inWorker("chrome.commands.onCommand.dispatch('stop-agents')");
    await t.until(async () => !(await isAttached(owner, tab)), "the earlier worker's debugger to detach");
    await t.until(async () => (await stored()).engine.stopped, "Stop to be saved");
    await owner.restartWorker();
    assert.match(await t.fails("snapshot"), STOPPED);
    await t.until(async () => (await owner.badge()) === "OFF", "the badge");
    await owner.ask("resume");
    await owner.setRules({ preset: "open" });
    await t.never("clicked");
  });
}
