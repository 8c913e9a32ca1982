// `localhost` is denied, and 127.0.0.1 is not.
import assert from "node:assert/strict";
import { screenshot } from "../../support/media.mjs";
import { refIn } from "../../support/scene.mjs";
import { listedTabs, refuses } from "./support.mjs";

const NOT_ALLOWED = /policy does not allow/;
const LEAK = /Private|localhost/;

export default (test, { hasDebugger }) => {
  const deny = (t) => t.limit?.({ preset: "open", deny: ["localhost"] });

  test("a denied frame, and what it holds, is left out of reading, input, logs and pictures", async (t) => {
    const nested = t.page("<button>Private nested</button>");
    const denied = t.site.crossSite(t.page(`<body style="margin: 0; background: #f00" onload="console.log('Private log'); report('loaded')">
      <input id=card aria-label="Private card" oninput="report('typed')" onpointerdown="report('pressed')" style="width: 100%; height: 150px; opacity: 0.05">
      <iframe src="${nested}"></iframe><script>onmessage = () => report('fence')</script>`));
    const frame = (id, src) => `<iframe id=${id} src="${src}" style="display: block; border: 0; width: 300px; height: 200px"></iframe>`;
    await deny(t);
    await t.open(`<body style="margin: 0" onload="report('all')"><input id=first aria-label=First style="position: fixed; right: 0">
      ${frame("barred", denied)}${frame("open", t.page(`<body style="background: #0f0"><button>Public</button>`))}`);
    await t.saw("all");
    await t.ok("execute", { code: "console.log('Public log')" });

    await t.ref("Public");
    for (const [tool, args] of [["snapshot"], ["find", { role: "button" }], ["extract", { mode: "text" }], ["frames"], ["console"]]) {
      assert.doesNotMatch((await t.ok(tool, args)).text, LEAK, tool);
    }
    await t.until(async () => (await t.ok("console")).text.includes("Public log"), "the page's own log");
    assert.equal((await t.ok("get", { property: "count", selector: "#card" })).json.count, 0);
    await refuses(t, "click", { x: 100, y: 50 }, /frame which agents cannot use/);
    await refuses(t, "click", { selector: "#barred" }, /frame which agents cannot use/);
    if (hasDebugger) {
      await t.ok("focus", { selector: "#first" });
      await t.ok("press", { key: "Tab" });
      await t.until(async () => (await t.ok("execute", { code: "return document.activeElement === barred" })).json, "the focus to move");
      await refuses(t, "press", { key: "a" }, /frame which agents cannot use/);
      await refuses(t, "pdf", {}, NOT_ALLOWED);
      await refuses(t, "record", { action: "start" }, NOT_ALLOWED);
    }
    await t.ok("execute", { code: "barred.contentWindow.postMessage('', '*')" });
    await t.saw("fence");
    assert.deepEqual([t.reports("typed"), t.reports("pressed")], [[], []]);

    // A frame is drawn in its own time, but no picture may show the denied one.
    const reds = [];
    await t.until(async () => {
      const picture = await screenshot(t);
      reds.push(picture.count("red", [0, 0, 300, 200]));
      return picture.count("green", [0, 200, 300, 200]) > 0;
    }, "a picture of the allowed frame");
    assert.equal(Math.max(...reds), 0);
    assert.equal((await t.ok("execute", { code: "return getComputedStyle(barred).opacity" })).blocks[0].text, "1");
  });

  test("a redirect or a link to a denied site shows nothing of it, and the tab can be taken back", async (t) => {
    const denied = t.site.crossSite(t.page("<title>Private</title><h1>Private</h1><script>console.log('Private log')</script>"));
    const [start, away] = [t.page(`<a href="${denied}">Leave</a>`), t.site.route("/away", (_, response) => response.writeHead(302, { location: denied }).end())];
    await deny(t);
    const { tab_id } = (await t.ok("navigate", { url: start })).json;
    assert.doesNotMatch((await t.call("click", { selector: "a" })).text, LEAK);
    await t.until(async () => !(await listedTabs(t)).includes(tab_id), "the tab to leave the list");
    assert.doesNotMatch(await refuses(t, "snapshot", {}, NOT_ALLOWED), LEAK);
    await t.ok("navigate", { tab_id, url: start });
    assert.doesNotMatch(await refuses(t, "navigate", { tab_id, url: away }, NOT_ALLOWED), LEAK);
    await t.ok("navigate", { tab_id, url: start });
    assert.doesNotMatch((await t.ok("console")).text, LEAK);
  });

  test("a popup on a denied site is not handed over", async (t) => {
    const denied = t.site.crossSite(t.page("<title>Private</title><script>report('opened')</script>"));
    const away = t.site.route("/away", (_, response) => response.writeHead(302, { location: denied }).end());
    await deny(t);
    await t.open(`<a href="${away}" target=_blank>Open</a>`);
    const before = await listedTabs(t);
    assert.doesNotMatch((await t.ok("click", { selector: "a" })).text, LEAK);
    await t.saw("opened");
    await t.until(async () => (await listedTabs(t)).length === before.length, "the popup to stay off the list");
    assert.doesNotMatch((await t.ok("window")).text, LEAK);
  });

  if (!hasDebugger) return;

  test("a denied frame's dialog can be dismissed, but not read or accepted", async (t) => {
    const denied = t.site.crossSite(t.page(`<script>onmessage = () => report("answer", confirm("Private"))</script>`));
    await deny(t);
    await t.open(`<body onload="report('all')"><iframe src="${denied}"></iframe>`);
    await t.saw("all");
    assert.doesNotMatch((await t.call("execute", { code: "frames[0].postMessage('', '*')" })).text, LEAK);
    await t.until(async () => (await t.ok("dialog", { action: "status" })).json.pending, "the dialog");
    assert.doesNotMatch((await t.ok("dialog", { action: "status" })).text, LEAK);
    await refuses(t, "dialog", { action: "accept" }, NOT_ALLOWED);
    await t.ok("dialog", { action: "dismiss" });
    await t.saw("answer", false);
  });

  test("a ref and a frame id from before a site was denied no longer work", async (t) => {
    const denied = t.site.crossSite(t.page(`<select aria-label=Plan id=plan><option>Free<option>Paid</select>`));
    const tab_id = await t.open(`<iframe src="${denied}"></iframe>`);
    const ref = await t.until(async () => refIn(await t.see(), "Plan"), "the frame's control");
    const { frameId: frame_id } = (await t.ok("frames")).json.frames.find(({ url }) => url === denied);
    await deny(t);
    await refuses(t, "select", { ref, text: "Paid" }, NOT_ALLOWED);
    await refuses(t, "get", { ref, property: "html" }, NOT_ALLOWED);
    await refuses(t, "execute", { frame_id, code: "plan.value = 'Paid'" }, /no frame/);
    await refuses(t, "extract", { mode: "text", frame_id }, /no frame/);
    assert.equal((await t.person.ok("execute", { tab_id, frame_id, code: "return plan.value" })).blocks[0].text, "Free");
  });
};
