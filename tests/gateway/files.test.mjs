// The file API and its pages, on the built Worker with a local bucket.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { startBrowser } from "../links/browser.mjs";
import { send } from "../relay/harness.mjs";
import { makeTempDir, removeTempDir } from "../support/program.mjs";
import { until } from "../support/until.mjs";
import { bearer, start } from "./support.mjs";

const MIB = 1 << 20;
const LIMITS = { max_upload_bytes: 18 * MIB, max_expiry_ms: 7 * 86_400_000, max_files: 4, max_total_bytes: 30 * MIB };
const vars = { FILES_MAX_UPLOAD_BYTES: LIMITS.max_upload_bytes, FILES_MAX_PER_DEVICE: LIMITS.max_files, FILES_MAX_TOTAL_BYTES: LIMITS.max_total_bytes };
const CHUNKED = { "transfer-encoding": "chunked" };
const basic = (id, token) => ({ authorization: `Basic ${btoa(`${id}:${token}`)}` });
let gateway;

before(async () => (gateway = await start({ vars })));
after(() => gateway?.stop());

function filesOf(device, on = gateway) {
  const login = basic(device.id, device.token);
  const api = (method, path, body, headers) => send(`${on.url}/api/files${path}`, { method, body, headers: { ...login, ...headers } });
  const post = (body, query = "name=a.bin", headers) => api("POST", `?${query}`, body, headers);
  async function keep(...args) {
    const { status, text, json } = await post(...args);
    assert.equal(status, 201, text);
    return json.file;
  }
  return { ...device, login, api, post, keep, list: async () => (await api("GET", "")).json };
}

const newOwner = async (on = gateway) => filesOf(await on.addDevice(`device-${randomBytes(4).toString("hex")}`), on);
const isInBucket = async (id) => (await (await gateway.bucket()).head(`v1/${id}/data`)) !== null;
const statusOf = async (url, headers) => (await send(url, { headers })).status;

test("a file comes back as it was sent, whole or by range, until it is deleted", async () => {
  const owner = await newOwner();
  const [bytes, name] = [randomBytes(100_000), `Zoë's "報告" 50%.html`];
  const file = await owner.keep(bytes, new URLSearchParams({ filename: `C:\\up/${name}\r\n`, expires_in: 3600 }), { "content-type": "text/html" });
  assert.match(file.id, /^[0-9a-f]{32}$/);
  assert.deepEqual([file.name, file.size, file.content_type, file.status, file.protected], [name, bytes.length, "text/html", "ready", false]);
  assert.equal(Date.parse(file.expires_at) - Date.parse(file.created_at), 3_600_000);
  const { files, usage, limits } = await owner.list();
  assert.deepEqual([files.map(({ id }) => id), usage, limits], [[file.id], { files: 1, bytes: bytes.length }, LIMITS]);

  const { headers, bytes: got } = await send(file.download_url);
  assert.ok(got.equals(bytes));
  assert.equal(decodeURIComponent(headers["content-disposition"].match(/^attachment; filename="[\w .-]+"; filename\*=UTF-8''(\S+)$/)[1]), name);
  const expected = { "content-type": "text/html", "content-length": "100000", "accept-ranges": "bytes", "cache-control": "private, no-store", "referrer-policy": "no-referrer", "x-content-type-options": "nosniff" };
  for (const [header, value] of Object.entries(expected)) assert.equal(headers[header], value, header);
  assert.equal((await send(file.download_url, { method: "HEAD" })).headers["content-length"], "100000");

  for (const [range, from, to] of [["10-19", 10, 20], ["99990-", 99_990, 100_000], ["-5", 99_995, 100_000], ["0-999999", 0, 100_000]]) {
    const part = await send(file.download_url, { headers: { range: `bytes=${range}`, "if-range": headers.etag } });
    assert.deepEqual([part.status, part.headers["content-range"]], [206, `bytes ${from}-${to - 1}/100000`]);
    assert.ok(part.bytes.equals(bytes.subarray(from, to)), range);
  }
  for (const [range, status] of [["100000-", 416], ["-0", 416], ["9-1", 200], ["0-1,5-6", 200], ["x", 200]]) {
    assert.equal(await statusOf(file.download_url, { range: `bytes=${range}` }), status, range);
  }
  assert.equal(await statusOf(file.download_url, { range: "bytes=0-1", "if-range": '"other"' }), 200);

  assert.deepEqual((await (await newOwner()).api("DELETE", `/${file.id}`)).json, { ok: true, removed: false });
  assert.ok(await isInBucket(file.id));
  for (const removed of [true, false]) assert.deepEqual((await owner.api("DELETE", `/${file.id}`)).json, { ok: true, removed });
  assert.deepEqual([await statusOf(file.download_url), await isInBucket(file.id), (await owner.list()).usage], [404, false, { files: 0, bytes: 0 }]);
});

