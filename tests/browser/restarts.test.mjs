// What needs a person at the browser, or would disturb other tests: restarts, a lost link, a click on a notification.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { start } from "../gateway/support.mjs";
import { connect } from "../support/client.mjs";
import { POLL_MS, devtoolsOf, evaluate } from "../support/devtools.mjs";
import { attachment, sha256, storedBytes } from "../support/files.mjs";
import { until } from "../support/until.mjs";
import { testsOn } from "./suite.mjs";

const test = testsOn({ devtools: true });

const devtools = async (t, path, method) => (await fetch(`${t.stack.devtoolsUrl}/json/${path}`, { method })).text();
const targets = async (t) => JSON.parse(await devtools(t, "list"));
const worker = (t) => until(async () => (await targets(t)).find(({ url }) => url.endsWith("/background.js")), "the service worker");

const inWorker = (t, expression, limit) => devtoolsOf(t.stack).inWorker(expression, limit);
const serves = (t) => until(async () => Object.values((await t.ok("extension")).json.links).every(Boolean), "the extension to serve both links");

/** Runs `use` with the popup open in a tab. */
async function withPopup(t, use) {
  const url = (await worker(t)).url.replace("background.js", "popup.html");
  const popup = JSON.parse(await devtools(t, `new?${url}`, "PUT"));
  await until(() => evaluate(popup, `!!document.querySelector("#local[data-state]")`, POLL_MS), "the popup");
  await use((message, limit) => evaluate(popup, `chrome.runtime.sendMessage(${JSON.stringify(message)})`, limit));
  await devtools(t, `close/${popup.id}`);
}

async function restartWorker(t) {
  await withPopup(t, async (send) => {
    await inWorker(t, "globalThis.isOld = true");
    await devtools(t, `close/${(await worker(t)).id}`);
    await until(async () => (await send({ type: "wake" }, POLL_MS)) && (await inWorker(t, "!globalThis.isOld", POLL_MS)), "a new service worker");
  });
  await serves(t);
}

test("the browser itself shows what the tools made, and its own pages stay hidden", async (t) => {
  const tab = await t.open("<title>Page</title>");
  await t.ok("groups", { action: "create", tab_ids: [tab], title: "Research" });
  assert.equal(await inWorker(t, `chrome.tabs.get(${tab}).then((tab) => chrome.tabGroups.get(tab.groupId)).then(({ title }) => title)`), "Research");
  await t.ok("bookmarks", { action: "create", title: "Kept", url: t.site.origin });
  assert.equal(await inWorker(t, `chrome.bookmarks.search("Kept").then(([{ url }]) => url)`), `${t.site.origin}/`);

  const url = `${t.stack.gateway}?token=hush`;
  await inWorker(t, `Promise.all([chrome.history.addUrl({ url: "${url}" }), chrome.bookmarks.create({ title: "Mine", url: "${url}" })])`);
  await until(() => inWorker(t, `chrome.history.search({ text: "hush" }).then(({ length }) => length)`), "the history entry");
  assert.deepEqual((await t.ok("history", { action: "search", query: "hush" })).json, { history: [] });
  assert.doesNotMatch((await t.ok("bookmarks")).text, /hush/);
  await withPopup(t, async () => assert.doesNotMatch((await t.ok("window")).text, /popup\.html/));
  assert.doesNotMatch((await t.ok("session")).text, /popup\.html/);
});

test("a download's owner and a notification's page outlive the service worker", async (t) => {
  const bytes = randomBytes(200_000);
  let sending;
  t.site.route("/slow", (_, response) => (sending = response.writeHead(200, attachment("slow.bin"))).write(bytes.subarray(0, 100_000)));
  await t.open("<a href=/slow>Slow</a>");
  await t.on("click", "Slow");
  await until(async () => (await t.ok("download", { action: "list" })).json.downloads.length, "the download to begin");
  const { notification_id: id } = (await t.ok("notify", { title: "Ready", url: t.page(`<script>report("opened")</script>`) })).json;

  await restartWorker(t);
  sending.end(bytes.subarray(100_000));
  assert.equal((await t.ok("download", { action: "wait" })).json.sha256, sha256(bytes));
  await inWorker(t, `chrome.notifications.onClicked.dispatch("${id}")`);
  await t.saw("opened");
});

