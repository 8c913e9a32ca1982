import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { connect } from "../../support/client.mjs";
import { attachment, sha256, storedBytes, storeFile } from "../../support/files.mjs";
import { until } from "../../support/until.mjs";

const png = (size) => execFileSync("ffmpeg", ["-v", "error", "-f", "lavfi", "-i", `testsrc=size=${size}`, "-frames:v", "1", "-c:v", "png", "-f", "image2pipe", "-"]);
const imageSize = (input) => execFileSync("ffprobe", ["-v", "error", "-show_entries", "stream=width,height", "-of", "csv=p=0", "-"], { input }).toString().trim();

function uploads(test) {
  test("upload gives a stored file to every kind of target, with its name, type and bytes", async (t) => {
    t.site.route("/received", (_, response) => response.writeHead(204).end());
    await t.open(`<script>
      async function got(how, file) {
        await fetch("/received?how=" + how, { method: "POST", body: await file.arrayBuffer() });
        report(how, [file.name, file.type]);
      }
      function chooser(how) {
        const input = Object.assign(document.createElement("input"), { type: "file", onchange: () => got(how, input.files[0]) });
        input.click();
      }</script>
      <input id=plain type=file onchange="got('plain', this.files[0])">
      <input id=behind type=file hidden onchange="got('button', this.files[0])"><button id=button onclick="behind.click()">Choose</button>
      <button id=detached onclick="chooser('detached')">Attach</button> <button id=held onclick="chooser('held')">Browse</button>
      <div id=zone style="height:80px" ondragover="event.preventDefault()" ondrop="event.preventDefault(); got('zone', event.dataTransfer.files[0])">Drop here</div>
      <p id=inert>Nothing</p>`);
    const bytes = randomBytes(200_000);
    const file_id = await storeFile(t.stack, "Zoë's 報告.dat", "application/x-report", bytes);
    for (const how of ["plain", "button", "detached", "zone", "held"]) {
      if (how === "held") assert.equal((await t.ok("click", { selector: "#held" })).json.file_chooser_opened, true);
      const { json } = await t.ok("upload", { file_id, selector: how === "held" ? undefined : `#${how}` });
      assert.deepEqual([json.uploaded, json.file_id, json.filename], [true, file_id, "Zoë's 報告.dat"]);
      await t.saw(how, ["Zoë's 報告.dat", "application/x-report"]);
      assert.equal(sha256(t.site.requests.find(({ query }) => query.get("how") === how).bytes), sha256(bytes), how);
    }
    await t.ok("upload", { file_id, filename: "renamed.csv", selector: "#plain" });
    await t.saw("plain", ["renamed.csv", "text/csv"]);
    await t.ok("upload", { content: btoa("hi"), filename: "a.txt", selector: "#zone" });
    await t.saw("zone", ["a.txt", "text/plain"]);
    assert.match(await t.fails("upload", { file_id, selector: "#inert" }), /Nothing took the file/);
    assert.match(await t.fails("upload", { file_id: "0123456789ab", selector: "#plain" }), /no file has the id/);
    assert.match(await t.fails("upload", { file_id, source: "gateway", selector: "#plain" }), /32 lowercase hex/);
  });
}

function downloads(test) {
  test("a single-use POST download reaches only its caller, whole", { via: "gateway" }, async (t) => {
    const bytes = randomBytes(1_500_000);
    let uses = 0;
    t.site.route("/export", (_, response) => (uses++ ? response.writeHead(410).end() : response.writeHead(200, attachment("export 50% ü.bin")).end(bytes)));
    const tab_id = await t.open(`<form method=post action=/export><button>Export</button></form>`);
    await t.on("click", "Export");
    const { json } = await t.ok("download", { action: "wait" });
    assert.deepEqual([json.size, json.sha256, json.source_url], [bytes.length, sha256(bytes), `${t.site.origin}/export`]);
    assert.match(json.filename, /^export 50. ü\.bin$/);
    assert.equal(sha256(await storedBytes(t.stack, json.file_id)), sha256(bytes));
    assert.equal((await t.ok("download", { action: "latest", tab_id })).json.sha256, json.sha256);
    assert.deepEqual((await t.ok("download", { action: "list" })).json.downloads.map(({ state, url }) => [state, url]), [["complete", json.source_url]]);
    assert.match(await t.fails("download", { action: "wait", timeout: 0 }), /No new download/);
    assert.equal(uses, 1);

    const other = await connect(t.stack.local);
    await other.ok("snapshot", { tab_id });
    assert.deepEqual((await other.ok("download", { action: "list" })).json, { downloads: [] });
    assert.match(await other.fails("download", { action: "latest", tab_id }), /downloaded nothing/);
    assert.match(await other.fails("download", { action: "wait", timeout: 0 }), /No new download/);
    await other.close();
  });

  test("downloads from a blob, a data URL, a new tab, a redirect and navigate come back as saved", async (t) => {
    t.site.route("/zipped", (_, response) => response.writeHead(200, { ...attachment("zipped.csv", "text/csv"), "content-encoding": "gzip" }).end(gzipSync("a,b\n".repeat(500))));
    t.site.route("/moved", (_, response) => response.writeHead(302, { location: "/zipped" }).end());
    t.site.route("/empty", (_, response) => response.writeHead(200, attachment("empty.csv", "text/csv")).end());
    const direct = t.site.route("/direct", (_, response) => response.writeHead(200, attachment("direct.csv", "text/csv")).end("direct"));
    await t.open(`<a id=blob download=blob.csv>Blob</a> <a id=data download=data.csv href="data:text/csv,${"x".repeat(3000)}">Data</a>
      <a id=tab target=_blank href=/moved>Tab</a> <a id=empty href=/empty>Empty</a>
      <script>blob.href = URL.createObjectURL(new Blob(["naïve,東京\\n"], { type: "text/csv" }))</script>`);
    async function expect(content) {
      const { json } = await t.ok("download", { action: "wait" });
      assert.deepEqual([json.content, json.sha256], [content, sha256(content)]);
    }
    for (const [id, content] of Object.entries({ blob: "naïve,東京\n", data: "x".repeat(3000), empty: "", tab: "a,b\n".repeat(500) })) {
      await t.ok("click", { selector: `#${id}` });
      await expect(content);
    }
    await t.ok("navigate", { url: direct });
    await expect("direct");
  });

  test("a download that is running or broken is no success", async (t) => {
    let sending;
    t.site.route("/slow", (_, response) => {
      if (sending) return response.writeHead(404).end();
      sending = response.writeHead(200, { ...attachment("slow.bin"), "content-length": 200_000 });
      sending.write(randomBytes(100_000));
    });
    await t.open(`<form method=post action=/slow><button>Slow</button></form>`);
    await t.on("click", "Slow");
    await until(async () => (await t.ok("download", { action: "list" })).json.downloads.length, "the download to begin");
    assert.match(await t.fails("download", { action: "wait", timeout: 0 }), /still running/);
    sending.destroy();
    assert.match(await t.fails("download", { action: "wait" }), /download of .* failed/);
  });
}

