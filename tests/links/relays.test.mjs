// The popup links the built extension to the built gateway and local server, as a person would.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { after, before, test } from "node:test";
import { WebSocket } from "ws";
import { startGateway } from "../../scripts/gateway.mjs";
import { post, toolCall } from "../relay/harness.mjs";
import { quietPort } from "../support/port.mjs";
import { makeTempDir, removeTempDir, serverBinary, startProgram } from "../support/program.mjs";
import { until } from "../support/until.mjs";
import { startBrowser } from "./browser.mjs";

const DEVICE = { deviceId: "desk", token: "a-long-enough-device-token" };
const stateDir = makeTempDir();
let browser, gateway, server, gatewayPort, serverPort;

async function startRelays() {
  server = startProgram(serverBinary, ["--json", "--port", `${serverPort}`, "--state-dir", stateDir]);
  const vars = { DEVICE_TOKENS: JSON.stringify({ [DEVICE.deviceId]: DEVICE.token }) };
  [gateway] = await Promise.all([startGateway({ port: gatewayPort, vars }), server.firstLine()]);
}

async function stopRelays() {
  await Promise.all([gateway?.stop(), server?.stop()]);
  gateway = server = undefined;
}

/** Only the extension can answer a tool call. */
async function assertServes(card, token) {
  await card.connected();
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  // On a busy machine a relay may call the browser offline just before it reads its `register`.
  await until(async () => {
    const { json, text } = await post(await card.value("mcpUrl"), toolCall("status"), headers);
    assert.ok(json?.result?.content && !json.result.isError, text);
    return true;
  }, "the browser to serve a call");
}

before(async () => {
  [gatewayPort, serverPort] = await Promise.all([quietPort(20_000), quietPort(24_000)]);
  await Promise.all([startRelays(), startBrowser().then((started) => (browser = started))]);
});

after(async () => {
  await Promise.all([browser?.stop(), stopRelays()]);
  removeTempDir(stateDir);
});

test("the gateway link names wrong credentials and a wrong server, and then connects", async () => {
  for (const wrong of [{ token: "not-the-token" }, { deviceId: "other" }]) {
    await browser.gateway.connect({ address: gateway.url, ...DEVICE, ...wrong });
    assert.match(await browser.gateway.shows("credentials"), /device ID and token/);
  }
  await browser.gateway.connect({ address: `127.0.0.1:${serverPort}`, ...DEVICE });
  await browser.gateway.shows("not-a-relay");

  await browser.gateway.connect({ address: gateway.url, ...DEVICE });
  await assertServes(browser.gateway, DEVICE.token);
});

test("the local link names a wrong code, and connects with the printed one", async () => {
  await browser.local.connect({ address: `${serverPort}`, code: "0000-1111" });
  assert.match(await browser.local.shows("wrong-code"), /pairing code does not match/);

  const code = execFileSync(serverBinary, ["pair", "--state-dir", stateDir], { encoding: "utf8", stdio: "pipe" });
  await browser.local.connect({ code: ` ${code.toUpperCase()}` });
  await assertServes(browser.local);
});

test("a browser that loses its device ID says so, and returns when the other leaves", async () => {
  const rival = new WebSocket(`ws://127.0.0.1:${gatewayPort}/ws/${DEVICE.deviceId}?token=${DEVICE.token}`);
  await once(rival, "open");
  rival.send(JSON.stringify({ type: "register", deviceId: DEVICE.deviceId, tunnel: { version: 1 } }));
  assert.match(await browser.gateway.shows("held"), /Another browser holds this device ID/);
  await assertServes(browser.local);
  assert.equal(rival.readyState, WebSocket.OPEN);

  rival.close(1000);
  await assertServes(browser.gateway, DEVICE.token);
});

test("both links report a stopped relay, and come back with it", async () => {
  await stopRelays();
  assert.match(await browser.gateway.shows("unreachable"), /Cannot reach/);
  assert.match(await browser.local.shows("unreachable"), /Start browser-mcp/);
  await startRelays();
  await assertServes(browser.gateway, DEVICE.token);
  await assertServes(browser.local);
});
