// The admin's API, what the gateway stores, and its limits on sign-ins.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { after, before, mock, test } from "node:test";
import { Socket, echoed, post, rpc, send, toolCall } from "../relay/harness.mjs";
import { makeTempDir, removeTempDir } from "../support/program.mjs";
import { ADMIN_TOKEN, bearer, start, submit } from "./support.mjs";

const dataDir = makeTempDir();
const options = { dataDir, vars: { DEVICE_TOKENS: JSON.stringify({ preset: "preset-token", gone: "gone-token" }) } };
const log = mock.method(console, "error");
let gateway;

const storedFiles = () => readdirSync(dataDir, { recursive: true }).filter((name) => name.includes(".sqlite")).sort();
const databases = () => storedFiles().filter((name) => name.endsWith(".sqlite"));
const listed = async (id) => (await gateway.admin("GET")).json.devices.find(({ deviceId }) => deviceId === id);

before(async () => (gateway = await start(options)));
after(async () => {
  await gateway?.stop();
  removeTempDir(dataDir);
});

test("a handoff's link reaches only its device, until it expires, and an invented one makes no object", async () => {
  const socket = await (await gateway.addDevice("handing-over")).connect();
  const handoff = "ab".repeat(16);
  const link = async (lifetimeMs) => gateway.url + (await socket.service("handoff.link", { handoff, lifetimeMs })).result.path;
  const message = (url) => send(url, { method: "POST", body: "c2VhbGVk" });
  assert.match((await socket.service("handoff.link", { handoff: "../admin", lifetimeMs: 1 })).error, /32 hex digits/);

  const live = await link(600_000);
  const answered = message(live);
  const { id, ...carried } = await socket.next("view");
  assert.deepEqual(carried, { type: "view", handoff, data: "c2VhbGVk" });
  socket.send({ type: "view-reply", id, outcome: "accepted", data: "YW5zd2Vy" });
  assert.deepEqual((await answered).json, { data: "YW5zd2Vy" });

  const [expired, before] = [await link(0), databases()];
  for (const [url, status] of [[expired, 410], [live.replace("handing-over", "nobody"), 404], [live.replace(handoff, "cd".repeat(16)), 404]]) {
    assert.deepEqual([(await send(url)).status, (await message(url)).status], [status, status]);
  }
  assert.deepEqual(databases(), before);
  await gateway.admin("DELETE", "/handing-over");
  assert.equal((await message(live)).status, 503);
});

test("the admin's routes need the admin token", async () => {
  for (const [method, path] of [["GET", ""], ["POST", ""], ["DELETE", "/preset"], ["POST", "/preset/rotate"], ["GET", "/preset/clients"]]) {
    const url = `${gateway.url}/admin/api/devices${path}`;
    for (const headers of [{}, bearer("preset-token"), { cookie: "bmcp-admin=made-up" }]) {
      assert.equal((await send(url, { method, headers })).status, 401);
    }
  }
  const page = await send(`${gateway.url}/admin`);
  assert.deepEqual([page.status, page.text.includes("preset")], [401, false]);
  assert.match((await send(`${gateway.url}/admin`, { headers: bearer(ADMIN_TOKEN) })).text, /preset/);
});

test("disable, rotate and remove close the tunnel and hold at once", async () => {
  const desk = await gateway.addDevice("desk");
  const agent = (await desk.mint()).token;
  let socket = await desk.connect();
  assert.deepEqual(await listed("desk"), { deviceId: "desk", online: true, disabled: false, grants: 1 });
  const pending = post(desk.mcp, toolCall("never-answered"), bearer(agent));
  await socket.nextRequest();

  await gateway.admin("POST", "/desk/disable");
  await socket.closed;
  assert.ok(socket.frames.some(({ request }) => request?.method === "notifications/cancelled"));
  assert.match((await pending).json.error, /outcome is unknown/);
  assert.deepEqual([await desk.status(), await desk.status(agent)], [401, 401]);
  await assert.rejects(desk.connect(), /401/);
  assert.deepEqual(await listed("desk"), { deviceId: "desk", online: false, disabled: true, grants: 1 });

  await gateway.admin("POST", "/desk/enable");
  socket = await desk.connect();
  assert.equal(await desk.status(agent), 200);

  const { token, pairing } = (await gateway.admin("POST", "/desk/rotate")).json;
  assert.equal(pairing, `${gateway.url}/pair/desk#token=${token}`);
  await socket.closed;
  assert.deepEqual([await desk.status(), await desk.status(agent), await desk.status(token)], [401, 401, 200]);

  socket = await gateway.device("desk", token).connect();
  assert.deepEqual((await gateway.admin("DELETE", "/desk")).json, { ok: true, removed: true });
  await socket.closed;
  assert.deepEqual([await desk.status(token), await listed("desk")], [401, undefined]);
  assert.equal((await gateway.admin("POST", "/desk/rotate")).status, 404);
});

