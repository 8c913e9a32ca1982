import assert from "node:assert/strict";
import { until } from "../../support/until.mjs";

const RED = "rgb(255, 0, 0)";
const BLUE = "rgb(0, 0, 255)";
const BLACK = "rgb(0, 0, 0)";

export default (test, { hasDebugger }) => {
  test("styles reads an element by selector, and by ref in a shadow root of a cross-site frame", async (t) => {
    const frame = t.page(`<div id=host></div>
      <script>host.attachShadow({ mode: "open" }).innerHTML = "<style>.deep { color: blue }</style><button class=deep>Deep</button>"</script>`);
    await t.open(`<style>p { color: green; margin: 0 } #note { color: red }</style>
      <p id=note style="opacity: 0.5">Note</p> <iframe src="${t.site.crossSite(frame)}"></iframe>`);
    const note = (await t.ok("styles", { selector: "#note" })).json;
    assert.deepEqual([note.computed.color, note.computed.opacity], [RED, "0.5"]);
    const deep = (await t.ok("styles", { ref: await until(() => t.ref("Deep")), property: "color" })).json;
    assert.deepEqual(deep.computed, { color: BLUE });
    assert.match(await t.fails("styles", { selector: "#note", property: "colour" }), /not a CSS property/);
    assert.match(await t.fails("styles", { selector: "#absent" }), /Element not found/);
    if (!hasDebugger) return assert.deepEqual(note.matched_rules, []);
    assert.deepEqual(note.matched_rules.slice(0, 3), [
      { selector: "element.style", origin: "inline", declarations: [{ name: "opacity", value: "0.5" }] },
      { selector: "#note", origin: "regular", declarations: [{ name: "color", value: "red" }] },
      { selector: "p", origin: "regular", declarations: [{ name: "color", value: "green" }, { name: "margin", value: "0" }] },
    ]);
    assert.equal(deep.matched_rules[0].selector, ".deep");
  });

  if (!hasDebugger) return;

  test("pseudo forces states on several elements until they are cleared", async (t) => {
    await t.open(`<style>#a:hover { color: red } #b:active { color: blue }</style><p id=a>A</p><p id=b>B</p>`);
    const colours = async () => (await t.ok("execute", { code: "return [a, b].map((p) => getComputedStyle(p).color)" })).json;
    assert.deepEqual((await t.ok("pseudo", { selector: "#a" })).json.forced_pseudo_classes, ["hover"]);
    await t.ok("pseudo", { selector: "#b", states: [":active"] });
    assert.equal((await t.ok("styles", { selector: "#a" })).json.matched_rules[0].selector, "#a:hover");
    assert.deepEqual(await colours(), [RED, BLUE]);
    await t.ok("pseudo", { action: "clear", selector: "#a" });
    assert.deepEqual(await colours(), [BLACK, BLUE]);
    await t.ok("pseudo", { action: "clear" });
    assert.deepEqual(await colours(), [BLACK, BLACK]);
    assert.match(await t.fails("pseudo", { selector: "#a", states: ["hovered"] }), /cannot be forced/);
  });

  test("coverage counts the rules that applied, on the current page only", async (t) => {
    const [always, later, never] = ["p{color:red}", ".on{color:blue}", ".never{color:green}"];
    const url = t.site.route("/site.css", (_, response) => response.writeHead(200, { "content-type": "text/css" }).end(always + later + never));
    const tab_id = await t.open(`<link rel=stylesheet href=/site.css><p id=text>Text</p>`);
    await until(async () => (await t.ok("execute", { code: "return getComputedStyle(text).color" })).text === RED);
    const sheets = async (args) => (await t.ok("coverage", { wait_ms: 0, ...args })).json.sheets;
    const total_chars = (always + later + never).length;
    assert.deepEqual(await sheets(), [{ url, used_chars: always.length, total_chars, used_pct: 26.1 }]);
    assert.match(await t.fails("coverage", { action: "stop" }), /not been started/);

    assert.equal((await t.ok("coverage", { action: "start" })).json.tracking, true);
    await t.ok("execute", { code: `for (const name of ["on", ""]) { text.className = name; getComputedStyle(text).color }` });
    assert.equal((await sheets())[0].used_chars, (always + later).length);
    assert.equal((await sheets({ action: "stop" }))[0].used_chars, (always + later).length);

    await t.ok("coverage", { action: "start" });
    const next = t.site.crossSite(t.page(`<style>${always}</style><p>Next`));
    await t.ok("navigate", { tab_id, url: next });
    assert.deepEqual(await sheets({ action: "stop" }), [{ url: `${next} (inline)`, used_chars: 12, total_chars: 12, used_pct: 100 }]);
  });
};
