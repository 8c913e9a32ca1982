// The links against relays that a test scripts frame by frame.
import assert from "node:assert/strict";
import { after, afterEach, before, test } from "node:test";
import { until } from "../support/until.mjs";
import { startBrowser } from "./browser.mjs";
import { startMock } from "./mock-relay.mjs";

const DEVICE = { deviceId: "desk", token: "t0ken+/=" };
const PING = { jsonrpc: "2.0", id: 7, method: "ping" };
const registerOriginal = (peer) => peer.send({ type: "registered", deviceId: "desk" });
const registerNegotiated = (peer) => peer.send({ type: "registered", deviceId: "desk", tunnel: { version: 1 } });

let browser;
before(async () => (browser = await startBrowser()));
after(() => browser?.stop());
afterEach(async () => {
  await browser.gateway.disconnect();
  await browser.local.disconnect();
});

async function mock(t, options) {
  const relay = await startMock(options);
  t.after(relay.stop);
  return relay;
}

test("bad input is named, focused and not saved", async () => {
  const { gateway, local, page } = browser;
  for (const [card, fields, field, message] of [
    [gateway, { address: "ftp://127.0.0.1", ...DEVICE }, "address", /must start with/],
    [gateway, { address: "127.0.0.1", deviceId: "<b>a b</b>" }, "deviceId", /letters, digits/],
    [local, { code: "  " }, "code", /pairing code/],
  ]) {
    await card.connect(fields);
    assert.match(await card.shows("bad-input"), message);
    assert.equal(await page.evaluate(() => document.activeElement.name), field);
  }
  assert.deepEqual(await page.evaluate(() => chrome.storage.local.get("links")), {});

  await browser.openPopup();
  assert.equal(await gateway.value("deviceId"), "<b>a b</b>", "what was typed outlasts the popup");
});

test("an original gateway is served only with the envelope's token", async (t) => {
  const relay = await mock(t, { greet: registerOriginal });
  await browser.gateway.connect({ address: ` http://${relay.address}/mcp/desk/ `, deviceId: "", token: DEVICE.token });
  await browser.gateway.connected();
  assert.equal(await browser.gateway.value("mcpUrl"), `http://${relay.address}/mcp/desk`);
  assert.equal(relay.requests[0].url, `/ws/desk?token=${encodeURIComponent(DEVICE.token)}`);

  const peer = relay.peers.at(-1);
  const { token } = DEVICE;
  assert.equal((await peer.ask({ id: "a", request: PING })).response.error.code, -32001);
  assert.equal((await peer.ask({ id: "b", request: PING, token: "other" })).response.error.code, -32001);
  const { response } = await peer.ask({ id: "c", request: PING, token });
  assert.deepEqual([response.id, response.error], [7, undefined]);
  const notified = await peer.ask({ id: "d", request: { jsonrpc: "2.0", method: "notifications/initialized" }, token });
  assert.deepEqual(notified.response, { jsonrpc: "2.0", id: "d", result: {} });
  assert.ok(!peer.frames.some(({ type }) => type === "catalogue"));
});

test("the icon is green only while a link is up", async (t) => {
  // No API reads an icon back, so this notes each one that the browser has accepted.
  // A grey one is held until the link is up, as a busy browser may take longer to load it than the green that follows.
  await browser.worker.evaluate(() => {
    const setIcon = chrome.action.setIcon.bind(chrome.action);
    const linkIsUp = new Promise((resolve) => (globalThis.releaseGrey = resolve));
    globalThis.loading = 0;
    chrome.action.setIcon = async (details) => {
      globalThis.loading++;
      await setIcon(details);
      if (details.path[32].includes("grey")) await linkIsUp;
      globalThis.lastIcon = details.path[32];
      globalThis.loading--;
    };
  });
  const iconIs = (colour) => until(async () => (await browser.worker.evaluate(() => (globalThis.loading ? "" : globalThis.lastIcon))).includes(colour), colour);
  const relay = await mock(t, { greet: registerNegotiated });
  await browser.gateway.connect({ address: relay.address, ...DEVICE });
  await browser.gateway.connected();
  await browser.worker.evaluate(() => globalThis.releaseGrey());
  await iconIs("green");
  await browser.gateway.disconnect();
  await iconIs("grey");
  assert.equal(await until(() => relay.peers.at(-1).closeCode), 1000);
});

