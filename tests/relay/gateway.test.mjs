import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { startGateway } from "../../scripts/gateway.mjs";
import { makeTempDir, removeTempDir } from "../support/program.mjs";
import { until } from "../support/until.mjs";
import { testRelay } from "./both-relays.mjs";
import { testDownloads } from "./downloads.mjs";
import { PATIENT, Socket, echoed, goOffline, openSession, post, rpc, send, toolCall } from "./harness.mjs";

const vars = {
  ...PATIENT,
  DEVICE_TOKENS: JSON.stringify({ laptop: "laptop-token", desk: "de+sk/token=", blank: "" }),
  DEVICE_TOKEN: "unused-beside-the-map",
  ADMIN_TOKEN: "admin-token\n",
};
const dataDir = makeTempDir();
let gateway;

const relayOf = ({ url }, token = "laptop-token") => ({
  mcp: `${url}/mcp/laptop?token=${token}`,
  maxBodyBytes: 8 << 20,
  device: async (options) => (await Socket.open(`${url}/ws/laptop?token=${token}`)).register(options),
  isOnline: async () => (await send(`${url}/ws/laptop?token=${token}`)).json.online,
});

async function startAnother(context, otherVars) {
  const other = await startGateway({ vars: otherVars });
  context.after(other.stop);
  return other;
}

before(async () => (gateway = await startGateway({ vars, dataDir })));
after(async () => {
  await gateway?.stop();
  removeTempDir(dataDir);
});

testRelay(() => relayOf(gateway));
testDownloads(() => ({ ...relayOf(gateway), url: gateway.url, token: "laptop-token" }));

test("every carrier takes the device token, and every refusal looks the same", async () => {
  const ping = (path, headers) => post(`${gateway.url}/mcp/${path}`, rpc("ping"), headers);
  const accepted = [
    await ping("desk?token=de+sk/token="),
    await ping(`desk/?auth=${encodeURIComponent("de+sk/token=")}`),
    await ping("desk", { authorization: "bearer de+sk/token=" }),
    await ping("desk", { "x-device-token": "de+sk/token=" }),
  ];
  assert.deepEqual(accepted.map(({ status }) => status), [200, 200, 200, 200]);
  const paths = ["desk", "desk?token=laptop-token", "desk?token=admin-token", "blank?token=", "nobody?token=unused-beside-the-map"];
  for (const path of paths) {
    const { status, text } = await ping(path);
    assert.deepEqual([status, text], [401, '{"error":"unauthorized"}'], path);
    await assert.rejects(Socket.open(`${gateway.url}/ws/${path}`), /401/);
  }
  for (const id of ["a%20b", "a$b", "a/b", "x".repeat(129), ""]) assert.equal((await ping(id)).status, 400, id);
});

test("a plain GET of the tunnel names the cause", async () => {
  const probe = (path) => send(`${gateway.url}/ws/${path}`);
  const answers = [await probe("a$b"), await probe("laptop?token=wrong"), await probe("laptop?token=laptop-token")];
  assert.deepEqual(answers.map(({ status }) => status), [400, 401, 426]);
  assert.ok(answers.every(({ headers }) => headers["access-control-allow-origin"] === "*"));
});

test("the old URL form works, and a device cannot register as another", async () => {
  const socket = await Socket.open(`${gateway.url}/ws?deviceId=laptop&auth=laptop-token`);
  socket.send({ type: "register", deviceId: "desk" });
  assert.match((await socket.next("error")).error, /mismatch/);
  await socket.register({ original: true });
  assert.equal(echoed(await post(relayOf(gateway).mcp, toolCall("echo"))).token, "laptop-token");
});

test("/devices lists who is online, to the admin alone", async () => {
  const relay = relayOf(gateway);
  const list = (token) => send(`${gateway.url}/devices`, { headers: { authorization: `Bearer ${token}` } });
  const device = await relay.device();
  await until(async () => (await list("admin-token")).json.devices.join() === "laptop");
  assert.equal((await list("laptop-token")).status, 401);
  await goOffline(relay, device);
  assert.deepEqual((await list("admin-token")).json, { devices: [] });

  const plain = await post(relay.mcp, toolCall("echo"));
  assert.equal(plain.status, 503);
  assert.match(plain.json.error, /^device offline.*press Connect/);
});

test("a web page's Origin is refused on /mcp", async () => {
  assert.equal((await post(relayOf(gateway).mcp, rpc("ping"), { origin: "https://page.example" })).status, 403);
});

test("sessions and the catalogue outlive a restart", async () => {
  const device = await relayOf(gateway).device();
  const tools = [{ name: "remembered" }];
  device.send({ type: "catalogue", catalogue: { toolsets: { full: { tools } } } });
  const session = await openSession(relayOf(gateway).mcp);
  await gateway.stop();
  gateway = await startGateway({ vars, dataDir });
  const relay = relayOf(gateway);
  assert.deepEqual((await post(relay.mcp, rpc("tools/list"), session)).json.result, { tools });
  const call = post(relay.mcp, toolCall("echo"), session);
  await relay.device();
  assert.ok(echoed(await call).id);
  // A held call has no caller if the device was slow to register, so a second one shows it.
  assert.equal(echoed(await post(relay.mcp, toolCall("echo"), session)).caller.clientName, "raw");
});

test("with nothing configured, nothing connects", async (context) => {
  const { url } = await startAnother(context, {});
  for (const query of ["", "?token=", "?token=anything"]) {
    assert.equal((await post(`${url}/mcp/laptop${query}`, rpc("ping"))).status, 401);
    await assert.rejects(Socket.open(`${url}/ws/laptop${query}`), /401/);
  }
  assert.equal((await send(`${url}/devices`)).status, 404);
});

test("a malformed DEVICE_TOKENS is named, and opens nothing", async (context) => {
  const { url } = await startAnother(context, { DEVICE_TOKENS: "laptop=hunter2", DEVICE_TOKEN: "shared" });
  const { status, text } = await post(`${url}/mcp/laptop?token=shared`, rpc("ping"));
  assert.equal(status, 500);
  assert.match(text, /DEVICE_TOKENS/);
  assert.doesNotMatch(text, /hunter2/);
});

test("a shared token, a gateway token, listed origins and a deadline", async (context) => {
  const other = await startAnother(context, {
    DEVICE_TOKEN: "shared",
    GATEWAY_TOKEN: "gate",
    ALLOWED_ORIGINS: "https://App.example/page, chrome-extension://*",
    TIMEOUT_MS: "200",
  });
  const relay = relayOf(other, "shared");
  const gate = { authorization: "Bearer gate" };
  assert.equal((await post(relay.mcp, rpc("ping"))).status, 401);
  assert.equal((await post(`${other.url}/mcp/laptop`, rpc("ping"), gate)).status, 401);
  const allowed = await post(relay.mcp, rpc("ping"), { ...gate, origin: "https://app.example" });
  assert.deepEqual([allowed.status, allowed.headers["access-control-allow-origin"]], [200, "https://app.example"]);
  await assert.rejects(Socket.open(`${other.url}/ws/laptop?token=shared`, { origin: "https://app.example.org" }), /403/);

  const device = await relay.device();
  await until(async () => (await send(`${other.url}/devices`, { headers: gate })).json.devices.join() === "laptop");
  const late = await post(relay.mcp, toolCall("never-answered"), gate);
  assert.equal(late.status, 504);
  assert.match(late.json.error, /^timeout.*outcome is unknown/);
  await device.nextRequest("notifications/cancelled");
});
