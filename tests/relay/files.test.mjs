import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, readdirSync, statSync, symlinkSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { makeTempDir, removeTempDir } from "../support/program.mjs";
import { until } from "../support/until.mjs";
import { EXTENSION_ORIGIN, send, startLocal } from "./harness.mjs";

const temp = makeTempDir();
const dir = join(temp, "files");
const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const partials = () => readdirSync(dir).filter((name) => name.endsWith("-part"));
const FORM = { "content-type": "multipart/form-data; boundary=boundary-of-the-test" };
const formHead = (name, type, field = "file") =>
  `--boundary-of-the-test\r\nContent-Disposition: form-data; name="${field}"; filename="${name}"\r\nContent-Type: ${type}\r\n\r\n`;
let server;

function upload(bytes, { name = "a.txt", type = "text/plain", field, path = "files/upload", headers } = {}) {
  const body = Buffer.concat([formHead(name, type, field), bytes, "\r\n--boundary-of-the-test--\r\n"].map((part) => Buffer.from(part)));
  return send(`${server.origin}/${path}`, { method: "POST", headers: { ...FORM, ...headers }, body });
}

/** Starts an upload that never ends, and waits until part of it is on disk. */
async function stalledUpload() {
  const outgoing = request(`${server.origin}/files/upload`, { method: "POST", headers: FORM, agent: false });
  outgoing.on("error", () => {}).write(formHead("cut.bin", "application/octet-stream") + "x".repeat(1 << 20));
  await until(() => partials().some((name) => statSync(join(dir, name)).size > 0));
  return outgoing;
}

const download = (id) => send(`${server.origin}/files/${id}`);
const start = async () => (server = await startLocal(temp, ["--extension-token", "ext"]));
before(start);
after(async () => {
  await server?.stop();
  removeTempDir(temp);
});

test("a file comes back whole, private, and only as an attachment", async () => {
  const bytes = randomBytes(700_000);
  const { file } = (await upload(bytes, { name: "../../résumé 1.html", type: "text/html" })).json;
  assert.deepEqual(file, { id: file.id, name: "résumé 1.html", mimetype: "text/html", size: 700_000, sha256: sha256(bytes) });
  const { headers, bytes: got } = await download(file.id);
  assert.ok(got.equals(bytes));
  assert.match(headers["content-disposition"], /^attachment; filename="r_sum_ 1.html"; filename\*=UTF-8''r%C3%A9sum/);
  assert.equal(headers["x-content-type-options"], "nosniff");
  assert.deepEqual([dir, join(dir, `${file.id}.html`)].map((path) => statSync(path).mode & 0o777), [0o700, 0o600]);

  for (const [name, text] of [["data.json", "{}"], ["empty", ""], ["x.meta.json", "[]"]]) {
    assert.equal((await download((await upload(text, { name })).json.file.id)).text, text, name);
  }
});

test("/browser/files takes an extension that has its token", async () => {
  const headers = { origin: EXTENSION_ORIGIN };
  assert.equal((await upload("x", { path: "browser/files/upload", headers })).status, 401);
  const { file } = (await upload("x", { path: "browser/files/upload?token=ext", headers })).json;
  assert.equal((await send(`${server.origin}/browser/files/${file.id}?token=ext`, { headers })).text, "x");
});

test("bad requests are refused and leave nothing behind", async () => {
  assert.equal((await download("..%2Fpairing.json")).status, 400);
  assert.equal((await download("000000000000")).status, 404);
  assert.equal((await upload("x", { field: "other" })).status, 400);
  assert.equal((await send(`${server.origin}/files/upload`, { method: "POST" })).json.ok, false);

  const huge = request(`${server.origin}/files/upload`, { method: "POST", headers: { ...FORM, "content-length": 600 << 20 } });
  huge.on("error", () => {}).flushHeaders();
  assert.equal((await once(huge, "response"))[0].statusCode, 413);
  huge.destroy();

  (await stalledUpload()).destroy();
  await until(() => partials().length === 0);
});