function reading(test, browser) {
  test("file_read shows an image within clients' limits", async (t) => {
    const read = async (bytes) => (await t.ok("file_read", { file_id: await storeFile(t.stack, "picture", "", bytes) })).blocks[0];
    const small = png("64x48");
    assert.deepEqual(await read(small), { type: "image", mimeType: "image/png", data: small.toString("base64") });
    assert.equal(imageSize(Buffer.from((await read(png("4000x200"))).data, "base64")), "2000,100");
  });
  if (browser !== "chromium") return;

  test("file_read pages through text and describes other files", { via: "gateway" }, async (t) => {
    const text = Array.from({ length: 6000 }, (_, row) => `${row},"Zoë 東京"\r\n`).join("");
    const file_id = await storeFile(t.stack, "excel.csv", "text/csv", Buffer.from(`\uFEFF${text}`, "utf16le"));
    const pages = [];
    for (let offset = 0; offset !== undefined; offset = pages.at(-1).next_offset) pages.push((await t.ok("file_read", { file_id, offset })).json);
    assert.ok(pages.length > 1 && pages.map(({ body }) => body).join("") === text);

    const tiny = (await t.ok("file_read", { file_id: await storeFile(t.stack, "a.bin", "", Buffer.from([0, 255])) })).json;
    assert.deepEqual([tiny.name, tiny.size, tiny.body], ["a.bin", 2, "AP8="]);
    const bytes = Buffer.alloc((25 << 20) + 1);
    const large = (await t.ok("file_read", { file_id: await storeFile(t.stack, "big.bin", "", bytes) })).json;
    assert.deepEqual([large.sha256, large.body], [sha256(bytes), undefined]);
    assert.match(await t.fails("upload", { file_id: large.file_id, selector: "input" }), /at most 25 MiB/);
    assert.match(await t.fails("file_read", { file_id: "nothing" }), /no file has the id/);
  });

  test("pdf prints the page's text on the paper asked for", { via: "gateway" }, async (t) => {
    await t.open(`<title>Q3 / Report</title><h1>Quarterly figures</h1><canvas id=noise width=800 height=800></canvas><script>
      const image = new ImageData(800, 800);
      for (let at = 0; at < image.data.length; at++) image.data[at] = at % 4 === 3 ? 255 : Math.random() * 256;
      noise.getContext("2d").putImageData(image, 0, 0);</script>`);
    const { json } = await t.ok("pdf", { format: "a4", landscape: true, display_header_footer: true, scale: 0.5 });
    const input = await storedBytes(t.stack, json.file_id);
    assert.deepEqual([json.filename, json.size], ["Q3-Report.pdf", input.length]);
    assert.ok(input.length > 1 << 20, "it takes several chunks");
    assert.match(execFileSync("pdftotext", ["-", "-"], { input }).toString(), /Q3 \/ Report[^]*Quarterly figures/);
    assert.match(execFileSync("pdfinfo", ["-"], { input }).toString(), /Page size: +84\d\S* x 59\d/);
    assert.match(await t.fails("pdf", { scale: 3 }), /0\.1 to 2/);
  });
}

export default (test, { browser }) => {
  uploads(test);
  if (browser === "scripting") return;
  downloads(test);
  reading(test, browser);
};
