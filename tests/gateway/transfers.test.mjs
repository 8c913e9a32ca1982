// What the extension guarantees about files that go to and from the gateway. A proxy between the two watches, and can lie.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect as dial } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { after, afterEach, before, beforeEach, test } from "node:test";
import { send } from "../relay/harness.mjs";
import { attachment, sha256 } from "../support/files.mjs";
import { makeTempDir, removeTempDir, root, serverBinary, startProgram } from "../support/program.mjs";
import { startScene } from "../support/scene.mjs";
import { until } from "../support/until.mjs";
import { start } from "./support.mjs";

const MIB = 1 << 20;
/** A public name, which this browser alone maps to loopback. */
const PLAIN_HOST = "plain.example";
const stateDir = makeTempDir();
const basic = ({ id, token }) => `Basic ${btoa(`${id}:${token}`)}`;
let gateway, device, program, stack, origin, t;
/** The extension's requests to the file API; what may answer one instead of the gateway, or alter its answer. */
let seen, intercept, alter;

const proxy = createServer(async (request, response) => {
  try {
    const { method, url, headers } = request;
    const body = await buffer(request);
    if (url.startsWith("/api/files")) seen?.push({ method, url, headers, size: body.length });
    const answer = intercept?.(request) ?? (await send(gateway.url + url, { method, headers: { ...headers, "accept-encoding": "identity" }, body }));
    const bytes = alter?.(request, answer) ?? answer.bytes;
    response.writeHead(answer.status, answer.location && { location: answer.location }).end(bytes);
  } catch {
    response.destroy();
  }
});
proxy.keepAliveTimeout = 0;
proxy.on("upgrade", ({ url, headers }, socket) => {
  const onward = dial(new URL(gateway.url).port, "127.0.0.1");
  onward.write([`GET ${url} HTTP/1.1`, ...Object.entries(headers).map((pair) => pair.join(": ")), "", ""].join("\r\n"));
  for (const [from, to] of [[socket, onward], [onward, socket]]) from.on("error", () => to.destroy()).pipe(to);
});

before(async () => {
  gateway = await start();
  device = await gateway.addDevice("laptop");
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  origin = `http://127.0.0.1:${proxy.address().port}`;
  const flags = ["--json", "--launch", "--headless", "--policy", "open", "--port", "0", "--state-dir", stateDir, "--extension-dir", join(root, "dist/extension/chromium")];
  const browserArgs = JSON.stringify([`--host-resolver-rules=MAP ${PLAIN_HOST} 127.0.0.1`, "--no-proxy-server"]);
  const env = { BROWSER_MCP_GATEWAY_URL: origin, BROWSER_MCP_DEVICE_ID: device.id, BROWSER_MCP_DEVICE_TOKEN: device.token, BROWSER_MCP_BROWSER_ARGS: browserArgs };
  program = startProgram(serverBinary, flags, { env });
  stack = { local: JSON.parse(await program.firstLine()).local, gateway: device.mcp, token: (await device.mint()).token };
  await until(async () => (await gateway.admin("GET")).json.devices[0].online, "the extension to connect");
});
after(async () => {
  await program?.stop();
  proxy.close();
  await gateway?.stop();
  removeTempDir(stateDir);
});
beforeEach(async () => {
  [seen, intercept, alter] = [[], undefined, undefined];
  t = await startScene(stack, { via: "gateway" });
});
afterEach(() => t?.stop());

const api = (method, path, body, as = device) => send(`${gateway.url}/api/files${path}`, { method, body, headers: { authorization: basic(as) } });
const keep = async (body, as) => (await api("POST", "?name=kept.txt", body, as)).json.file.id;
const listed = async () => (await api("GET", "")).json.files.map(({ id }) => id);
const move = (more) => ({ action: "latest", destination: "gateway", ...more });
const give = (file_id, more) => ({ source: "gateway", file_id, selector: "input", ...more });
const FORM = `<input type=file onchange="files[0].text().then((text) => report('got', text))">`;