test("the extension stores in chunks and reads ranges", async () => {
  const device = await server.device();
  const put = (text, more) => device.service("files.put", { name: "a.pdf", mime: "application/pdf", base64: btoa(text), ...more });
  const { upload: id } = (await put("one ", { done: false })).result;
  assert.equal((await download(id)).status, 404);
  const { file } = (await put("two", { upload: id, done: true })).result;
  assert.deepEqual([file.sha256, (await download(file.id)).text], [sha256("one two"), "one two"]);

  const read = async (offset, length) => (await device.service("files.read", { id: file.id, offset, length })).result;
  assert.deepEqual(await read(2, 3), { file, base64: btoa("e t") });
  assert.deepEqual([(await read(4, 99)).base64, (await read(99, 1)).base64], [btoa("two"), ""]);
  assert.match((await put("late", { upload: id, done: true })).error, /no such upload/);
  assert.match((await put("", { base64: "***", done: true })).error, /bad base64/);
  assert.match((await device.service("files.read", { id: "../pairing" })).error, /no file has the id/);
  assert.match((await device.service("no.such", {})).error, /does not offer/);
});

test("a download is imported only if it is a regular file of the stated size", async () => {
  const device = await server.device();
  const bytes = randomBytes(600_000);
  const path = join(temp, "saved.bin");
  writeFileSync(path, bytes);
  symlinkSync(path, join(temp, "link"));
  const copy = (more) => device.service("files.import", { path, name: "saved.bin", mime: "", size: bytes.length, ...more });
  assert.equal((await copy()).result.file.sha256, sha256(bytes));
  assert.match((await copy({ size: 5 })).error, /does not have the size/);
  assert.match((await copy({ size: 501 << 20 })).error, /over the limit of 500 MiB/);
  for (const other of [temp, join(temp, "link")]) assert.match((await copy({ path: other })).error, /not a regular file/);
});

test("speech is offered only with a synthesiser, which gets the text on its input", async (context) => {
  const bin = makeTempDir();
  context.after(() => removeTempDir(bin));
  const startWithPath = async () => {
    const other = await startLocal(join(temp, "speech"), [], { PATH: bin });
    context.after(() => other.stop());
    return other.device();
  };
  assert.ok(!(await startWithPath()).offer.services.includes("speech.synthesize"));

  const script = '#!/bin/sh\nfor a; do [ "$before" = -w ] && out=$a; before=$a; done\n{ echo "RIFF $*"; /bin/cat; } > "$out"\n';
  writeFileSync(join(bin, "espeak-ng"), script, { mode: 0o755 });
  const device = await startWithPath();
  assert.ok(device.offer.services.includes("speech.synthesize"));
  const text = "--help; it costs $(5)";
  const { base64 } = (await device.service("speech.synthesize", { text, rate: 2, voice: "en-us" })).result;
  const [args, input] = atob(base64).split("\n");
  assert.match(args, /-s 350 .* -v en-us$/);
  assert.equal(input, text);
  assert.match((await device.service("speech.synthesize", { text, voice: "../x" })).error, /not the name of a voice/);
});

test("after a crash, files are whole or gone, and only the store's own expire", async () => {
  const [kept, expired, damaged] = await Promise.all(["kept", "old", "cut"].map(async (text) => (await upload(text)).json.file.id));
  await stalledUpload();
  await server.stop("SIGKILL");

  const sidecar = join(dir, `${expired}.meta.json`);
  writeFileSync(sidecar, JSON.stringify({ ...JSON.parse(readFileSync(sidecar)), createdAt: Date.now() - 25 * 3_600_000 }));
  truncateSync(join(dir, `${damaged}.txt`), 1);
  writeFileSync(join(dir, "0123456789ab.txt"), "not the store's");
  for (const name of [...partials(), "0123456789ab.txt"]) utimesSync(join(dir, name), 0, 0);

  await start();
  assert.equal((await download(kept)).text, "kept");
  assert.deepEqual([(await download(expired)).status, (await download(damaged)).status], [404, 404]);
  await until(() => partials().length === 0 && !readdirSync(dir).some((name) => name.startsWith(expired)));
  assert.ok(existsSync(join(dir, "0123456789ab.txt")));
});