async function behindBucketlessGateway(send, use) {
  const gateway = await start({ withBucket: false });
  const { fields } = (await send({ type: "disconnect", link: "gateway" })).gateway;
  try {
    const { id: deviceId, token, mcp } = await gateway.addDevice("bare");
    await send({ type: "connect", link: "gateway", fields: { address: gateway.url, deviceId, token } });
    await until(async () => (await gateway.admin("GET")).json.devices[0].online, "the extension to connect");
    const agent = await connect(mcp, { token });
    await use(agent).finally(agent.close);
  } finally {
    await send({ type: "connect", link: "gateway", fields });
    await gateway.stop();
  }
}

test("without the local server, small files come inline and others say what to enable", { via: "gateway" }, async (t) => {
  const files = { small: randomBytes(2000), large: randomBytes(300_000) };
  for (const [name, bytes] of Object.entries(files)) t.site.route(`/${name}`, (_, response) => response.writeHead(200, attachment(`${name} #1.bin`)).end(bytes));
  await serves(t);
  await withPopup(t, async (send) => {
    const { fields } = (await send({ type: "disconnect", link: "local" })).local;
    try {
      await until(async () => /no file store.*local server/.test(await t.fails("file_read", { file_id: "0123456789ab" })), "the store to go");
      await t.open("<a href=/small>Small</a> <a href=/large>Large</a>");
      await t.on("click", "Small");
      assert.equal((await t.ok("download", { action: "wait" })).json.content_base64, files.small.toString("base64"));
      await t.on("click", "Large");
      assert.match(await t.fails("download", { action: "wait" }), /was saved as .*too large.*local server/);
      await t.open("");
      assert.match(`${await storedBytes(t.stack, (await t.ok("pdf")).json.file_id)}`, /^%PDF/);
      await behindBucketlessGateway(send, async (agent) => {
        await agent.ok("navigate", { url: t.page("Figures") });
        assert.match((await agent.ok("pdf")).text, /^PDF \(base64, \d+ KB\):\nJVBERi/);
        await agent.ok("tabs", { action: "close_mine" });
      });
    } finally {
      await send({ type: "connect", link: "local", fields });
    }
  });
  await serves(t);
  assert.equal((await t.ok("download", { action: "wait" })).json.sha256, sha256(files.large));
});

test("without access to file URLs, a download reaches the gateway by way of the local server", async (t) => {
  const bytes = randomBytes((8 << 20) + 1);
  t.site.route("/large", (_, response) => response.writeHead(200, attachment("two parts.bin")).end(bytes));
  await serves(t);
  await t.open("<a href=/large>Large</a>");
  await t.on("click", "Large");
  await inWorker(t, "globalThis.real = chrome.extension.isAllowedFileSchemeAccess; chrome.extension.isAllowedFileSchemeAccess = async () => false; 0");
  const { json, text } = await t.ok("download", { action: "wait", destination: "gateway" }).finally(() => inWorker(t, "chrome.extension.isAllowedFileSchemeAccess = real; 0"));
  assert.match(text, /keeps a copy/);
  assert.equal(sha256(await storedBytes(t.stack, json.file.id)), sha256(bytes));
});

test("extension tells its state, reconnects and reloads", async (t) => {
  await serves(t);
  const tab = await t.open("Page");
  await t.ok("store", { action: "set", key: "note", value: "lasts" });
  const { json: state } = await t.ok("extension");
  assert.equal(state.version, await inWorker(t, "chrome.runtime.getManifest().version"));
  assert.deepEqual([state.mode, state.has_token, state.capabilities.debugger], ["local", true, true]);
  assert.ok(state.debugger_attached_tabs.includes(tab));

  await inWorker(t, `globalThis.dials = 0; globalThis.WebSocket = class extends WebSocket { constructor(url) { super(url); dials++; } }; 0`);
  assert.deepEqual((await t.ok("extension", { action: "reconnect" })).json, { reconnecting: true });
  await until(() => inWorker(t, "dials >= 2"), "both links to be dialled again");
  await serves(t);

  assert.deepEqual((await t.ok("extension", { action: "reload" })).json, { reloading: true });
  await until(() => inWorker(t, "globalThis.dials === undefined", POLL_MS), "a new service worker");
  await serves(t);
  assert.equal((await t.ok("store", { action: "get", key: "note", tab_id: tab })).json.value, "lasts");
});