/** Downloads `bytes` in the agent's tab, and gives the path of the saved file. */
async function download(bytes, options) {
  t.site.route("/export", (_, response) => response.writeHead(200, attachment("export ü.bin")).end(bytes));
  const { tab_id } = (await t.ok("navigate", { url: t.page(`<a href="/export?signature=s3cret#part">Export</a>`), ...options })).json;
  const own = async () => (await t.ok("download", { action: "list", tab_id })).json.downloads[0];
  await t.ok("click", { selector: "a", ...options });
  await until(async () => (await own())?.state === "complete", "the download");
  return (await own()).filename;
}

test("only a download that the debugger saw in the agent's tab may leave", async () => {
  const witnessed = await download("witnessed");
  const other = await startScene(stack, { name: "other" });
  assert.match(await other.fails("download", move()), /downloaded nothing/);
  await other.stop();
  assert.match(await t.fails("download", move({ tab_id: await t.open("Another tab") })), /downloaded nothing/);
  const stealthy = await download("stealthy", { stealth: true });
  assert.match(await t.fails("download", move()), /debugger saw begin/);
  assert.deepEqual([existsSync(witnessed), existsSync(stealthy), seen], [true, true, []]);
});

test("a file gets a key that is never shown, and one left unprotected is deleted", async () => {
  const [path, earlier] = [await download("private"), await listed()];
  alter = ({ method }, { text }) => (method === "POST" ? text.replace('"protected":true', '"protected":false') : undefined);
  assert.match(await t.fails("download", move()), /did not protect.*was deleted/);
  assert.deepEqual([await listed(), existsSync(path)], [earlier, true]);

  alter = undefined;
  const { json, text } = await t.ok("download", move());
  const keys = seen.filter(({ method }) => method === "POST").map(({ headers }) => headers["x-file-key"]);
  assert.equal(new Set(keys).size, 2);
  assert.match(keys[1], /^[0-9a-f]{64}$/);
  const logs = program.output.stderr + readFileSync(join(stateDir, "browsers/chromium/browser.log"), "utf8");
  assert.ok(!(text + logs + seen.map(({ url }) => url)).includes(keys[1]));
  const url = `${gateway.url}/api/files/${json.file.id}`;
  assert.deepEqual([(await send(url)).status, (await send(url, { headers: { "x-file-key": keys[1] } })).text], [401, "private"]);
});

test("the address comes from the settings, and the token travels only as a Basic header", async () => {
  await download("addressed");
  assert.match(await t.fails("download", move({ destination: t.site.origin })), /destination/);
  const moved = await t.ok("download", move());
  assert.deepEqual([moved.json.page_url, moved.json.manage_url], [`${origin}/files/${moved.json.file.id}`, `${origin}/files`]);
  await t.open(FORM);
  const given = await t.ok("upload", give(moved.json.file.id));
  await t.saw("got", "addressed");
  assert.deepEqual([...new Set(seen.map(({ headers }) => headers.authorization))], [basic(device)]);
  const elsewhere = JSON.stringify([moved.text, given.text, seen.map(({ url }) => url), t.site.requests]);
  assert.ok(!elsewhere.includes(device.token) && !elsewhere.includes(basic(device).slice(6)));
});

test("a file must be well named, the device's own, ready and whole before a page gets it", async () => {
  await t.open(FORM);
  assert.match(await t.fails("upload", give("../../admin")), /32 lowercase hex/);
  assert.match(await t.fails("upload", give("0".repeat(32), { content: "aGk=" })), /not both/);
  assert.deepEqual(seen, []);
  const foreign = await keep("foreign", await gateway.addDevice("stranger"));
  assert.match(await t.fails("upload", give(foreign)), /has no file/);
  assert.match(await t.fails("file_read", { file_id: foreign }), /has no file/);
  assert.match(await t.fails("upload", give((await api("POST", "/uploads?name=a")).json.file.id)), /not finished/);
  assert.deepEqual([...new Set(seen.map(({ url }) => url))], ["/api/files"]);
  const id = await keep("whole");
  alter = ({ url }) => (url.endsWith(id) ? "who" : undefined);
  assert.match(await t.fails("upload", give(id)), /sent 3 bytes where its listing promised 5/);
  await t.never("got");
});