test("bad requests are refused by cause, and store nothing", async () => {
  const owner = await newOwner();
  for (const [query, cause] of [["", /name/], ["name=..", /name/], ["name=a&expiry_days=0", /expiry_days/], ["name=a&expires_in=soon", /expires_in/], ["name=a&key=", /key/]]) {
    const { status, json } = await owner.post("x", query);
    assert.equal(status, 400, query);
    assert.match(json.error, cause);
  }
  assert.equal((await owner.post("x", "name=a&expiry_days=7.1")).json.limit_ms, LIMITS.max_expiry_ms);
  for (const headers of [{}, CHUNKED]) {
    assert.equal((await owner.post("", "name=a", headers)).status, 400);
    const { status, json } = await owner.post(Buffer.alloc(18 * MIB + 1), "name=a", headers);
    assert.deepEqual([status, json], [413, { error: "file too large", limit_bytes: 18 * MIB, size: 18 * MIB + 1 }]);
  }
  assert.deepEqual([(await owner.api("GET", "/ABC")).status, (await owner.api("GET", `/${"0".repeat(32)}`)).status], [400, 404]);
  assert.equal((await owner.api("PUT", "")).headers.allow, "GET, POST");
  assert.deepEqual((await owner.list()).usage, { files: 0, bytes: 0 });
});

test("only the device's own token opens the files, and a key only its one file", async () => {
  const [owner, other] = [await newOwner(), await newOwner()];
  const file = await owner.keep("private", "name=a.txt", { "x-file-key": "the key" });
  assert.ok(file.protected && !JSON.stringify(await owner.list()).includes("the key"));
  const flow = await gateway.authorization(owner);
  const agents = [(await owner.mint()).token, (await flow.redeem(await flow.code())).json.access_token];
  for (const token of [...agents, other.token]) {
    for (const headers of [basic(owner.id, token), bearer(token), { "x-device-id": owner.id, "x-device-token": token }]) {
      for (const url of [`${gateway.url}/api/files`, `${gateway.url}/files`, file.download_url]) assert.equal(await statusOf(url, headers), 401, url);
    }
  }
  for (const token of agents) assert.match(token, /^bmcp_agent_/);
  const refusal = await send(`${file.download_url}?key=the+key`);
  assert.deepEqual([refusal.status, refusal.json], [401, { error: "unauthorized" }]);
  assert.match(refusal.headers["www-authenticate"], /^Basic /);
  for (const headers of [other.login, { "x-file-key": "wrong" }]) assert.equal(await statusOf(file.download_url, headers), 401);
  for (const headers of [owner.login, { "x-device-id": owner.id, "x-device-token": owner.token }, { "x-file-key": "the key" }]) {
    assert.equal((await send(file.download_url, { headers })).text, "private");
  }
  assert.equal((await owner.post("x", "name=a", { origin: "https://site.example" })).status, 403);
  assert.equal((await other.api("PUT", `/${file.id}/key`, '{"key":null}')).status, 404);
  assert.equal((await owner.api("PUT", `/${file.id}/key`, "{}")).status, 400);
  await owner.api("PUT", `/${file.id}/key`, '{"key":"next"}');
  assert.deepEqual([await statusOf(file.download_url, { "x-file-key": "the key" }), await statusOf(file.download_url, { "x-file-key": "next" })], [401, 200]);

  await gateway.admin("DELETE", `/${owner.id}`);
  assert.deepEqual([(await owner.api("GET", "")).status, await isInBucket(file.id)], [401, false]);
  assert.deepEqual((await filesOf(await gateway.addDevice(owner.id)).list()).files, []);
});

