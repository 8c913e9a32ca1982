import assert from "node:assert/strict";
import { connect } from "../../support/client.mjs";
import { filmOf, screenshot } from "../../support/media.mjs";
import { until } from "../../support/until.mjs";

const CUES = Buffer.from("1c53bb6b", "hex");
const CLUSTER = Buffer.from("1f43b675", "hex");

const coloured = (colour) => `<body style="background: ${colour}">`;
const status = async (agent) => (await agent.ok("record")).json;
/** A new page is white until it is drawn. */
const withoutWhite = (colours) => [...new Set(colours)].filter((colour) => colour !== "white");

export default (test, { hasDebugger }) => {
  if (!hasDebugger) return test("record says which API it lacks", async (t) => assert.match(await t.fails("record", { action: "start" }), /`debugger`/));

  test("a still tab gives a seekable film of the right length, for its owner alone", async (t) => {
    const tab_id = await t.open(coloured("#f00"));
    // The recorded tab is in the background.
    await t.open(coloured("#00f"));
    assert.deepEqual(await status(t), { recording: false });
    const { json: started } = await t.ok("record", { action: "start", tab_id, filename: "../Démo: one" });
    assert.deepEqual([started.recording, started.mode, started.tab_id], [true, "tab", tab_id]);
    assert.match(await t.fails("record", { action: "start" }), /already/);
    assert.match(await t.fails("record", { action: "tab" }), /session_start/);
    const other = await connect(t.stack.local, { name: "other" });
    assert.deepEqual(await status(other), { recording: false });
    for (const action of ["stop", "session_stop", "tab"]) assert.match(await other.fails("record", { action, tab_id }), /no recording/);
    await other.close();
    (await screenshot(t)).expect(100, 100, "red");
    await until(async () => (await status(t)).elapsed_ms > 1500, "the recording to run");

    const { json: saved } = await t.ok("record", { action: "stop" });
    assert.deepEqual([saved.filename, saved.saved_to], ["Démo_ one.webm", ["device", "server"]]);
    const film = await filmOf(t.stack, saved);
    const stored = await fetch(new URL(`/files/${saved.file_id}`, t.stack.local));
    assert.ok(film.bytes.equals(Buffer.from(await stored.arrayBuffer())), "the store holds the same file");
    assert.equal(saved.size_bytes, film.bytes.length);
    assert.ok(Math.abs(film.seconds - saved.elapsed_ms / 1000) < 0.3, `${film.seconds} s for ${saved.elapsed_ms} ms`);
    assert.ok(film.bytes.lastIndexOf(CUES) > film.bytes.indexOf(CLUSTER), "the file has cues");
    assert.deepEqual(await film.colours(), ["red"]);
    assert.equal(await film.loudSeconds(), 0);
    assert.deepEqual(await status(t), { recording: false });
  });

  test("a session follows navigations and tabs, outlives a closed one, and holds overlays and speech", async (t) => {
    const first = await t.open(coloured("#f00"));
    await t.ok("record", { action: "session_start" });
    await t.ok("navigate", { tab_id: first, url: t.site.crossSite(t.page(coloured("#0f0"))) });
    const second = await t.open(coloured("#ff0"));
    assert.equal((await t.ok("record", { action: "tab", tab_id: second })).json.switched, true);
    await t.ok("close", { tab_id: second });
    await until(async () => (await status(t)).current_tab_id === null, "the tab to be missed");
    await t.ok("record", { action: "tab", tab_id: await t.open(coloured("#00f")) });
    assert.equal((await t.ok("paint", { shape: "rect", x: 20, y: 20, w: 100, h: 100, color: "red", fill: true })).json.drawn, true);
    assert.equal((await t.ok("paint")).json.presentation, true);
    assert.equal((await t.ok("speak", { text: "The last tab is blue.", lang: "xx-YY" })).json.recorded, true);

    const { json: saved } = await t.ok("record", { action: "session_stop" });
    assert.match(saved.filename, /^session-\d+\.webm$/);
    const film = await filmOf(t.stack, saved);
    assert.deepEqual(withoutWhite(await film.colours()), ["red", "green", "yellow", "blue"]);
    (await film.lastFrame()).expect(70, 70, "red");
    assert.ok((await film.loudSeconds()) >= 0.7, "the speech is in the sound");
    assert.equal((await t.ok("paint")).json.presentation, false);
  });

  test("a page's own changes are filmed, and closing its tab ends the film without losing it", { via: "gateway" }, async (t) => {
    const tab_id = await t.open(coloured("#00f"));
    await t.ok("record", { action: "start" });
    let turn = 0;
    await until(async () => {
      await t.ok("execute", { code: `document.body.style.background = "${turn++ % 2 ? "#f00" : "#0f0"}"` });
      return (await status(t)).frames > 6;
    }, "frames of the changes");
    await t.ok("close", { tab_id });
    await until(async () => !(await status(t)).recording, "the recording to end");
    const { json, text } = await t.ok("record", { action: "stop", filename: "closed.webm" });
    assert.match(text, /its tab was closed/);
    const colours = await (await filmOf(t.stack, json)).colours();
    assert.ok(colours[0] === "blue" && colours.length > 1, colours.join());
  });

  test("a film leaves out the relay's page", async (t) => {
    await t.open(coloured("#0f0"));
    await t.ok("record", { action: "start" });
    await t.call("execute", { code: `location = "${new URL("/", t.stack.local)}"` });
    await until(async () => (await t.call("snapshot")).isError, "the tab to be off limits");
    const film = await filmOf(t.stack, (await t.ok("record", { action: "stop" })).json);
    (await film.lastFrame()).expect(100, 100, "green");
  });

  test("a tab's own sound needs the person's click", async (t) => {
    await t.open("Page");
    assert.match(await t.fails("record", { action: "start", include_audio: true }), /toolbar button/);
    assert.deepEqual(await status(t), { recording: false });
  });
};