test("a page or frame on public http gets no file", async () => {
  const [id, plain] = [await keep("private"), t.page(FORM).replace("127.0.0.1", PLAIN_HOST)];
  await t.ok("navigate", { url: plain });
  assert.match(await t.fails("upload", give(id)), /only to an https/);
  assert.match(await t.fails("upload", { file_id: id, selector: "input" }), /only to an https/);
  assert.deepEqual(seen, []);
  await t.open(`<iframe src="${plain}" onload="report('framed')"></iframe>`);
  await t.saw("framed");
  assert.match(await t.fails("upload", give(id)), /only to an https/);
  await t.never("got");
});

test("the local file goes only after the gateway has every part", async () => {
  const bytes = randomBytes(32 * MIB + 5);
  const [path, earlier] = [await download(bytes), await listed()];
  intercept = ({ url }) => (url.endsWith("/parts/1") ? { status: 500, bytes: '{"error":"disk on fire"}' } : undefined);
  assert.match(await t.fails("download", move()), /disk on fire.*stays on the device/);
  assert.ok(existsSync(path));
  await until(async () => (await listed()).length === earlier.length, "the unfinished upload to be deleted");

  [seen, intercept] = [[], undefined];
  let moved = await t.call("download", move({ action: "wait", expiry_days: 0.5 }));
  while (/still on its way/.test(moved.text)) moved = await t.call("download", move());
  const { json, isError, text } = moved;
  assert.ok(!isError, text);
  assert.deepEqual([json.saved_to, json.file.size, json.source, json.removed_from_device], ["gateway", bytes.length, `${t.site.origin}/export`, true]);
  assert.deepEqual(seen.filter(({ method }) => method === "PUT").map(({ size }) => size), [32 * MIB, 5]);
  assert.equal(sha256((await api("GET", `/${json.file.id}`)).bytes), sha256(bytes));
  const file = (await api("GET", "")).json.files.find(({ id }) => id === json.file.id);
  assert.equal(Date.parse(file.expires_at) - Date.parse(file.created_at), 43_200_000);
  assert.deepEqual([existsSync(path), (await t.ok("download", { action: "list" })).json.downloads], [false, []]);
});

test("a page can neither message the extension nor be sent the file by a redirect", async () => {
  const path = await download("private");
  assert.match((await t.ok("execute", { code: "typeof globalThis.chrome?.runtime?.sendMessage" })).text, /undefined/);
  const manifest = JSON.parse(readFileSync(join(root, "dist/extension/chromium/manifest.json"), "utf8"));
  assert.equal(manifest.externally_connectable?.matches, undefined);
  intercept = ({ method }) => (method === "POST" ? { status: 307, location: `${t.site.origin}/taken` } : undefined);
  assert.match(await t.fails("download", move()), /stays on the device/);
  assert.deepEqual([existsSync(path), t.site.requests.filter((request) => request.path === "/taken")], [true, []]);
});

test("limits are refused before any bytes move", async () => {
  for (const expiry_days of [0, -1, 7.01]) assert.match(await t.fails("download", move({ expiry_days })), /above 0 and at most 7/);
  const path = await download(Buffer.alloc(200 * MIB + 1));
  assert.match(await t.fails("download", move()), /200 MiB.*stays on the device/);
  assert.deepEqual([existsSync(path), seen], [true, []]);
  await t.open(FORM);
  assert.match(await t.fails("upload", give(await keep(Buffer.alloc(25 * MIB + 1)))), /at most 25 MiB/);
  assert.deepEqual(seen.map(({ url }) => url), ["/api/files"]);
});

test("a remote caller's PDF goes to the gateway, or to the local server when that is full", async () => {
  await t.open("<h1>Figures</h1>");
  const { json } = await t.ok("pdf");
  assert.match((await api("GET", `/${json.file_id}`)).text, /^%PDF/);
  assert.equal((await send(`${gateway.url}/api/files/${json.file_id}`)).status, 401);
  await until(async () => (await send(new URL("/health", stack.local))).json.extensionConnected, "the local link");
  alter = (_, { text }) => text.replace('"max_files":100', '"max_files":1');
  const spilled = await t.ok("pdf");
  assert.match(spilled.text, /limit of 1 files/);
  assert.match((await send(new URL(`/files/${spilled.json.file_id}`, stack.local))).text, /^%PDF/);
});
