import assert from "node:assert/strict";
import { isNear, screenshot } from "../../support/media.mjs";
import { until } from "../../support/until.mjs";

const RING = [255, 149, 0];
const CURSOR = [10, 132, 255];
const CAPTION = [46, 46, 46];
// Firefox fetches the favicon under the page's policy, hence img-src.
const STRICT = { "content-security-policy": "default-src 'none'; script-src 'unsafe-inline'; connect-src 'self'; img-src 'self'; require-trusted-types-for 'script'; trusted-types 'none'" };

const hasCaption = (picture, top) => picture.count(CAPTION, [Math.floor(picture.width / 2) - 30, top ? 26 : picture.height - 32, 60, 6]) > 300;
const overlays = async (t) => (await t.ok("execute", { code: "return document.querySelectorAll('browser-mcp-overlay').length" })).json;

export default (test, { browser }) => {
  test("paint draws every shape under a strict policy, and clears them", async (t) => {
    await t.open(`<script>
      const violations = [];
      addEventListener("securitypolicyviolation", (event) => violations.push(event.violatedDirective));
      addEventListener("click", () => report("left", [...violations, ...document.querySelectorAll("browser-mcp-overlay")]));
    </script>`, { headers: STRICT });
    for (const shape of [
      { shape: "rect", x: 20, y: 20, w: 100, h: 100, color: "#f00", width: 12 },
      { shape: "circle", x: 200, y: 70, r: 40, color: "00ff00", fill: true },
      { shape: "arrow", x1: 300, y1: 70, x2: 450, y2: 70, color: "blue", width: 12 },
      { shape: "highlight", x: 20, y: 160, color: "black" },
      { shape: "text", x: 20, y: 220, text: "<img src=/leak>", size: 70, color: "red" },
      { shape: "label", x: 20, y: 330, text: "Label", size: 40, bg: "blue", text_color: "yellow" },
    ]) {
      assert.equal((await t.ok("paint", { action: "draw", ...shape })).json.drawn, true);
    }
    assert.match(await t.fails("paint", { shape: "rect", x: 1, y: 1, color: "red; background: url(/leak)" }), /`color` must be a CSS colour/);
    assert.match(await t.fails("paint", { shape: "arrow", x1: 1, y1: 1 }), /`x2`/);
    assert.match(await t.fails("paint", { shape: "circle", x: 1, y: 1, r: -4 }), /`r` must be from/);
    assert.equal((await t.ok("paint")).json.shapes, 6);
    const picture = await screenshot(t);
    for (const [x, y, colour] of [[20, 70, "red"], [70, 70, "white"], [200, 70, "green"], [350, 70, "blue"], [60, 180, [166, 166, 166]], [28, 360, "blue"]]) {
      picture.expect(x, y, colour);
    }
    assert.ok(picture.count("red", [20, 220, 600, 90]) > 1000, "the markup is drawn as text");
    await t.ok("paint", { action: "clear" });
    await t.ok("click", { x: 200, y: 70 });
    await t.saw("left", []);
    assert.ok(!t.site.requests.some(({ path }) => path === "/leak"));
  });

  test("overlays lie above a modal dialog, take no click and are not read", async (t) => {
    await t.open(`<style>dialog { width: 100%; height: 100%; max-width: none; max-height: none; margin: 0 } :not(:defined) { display: none }</style>
      <button onclick="document.querySelector('dialog').showModal()">Open</button>
      <dialog><button onclick="report('pressed'); this.textContent = 'Thanks'">Inside</button></dialog>`);
    await t.ok("paint", { shape: "rect", x: 0, y: 0, w: 300, h: 200, color: "lime", fill: true });
    await t.ok("transcript", { text: "Narration" });
    const opened = await t.on("click", "Open");
    const picture = await screenshot(t);
    picture.expect(150, 100, "green");
    assert.ok(hasCaption(picture));
    const pressed = await t.on("click", "Inside");
    await t.saw("pressed");
    const read = [opened, pressed, await t.ok("snapshot"), await t.ok("extract", { mode: "html" })];
    assert.doesNotMatch(read.map(({ text }) => text).join(), /Narration|browser-mcp-overlay/);
  });

  // Firefox runs the rest through the scripting driver.
  if (browser === "scripting") return;

  test("a caption stays through a navigation, until it is cleared or its time is up", async (t) => {
    const tab_id = await t.open("One");
    await t.ok("transcript", { action: "show", text: "Zoë <b>says</b>", position: "top" });
    await t.ok("navigate", { tab_id, url: t.site.crossSite(t.page("Two")) });
    await until(async () => (await t.ok("transcript")).json.text === "Zoë <b>says</b>", "the caption on the next page");
    assert.ok(hasCaption(await screenshot(t), true));
    await t.ok("transcript", { action: "clear" });
    assert.equal(await overlays(t), 0);
    await t.ok("transcript", { action: "show", text: "Brief", duration_ms: 50 });
    await until(async () => !(await t.ok("transcript")).json.showing, "the caption to go");
    assert.match(await t.fails("transcript", { action: "show", text: " " }), /`text`/);
  });

  test("highlight scrolls to an element in a frame and rings it", async (t) => {
    const inner = t.site.crossSite(t.page(`<p style="margin: 50px; height: 60px" id=it>Here</p>`));
    await t.open(`<p id=top>Top</p><iframe src="${inner}" style="margin-top: 3000px"></iframe>`);
    assert.equal((await t.ok("highlight", { selector: "#it", duration: 0 })).json.highlighted, true);
    await until(async () => (await screenshot(t)).count(RING) > 300, "the ring");
    await t.ok("paint", { action: "clear" });
    await until(async () => (await screenshot(t)).count(RING) === 0, "the ring to go");
    await t.ok("highlight", { selector: "#top", duration: 50 });
    await until(async () => (await overlays(t)) === 0, "the highlight to end");
  });

  test("the presentation setting shows a cursor and types key by key", async (t) => {
    await t.open(`<input aria-label=Name oninput="report('input', this.value)" style="position: absolute; top: 100px">`);
    await t.on("fill", "Name", { text: "abc" });
    await t.ok("click", { x: 300, y: 200 });
    assert.equal(await overlays(t), 0);
    assert.equal((await t.ok("paint", { presentation: true })).json.presentation, true);
    await t.on("fill", "Name", { text: "xyz" });
    await until(() => t.reports("input").length >= 4, "the keys");
    assert.deepEqual(t.reports("input"), ["abc", "x", "xy", "xyz"]);
    await t.ok("click", { x: 400, y: 300 });
    await until(async () => isNear((await screenshot(t)).at(406, 314), CURSOR, 70), "the cursor");
    await t.ok("paint", { presentation: false });
    await until(async () => (await overlays(t)) === 0, "the cursor to go");
  });

  test("speech at volume 0 is captioned, and not said to be heard", async (t) => {
    await t.open("Page");
    const { json, text } = await t.ok("speak", { text: "A long sentence. ".repeat(12), volume: 0 });
    assert.deepEqual([json.heard, json.captioned, json.recorded], [false, true, false]);
    assert.match(text, /Nothing was heard: the volume is 0/);
    assert.equal((await t.ok("speak", { action: "status" })).json.supported, (await t.ok("speak", { action: "voices" })).json.voices.length > 0);
    await t.ok("speak", { action: "stop" });
    assert.equal(await overlays(t), 0);
    assert.match(await t.fails("speak", { text: "Hello", rate: 9 }), /`rate` must be from 0.5 to 2/);
  });
};