test("a chunked body and parts in any order make the same file", async () => {
  const [owner, bytes] = [await newOwner(), randomBytes(10 * MIB + 7)];
  for (const body of [bytes, bytes.subarray(0, 9)]) {
    assert.ok((await send((await owner.keep(body, "name=a", CHUNKED)).download_url)).bytes.equals(body));
  }
  const { file } = (await owner.api("POST", `/uploads?name=a&size=${bytes.length}`)).json;
  const put = (number, body = bytes.subarray((number - 1) * 5 * MIB, number * 5 * MIB), headers) => owner.api("PUT", `/${file.id}/parts/${number}`, body, headers);
  const complete = () => owner.api("POST", `/${file.id}/complete`);
  await Promise.all([put(3), put(1)]);
  assert.deepEqual([file.status, await statusOf(file.download_url)], ["uploading", 409]);
  assert.match((await complete()).json.error, /part 2 has not arrived/);
  await put(2, "short");
  assert.match((await complete()).json.error, /part 2 has 5 bytes/);
  await put(2);
  assert.match((await put(4, "more")).json.error, /declared size/);
  assert.deepEqual([(await put(0, "x")).status, (await put(3, "x", CHUNKED)).status], [400, 411]);
  for (const time of ["once", "again"]) assert.equal((await complete()).json.file.size, bytes.length, time);
  assert.equal((await put(3)).status, 409);
  assert.ok((await send(file.download_url)).bytes.equals(bytes));
});

test("quotas hold under concurrent uploads", async () => {
  const statuses = async (count, upload) => (await Promise.all(Array.from({ length: count }, upload))).map(({ status }) => status).toSorted();
  const [many, large, unsized] = [await newOwner(), await newOwner(), await newOwner()];
  assert.deepEqual(await statuses(7, () => many.post("x")), [201, 201, 201, 201, 409, 409, 409]);
  assert.deepEqual(await statuses(4, () => large.post(Buffer.alloc(11 * MIB))), [201, 201, 413, 413]);
  assert.deepEqual((await large.list()).usage, { files: 2, bytes: 22 * MIB });
  assert.match((await large.post(Buffer.alloc(9 * MIB), "name=a", CHUNKED)).json.error, /quota/);
  assert.deepEqual((await large.list()).usage, { files: 2, bytes: 22 * MIB });

  await unsized.api("POST", `/uploads?name=a&size=${18 * MIB}`);
  const { id } = (await unsized.api("POST", "/uploads?name=b")).json.file;
  assert.deepEqual(await statuses(3, (_, index) => unsized.api("PUT", `/${id}/parts/${index + 1}`, Buffer.alloc(5 * MIB))), [200, 200, 413]);
  await unsized.api("DELETE", `/${id}`);
  assert.deepEqual((await unsized.list()).usage, { files: 1, bytes: 18 * MIB });
});

test("an upload that is deleted on its way is no success, and leaves no bytes", async () => {
  const owner = await newOwner();
  const outgoing = request(`${gateway.url}/api/files?name=slow`, { method: "POST", agent: false, headers: { ...owner.login, "content-length": 10 } });
  const answered = once(outgoing, "response");
  outgoing.write("12345");
  const { id, status } = await until(async () => (await owner.list()).files[0], "the upload to be listed");
  assert.equal(status, "uploading");
  await owner.api("DELETE", `/${id}`);
  outgoing.end("67890");
  const [response] = await answered;
  await buffer(response);
  assert.deepEqual([response.statusCode, await isInBucket(id)], [404, false]);
});

