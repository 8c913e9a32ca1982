// The gateway as a file store, as `scripts/run` sets it up. Its guarantees are in tests/gateway/transfers.test.mjs.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { attachment, gatewayFiles, sha256, storedBytes } from "../../support/files.mjs";

export default (test, { browser, hasDebugger }) => {
  test("a file on the gateway is read, and given to a page", async (t) => {
    const text = "naïve,東京\n".repeat(6000);
    const sent = await gatewayFiles(t.stack, "?name=Zoë.csv", { method: "POST", body: text, headers: { "content-type": "text/csv" } });
    const file_id = (await sent.json()).file.id;
    const pages = [];
    for (let offset = 0; offset !== undefined; offset = pages.at(-1).next_offset) pages.push((await t.ok("file_read", { file_id, offset })).json);
    assert.ok(pages.length > 1 && pages.map(({ body }) => body).join("") === text);

    t.site.route("/received", (_, response) => response.writeHead(204).end());
    await t.open(`<input type=file onchange="const [file] = files; file.text().then((body) => fetch('/received', { method: 'POST', body })).then(() => report('got', [file.name, file.type]))">`);
    const { json } = await t.ok("upload", { source: "gateway", file_id, selector: "input" });
    assert.deepEqual([json.source, json.file_id, json.name, json.size], ["gateway", file_id, "Zoë.csv", Buffer.byteLength(text)]);
    await t.saw("got", ["Zoë.csv", "text/csv"]);
    assert.equal(t.site.requests.find(({ path }) => path === "/received").body, text);
    await gatewayFiles(t.stack, `/${file_id}`, { method: "DELETE" });
  });
  // That build has no downloads API.
  if (browser === "scripting") return;

  test(hasDebugger ? "a download moves to the gateway" : "a download that no debugger saw stays on the device", { via: "gateway" }, async (t) => {
    const bytes = randomBytes(300_000);
    t.site.route("/statement", (_, response) => response.writeHead(200, attachment("statement.bin")).end(bytes));
    await t.open(`<a href="/statement">Statement</a>`);
    await t.on("click", "Statement");
    await t.ok("download", { action: "wait" });
    const [{ filename }] = (await t.ok("download", { action: "list" })).json.downloads;
    const { text, json, isError } = await t.call("download", { action: "latest", destination: "gateway" });
    assert.deepEqual([isError, existsSync(filename)], [!hasDebugger, !hasDebugger], text);
    if (!hasDebugger) return assert.match(text, /debugger saw begin.*stays on the device/);
    assert.equal(sha256(await storedBytes(t.stack, json.file.id)), sha256(bytes));
    await gatewayFiles(t.stack, `/${json.file.id}`, { method: "DELETE" });
  });
};
