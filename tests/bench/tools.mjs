// Times the everyday tools through both links, and counts their tokens: node tests/bench/tools.mjs [ROUNDS]
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, extname, join } from "node:path";
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { refIn, startScene } from "../support/scene.mjs";
import { startStack } from "../support/stack.mjs";

const ROUNDS = Number(process.argv[2] ?? 7);
const FIELDS = ["Given name", "Family name", "Address", "Town", "Postal code", "Region", "Telephone", "Mail"];
const FORM = `<form onsubmit="report('sent', [...new FormData(this).values()]); return false">
  ${FIELDS.map((field, i) => `<p><label>${field} <input name=f${i}></label>`).join("")}<button>Send</button></form>
  <button onclick="report('count', ++count.value)">Count</button><output id=count>0</output>`;
/** Pages that nobody here wrote: the documentation that rustup installs. */
const DOCS = dirname(execFileSync("rustup", ["doc", "--path"], { encoding: "utf8" }).trim());
const PAGES = { article: "book/ch04-01-what-is-ownership.html", "huge page": "std/vec/struct.Vec.html" };
const TYPES = { ".html": "text/html; charset=utf-8", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml" };

function serveDocs(site, path) {
  const page = readFileSync(join(DOCS, path), "utf8");
  const assets = [...page.matchAll(/(?:href|src)="([^":#?]+\.(?:css|js|svg))"/g)].map(([, asset]) => join(dirname(path), asset));
  for (const file of [path, ...assets]) {
    site.route(`/${file}`, (_, response) => response.writeHead(200, { "content-type": TYPES[extname(file)] }).end(readFileSync(join(DOCS, file))));
  }
  return `${site.origin}/${path}`;
}

async function round(t, tab_id, record) {
  async function timed(figure, work) {
    const started = performance.now();
    const result = await work();
    record(`${figure}, ms`, performance.now() - started);
    return result;
  }
  const [texts, word] = [[], Math.random().toString(36)];
  const counted = async (tool, args) => texts[texts.push((await t.ok(tool, args)).text) - 1];
  await timed("Form task of 11 calls", async () => {
    await counted("navigate", { tab_id, url: t.page(FORM) });
    const page = await counted("snapshot");
    for (const field of FIELDS) await timed("Fill", () => counted("fill", { ref: refIn(page, field), text: word }));
    await counted("click", { ref: refIn(page, "Send") });
  });
  record("Form task, tokens", encode(texts.join("\n")).length);
  await t.saw("sent", FIELDS.map(() => word));
  for (let i = 0; i < 5; i++) await timed("Click", () => t.ok("click", { ref: refIn(texts[1], "Count") }));
  await t.saw("count", 5);
  for (let i = 0; i < 5; i++) await timed("Execute", () => t.ok("execute", { code: "return 1 + 1" }));
  for (const [name, path] of Object.entries(PAGES)) {
    await t.ok("navigate", { tab_id, url: serveDocs(t.site, path) });
    record(`Snapshot of the ${name}, tokens`, encode(await timed(`Snapshot of the ${name}`, () => t.see())).length);
    if (name === "article") await timed("Screenshot", () => t.ok("screenshot"));
  }
}

const stack = await startStack();
const samples = {};
try {
  for (const via of ["local", "gateway"]) {
    const t = await startScene(stack, { via });
    const tab = await t.open("");
    for (let i = 0; i < ROUNDS; i++) await round(t, tab, (figure, value) => ((samples[figure] ??= {})[via] ??= []).push(value));
    await t.stop();
  }
} finally {
  await stack.stop();
}
const median = (values) => Math.round(values.toSorted((a, b) => a - b)[values.length >> 1]);
console.table(Object.fromEntries(Object.entries(samples).map(([figure, { local, gateway }]) => [figure, { local: median(local), gateway: median(gateway) }])));