test("the admin may choose a token, and sees who called", async () => {
  const first = await gateway.addDevice("chosen", "first+token");
  await first.connect();
  await post(first.mcp, rpc("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "Zed" } }), bearer(first.token));
  assert.equal(await first.status(), 200);
  assert.deepEqual((await gateway.admin("GET", "/chosen/clients")).json.clients, [{ name: "Zed", ip: "127.0.0.1", grant: "owner", count: 2 }]);
  const second = await gateway.addDevice("chosen", " second-token\n");
  assert.deepEqual([await first.status(), await second.status("second-token")], [401, 200]);
  for (const body of [{}, { deviceId: "a/b" }, { deviceId: "ok", token: "" }, { deviceId: "ok", token: "two words" }]) {
    assert.equal((await gateway.admin("POST", "", body)).status, 400);
  }
});

test("strangers store nothing, and every refusal is the same", async () => {
  const known = await gateway.addDevice("known");
  const revoked = await known.mint();
  await known.grants("DELETE", `/${revoked.grant.id}`);
  const files = databases();
  assert.ok(files.length > 0);
  const answers = new Set();
  for (const id of ["known", "preset", "stranger1", "stranger2"]) {
    for (const headers of [{}, bearer("wrong"), bearer(revoked.token), bearer(known.token.replace(/known$/, "stranger1"))]) {
      const { status, text, headers: got } = await post(`${gateway.url}/mcp/${id}`, rpc("ping"), headers);
      answers.add(`${status} ${text} ${got["www-authenticate"].replace(`/mcp/${id}`, "")} ${Object.keys(got).sort()}`);
      await assert.rejects(Socket.open(`${gateway.url}/ws/${id}`, { headers }), /401/);
    }
    const flow = await gateway.authorization(gateway.device(id, "wrong"));
    assert.deepEqual([(await send(flow.page)).status, (await flow.answer()).status], [200, 401]);
  }
  assert.equal((await gateway.admin("DELETE", "/mistyped")).json.removed, false);
  assert.equal(answers.size, 1, [...answers].join("\n"));
  assert.match([...answers][0], /^401 /);
  assert.deepEqual(databases(), files);
});

test("changes outlive a restart, and no token is on disk or in the log", async () => {
  const kept = await gateway.addDevice("kept");
  const chosen = await gateway.addDevice("chosen", "a-chosen-token");
  const agent = (await kept.mint({ name: "findable-name" })).token;
  const flow = await gateway.authorization(kept);
  const code = await flow.code();
  const { access_token, refresh_token } = (await flow.redeem(code)).json;
  await kept.connect().then((socket) => socket.ws.close(1000));
  await gateway.admin("DELETE", "/gone");
  await gateway.stop();

  const traces = [...storedFiles().map((name) => readFileSync(join(dataDir, name), "latin1")), ...log.mock.calls.map((call) => call.arguments)].join();
  assert.ok(traces.includes("findable-name"));
  const secrets = [kept.token, chosen.token, agent, code, access_token, refresh_token, ADMIN_TOKEN, "preset-token"];
  assert.deepEqual(secrets.filter((secret) => traces.includes(secret)), []);

  gateway = await start(options);
  await gateway.device("kept", kept.token).connect();
  const statuses = [["kept", agent], ["chosen", chosen.token], ["preset", "preset-token"], ["gone", "gone-token"]];
  assert.deepEqual(await Promise.all(statuses.map(([id, token]) => gateway.device(id, token).status())), [200, 200, 200, 401]);
});

test("a token that another gateway minted stores nothing here", async (t) => {
  const elsewhere = await start();
  t.after(elsewhere.stop);
  const { token } = await elsewhere.addDevice("foreign");
  const files = databases();
  assert.equal(await gateway.device("foreign", token).status(), 401);
  assert.deepEqual(databases(), files);
});

test("failed sign-ins block an address's guesses, and no honest agent", async (t) => {
  const vars = { DEVICE_TOKENS: '{"used":"short","unused":"short"}', RATE_LIMIT_MAX: "5", RATE_LIMIT_WINDOW_MS: "3600000" };
  const limited = await start({ vars });
  t.after(limited.stop);
  const [used, unused] = [limited.device("used", "short"), limited.device("unused", "short")];
  const agent = (await used.mint()).token;
  const elsewhere = { "cf-connecting-ip": "192.0.2.8", ...bearer(ADMIN_TOKEN) };
  const add = async (body) => limited.device(body.deviceId, (await post(`${limited.url}/admin/api/devices`, body, elsewhere)).json.token);
  const [minted, chosen] = [await add({ deviceId: "minted" }), await add({ deviceId: "chosen", token: "x".repeat(40) })];
  for (let count = 0; count < 10; count += 1) assert.equal((await post(used.mcp, rpc("ping"))).status, 401);
  const guesses = await Promise.all(Array.from({ length: 12 }, (_, index) => unused.status(`guess-${index}`)));
  assert.deepEqual(guesses.sort(), [...Array(5).fill(401), ...Array(7).fill(429)]);

  const right = await post(unused.mcp, rpc("ping"), bearer("short"));
  assert.deepEqual([right.status, right.headers["retry-after"] > 0], [429, true]);
  assert.equal((await submit(`${limited.url}/admin`, { action: "login", token: ADMIN_TOKEN })).status, 429);
  assert.equal((await (await limited.authorization(unused)).answer()).status, 429);
  assert.deepEqual([await minted.status(), await chosen.status()], [200, 429]);
  assert.equal(await unused.status("short", { "cf-connecting-ip": "192.0.2.7" }), 200);
  for (let count = 0; count < 10; count += 1) assert.deepEqual(await Promise.all([used.status(agent), used.status()]), [200, 200]);
});

test("the shared token goes to no device that has its own", async (t) => {
  const mixed = await start({ vars: { DEVICE_TOKEN: "shared" } });
  t.after(mixed.stop);
  for (const [device, expected] of [[mixed.device("plain", "shared"), "shared"], [await mixed.addDevice("own"), undefined]]) {
    const socket = await Socket.open(`${mixed.url}/ws/${device.id}?token=${device.token}`);
    await socket.register({ deviceId: device.id, original: true });
    assert.equal(echoed(await post(device.mcp, toolCall("echo"), bearer((await device.mint()).token))).token, expected);
  }
});

test("the consent and owner pages say that a toolset is no limit on actions", async () => {
  const device = await gateway.addDevice("warned");
  const login = await submit(`${gateway.url}/agents`, { action: "login", device: device.id, token: device.token }, { origin: gateway.url });
  const cookie = login.headers["set-cookie"][0].split(";")[0];
  for (const url of [(await gateway.authorization(device)).page, `${gateway.url}/agents/${device.id}`]) {
    assert.match((await send(url, { headers: { cookie } })).text, /no other tool, not even through batch/);
  }
});

test("behind a proxy and with GATEWAY_TOKEN, the owner needs both tokens and an agent one", async (t) => {
  const origin = "https://gateway.example";
  const gated = await start({ vars: { DEVICE_TOKEN: "shared", GATEWAY_TOKEN: "gate", ADMIN_TOKEN: "", PUBLIC_URL: `${origin}/` } });
  t.after(gated.stop);
  const desk = gated.device("desk", "shared");
  assert.equal((await desk.grants("POST")).status, 401);
  const flow = await gated.authorization(desk, { resource: `${origin}/mcp/desk` });
  assert.equal((await flow.answer()).status, 401);
  const { access_token } = (await flow.redeem(await flow.code({ gateway_token: "gate" }))).json;
  assert.equal(await desk.status(access_token), 200);
  const login = await submit(`${gated.url}/agents`, { action: "login", device: "desk", token: "shared", gateway_token: "gate" }, { origin });
  assert.match(login.headers["set-cookie"][0], /^__Host-.*HttpOnly; SameSite=Strict; Secure$/);
  assert.equal((await gated.api("GET", "/admin/api/devices", "gate")).status, 404);
});