test("the popup names why a gateway cannot be used", async (t) => {
  const website = await mock(t, { refuse: () => 404 });
  await browser.gateway.connect({ address: website.address, ...DEVICE });
  assert.match(await browser.gateway.shows("not-a-relay"), /not a gateway/);

  const taken = await mock(t, {
    refuse: () => 409,
    http: ({ method }) => (method === "POST" ? [200, { jsonrpc: "2.0", id: 0, result: {} }] : [426, { error: "upgrade" }]),
  });
  await browser.gateway.connect({ address: taken.address, ...DEVICE });
  assert.match(await browser.gateway.shows("held"), /Another browser/);
});

test("a stranger on the local port gets a nonce and nothing else", async (t) => {
  const code = "c0dec0dec0dec0dec0de";
  const forged = { type: "pair-challenge", nonce: "11".repeat(32), proof: "22".repeat(32) };
  for (const opening of [[], [forged]]) {
    const stranger = await mock(t, {
      greet(peer) {
        opening.forEach(peer.send);
        registerNegotiated(peer);
        peer.send({ id: "a", request: PING, caller: {} });
      },
    });
    await browser.local.connect({ address: stranger.address, code });
    assert.match(await browser.local.shows("unproven"), /failed to prove/);
    const [peer] = stranger.peers;
    await until(() => peer.closeCode);
    assert.deepEqual(peer.frames.map(({ type }) => type), ["pair-hello"]);
    assert.doesNotMatch(JSON.stringify([peer.frames, stranger.requests]), new RegExp(code));
  }
});

test("a content script cannot reach the settings, and other targets are left alone", async (t) => {
  const site = await mock(t, { http: () => [200, "page"] });
  const tab = await browser.context.newPage();
  await tab.goto(`http://${site.address}/`);
  const seen = await browser.page.evaluate(async (url) => {
    const [{ id: tabId }] = await chrome.tabs.query({ url });
    const func = async () => ({
      answer: (await chrome.runtime.sendMessage({ type: "state" }).catch(() => undefined)) ?? "none",
      storage: await Promise.try(() => chrome.storage.local.get("links")).catch(() => "denied"),
    });
    const [{ result }] = await chrome.scripting.executeScript({ target: { tabId }, func });
    const send = (target) => chrome.runtime.sendMessage({ target, type: "state" }).catch(() => undefined);
    return { ...result, offscreen: (await send("offscreen")) ?? "none", own: "gateway" in (await send("background")) };
  }, tab.url());
  await tab.close();
  assert.deepEqual(seen, { answer: "none", storage: "denied", offscreen: "none", own: true });
});

test("a reply outlasts a cut socket, and the link a stopped service worker", async (t) => {
  const relay = await mock(t, { greet: registerNegotiated });
  const nextPeer = (count) => until(() => relay.peers.slice(count).find(({ frames }) => frames.some(({ type }) => type === "catalogue")));
  await browser.gateway.connect({ address: relay.address, ...DEVICE });
  const first = await nextPeer(0);
  const reply = await first.ask({ id: "a", request: PING, caller: {} });
  first.socket.terminate();
  const second = await nextPeer(1);
  assert.deepEqual(await second.ask({ type: "query", id: "a" }), reply);

  // With the popup gone, only the browser's own events can start the worker again.
  const cdp = await browser.context.newCDPSession(browser.page);
  await browser.page.goto("about:blank");
  await cdp.send("ServiceWorker.enable");
  const known = relay.peers.length;
  await cdp.send("ServiceWorker.stopAllWorkers");
  await until(() => second.closeCode);
  await browser.context.newPage();
  const third = await nextPeer(known);
  assert.equal((await third.ask({ type: "query", id: "a" })).state, "unknown");
  assert.equal((await third.ask({ id: "b", request: PING, caller: {} })).response.id, 7);
  await browser.openPopup();
  await browser.gateway.connected();
});