test("an expired file is deleted unasked, and its link says so", async () => {
  const owner = await newOwner();
  const file = await owner.keep("brief", "name=a&expiry_ms=300");
  await until(async () => !(await isInBucket(file.id)), "the timer to delete the file");
  assert.deepEqual([await statusOf(file.download_url), await statusOf(file.page_url)], [410, 410]);
  assert.deepEqual((await owner.list()).usage, { files: 0, bytes: 0 });
});

test("files outlast a restart; without a bucket, or with the shared token, only they are refused", async (t) => {
  const [dataDir, started] = [makeTempDir(), []];
  t.after(() => Promise.allSettled(started.map(({ stop }) => stop())).then(() => removeTempDir(dataDir)));
  async function restart(options) {
    await started.pop()?.stop();
    started.push(await start({ dataDir, vars: { DEVICE_TOKEN: "shared" }, ...options }));
    return started[0];
  }
  const owner = await newOwner(await restart());
  const { id } = await owner.keep("kept");
  assert.deepEqual((await owner.connect()).offer.services, ["files.http", "handoff.link"]);
  assert.equal(await statusOf(`${started[0].url}/api/files`, basic("any", "shared")), 401);

  const bare = await restart({ withBucket: false });
  const device = bare.device(owner.id, owner.token);
  assert.deepEqual([(await device.connect()).offer.services ?? [], await device.status()], [["handoff.link"], 200]);
  for (const path of ["/api/files", "/files"]) assert.equal(await statusOf(bare.url + path, owner.login), 503);

  assert.equal((await filesOf(owner, await restart()).api("GET", `/${id}`)).text, "kept");
});

test("the owner uploads in parts, shares by key and deletes, on the pages", async (t) => {
  const [owner, browser] = [await newOwner(), await startBrowser()];
  t.after(() => browser.stop());
  const page = await browser.context.newPage();
  const button = (name) => page.getByRole("button", { name, exact: true });
  const press = (name) => Promise.all([page.waitForEvent("load"), button(name).click()]);
  const parts = [];
  page.on("request", (sent) => sent.url().includes("/parts/") && parts.push(sent.url().at(-1)));
  await page.setExtraHTTPHeaders(owner.login);
  await page.goto(`${gateway.url}/files`);

  const [name, bytes] = ['<img src=x> "Zoë".html', randomBytes(16 * MIB + 1)];
  const folder = makeTempDir();
  t.after(() => removeTempDir(folder));
  writeFileSync(join(folder, name), bytes);
  await page.getByLabel("File", { exact: true }).setInputFiles(join(folder, name));
  await press("Upload");
  assert.deepEqual([parts, await page.getByRole("listitem").getByRole("link").textContent()], [["1", "2"], name]);
  await page.getByText("Change the key").click();
  await page.getByLabel("New key").fill("open sesame");
  await press("Set key");
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/files.png`, fullPage: true });

  const [file] = (await owner.list()).files;
  await page.setExtraHTTPHeaders({});
  await page.goto(`${file.page_url}?key=wrong`);
  assert.ok(!(await page.content()).includes("Zoë"));
  await button("Download").click();
  await page.getByText("That key is wrong.").waitFor();
  assert.equal(page.url(), file.page_url);
  await page.getByLabel("Key").fill(" open sesame ");
  const [download] = await Promise.all([page.waitForEvent("download"), button("Download").click()]);
  assert.match(download.suggestedFilename(), /Zoë.*\.html$/);
  assert.ok((await buffer(await download.createReadStream())).equals(bytes));

  await page.setExtraHTTPHeaders(owner.login);
  await page.goto(`${gateway.url}/files`);
  await press("Delete");
  assert.deepEqual((await owner.list()).files, []);
});
