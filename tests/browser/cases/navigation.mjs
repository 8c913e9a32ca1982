import assert from "node:assert/strict";
import { connect } from "../../support/client.mjs";

export default (test, { browser }) => {
  test("navigate, back, forward and reload move through a tab's history", async (t) => {
    const [one, two] = ["One", "Two"].map((title) => t.page(`<title>${title}</title><h1>${title}</h1>`, { headers: { "cache-control": "no-store" } }));
    t.site.route("/moved", (_, response) => response.writeHead(302, { location: two }).end());
    const { tab_id, ...opened } = (await t.ok("navigate", { url: one })).json;
    assert.deepEqual(opened, { url: one, title: "One" });
    if (browser !== "scripting") assert.match(await t.fails("back"), /no page to go back to/);
    assert.deepEqual((await t.ok("navigate", { tab_id, url: `${t.site.origin}/moved` })).json, { tab_id, url: two, title: "Two" });
    assert.deepEqual((await t.ok("back")).json, { navigated: "back", tab_id, url: one, title: "One" });
    assert.match(await t.see(), /# One/);
    assert.equal((await t.ok("forward")).json.url, two);
    assert.match(await t.fails("forward"), /no page to go forward to/);
    const loads = () => t.site.requests.filter(({ path }) => two.endsWith(path)).length;
    const before = loads();
    assert.equal((await t.ok("reload")).json.reloaded, true);
    assert.equal(loads(), before + 1);
    assert.equal((await t.ok("navigate", { tab_id, url: `${two}#part` })).json.url, `${two}#part`);
    assert.equal((await t.ok("back")).json.url, two);
  });

  test("a failed navigation is an error, an error status is told, and the tab goes on working", async (t) => {
    const broken = t.site.route("/broken", (request) => request.socket.destroy());
    const tab_id = await t.open(`<a href=/broken>Broken link</a>`);
    assert.match(await t.fails("click", { selector: "a" }), /did not load.*(ERR_|NS_ERROR)/);
    assert.match(await t.fails("navigate", { tab_id, url: `${broken}?again` }), /failed: .*(ERR_|NS_ERROR)/);
    assert.match((await t.ok("navigate", { tab_id, url: t.page("<h1>Gone for good</h1>", { status: 404 }) })).text, /HTTP status 404/);
    assert.match(await t.see(), /Gone for good/);
  });

  test("a page that never finishes loading is usable", async (t) => {
    t.site.route("/never", () => {});
    const { text } = await t.ok("navigate", { url: t.page(`<button onclick="report('clicked')">Ready</button><img src=/never>`) });
    assert.match(text, /still loading/);
    await t.on("click", "Ready");
    await t.saw("clicked");
  });

  test("only the web can be opened, and never a relay, even by a redirect or in a frame", async (t) => {
    for (const url of ["file:///etc/hostname", "javascript:alert(1)", "chrome://settings", "data:text/html,hi"]) {
      assert.match(await t.fails("navigate", { url }), /Only http, https and about:blank/);
    }
    const [local, gateway] = [t.stack.local, t.stack.gateway].map((url) => new URL(url).origin);
    for (const url of [local, gateway, local.replace("127.0.0.1", "localhost")]) assert.match(await t.fails("navigate", { url }), /own relay/);
    const tab_id = await t.open(`<p>Host page</p><iframe src="${local}/health"></iframe>`);
    assert.doesNotMatch(await t.see(), /extensionConnected/);
    const redirect = t.site.route("/away", (_, response) => response.writeHead(302, { location: `${local}/` }).end());
    assert.match(await t.fails("navigate", { tab_id, url: redirect }), /own relay/);
    for (const tool of ["snapshot", "screenshot"]) assert.match(await t.fails(tool), /own relay/);
    assert.equal((await t.ok("navigate", { tab_id, url: "about:blank" })).json.url, "about:blank");
    assert.match(await t.see(), /^page: about:blank - 0 elements/);
  });

  test("a click says when it opened a tab, and close_mine closes only the caller's own", async (t) => {
    const other = await connect(t.stack.local);
    const theirs = (await other.ok("navigate", { url: t.page("<h1>Theirs</h1>") })).json.tab_id;
    const receipt = t.page("<h1>Receipt</h1>");
    const mine = await t.open(`<h1>Mine</h1><a href="${receipt}" target=_blank>Open it</a>`);
    const { text } = await t.on("click", "Open it");
    assert.ok(text.includes(receipt), text);
    const opened = Number(text.match(/tab_id=(\d+)/)[1]);
    assert.match(await t.see(), /# Mine/);
    assert.match((await other.ok("snapshot")).text, /# Theirs/);
    assert.equal((await t.ok("tabs", { action: "activate", tab_id: mine })).json.activated, mine);
    const list = async () => (await t.ok("tabs")).json.tabs;
    assert.deepEqual((await list()).filter((tab) => tab.mine).map(({ id, active }) => [id, active]).toSorted(([a], [b]) => a - b), [[mine, true], [opened, false]]);
    assert.deepEqual((await t.ok("tabs", { action: "close_mine" })).json, { closed: [mine, opened] });
    assert.deepEqual((await list()).filter(({ id }) => [mine, opened, theirs].includes(id)).map(({ id }) => id), [theirs]);
    assert.deepEqual((await t.ok("tabs", { action: "close", tab_id: theirs })).json, { closed: theirs });
    assert.match(await other.fails("press", { key: "Enter" }), new RegExp(`Your tab ${theirs} has been closed`));
    assert.match(await t.fails("close", { tab_id: theirs }), /There is no tab/);
    await other.close();
  });
};
