import assert from "node:assert/strict";
import { attachment } from "../../support/files.mjs";
import { filmOf } from "../../support/media.mjs";
import { refIn } from "../../support/scene.mjs";
import { listedTabs, openAs, refuses } from "./support.mjs";

const PRIVATE = `<title>Private</title><button id=pay onclick="this.textContent = 'Paid'">Pay</button>`;
const NOT_ALLOWED = /policy does not allow/;
const OUTSIDE = /outside what the owner's policy/;

export default (test) => {
  test("a tab outside the allowed sites is neither listed, read nor changed", async (t) => {
    const url = t.site.crossSite(t.page(PRIVATE));
    const [tab_id, inside] = [await openAs(t.person, url), await openAs(t.person, t.page("Public"))];
    const { group_id } = (await t.person.ok("groups", { action: "create", tab_ids: [tab_id], title: "Private" })).json;
    const ref = refIn((await t.ok("snapshot", { tab_id })).text, "Pay");
    await t.limit({ preset: "open", allow: [t.site.origin] });

    assert.deepEqual(await listedTabs(t), [inside]);
    assert.ok(!(await t.ok("extension")).json.debugger_attached_tabs.includes(tab_id));
    for (const tool of ["window", "groups"]) assert.doesNotMatch((await t.ok(tool)).text, /Private|localhost/);
    await refuses(t, "groups", { action: "list_tabs", group_id }, /no group/);
    await refuses(t, "groups", { action: "create", tab_ids: [tab_id] }, OUTSIDE);
    await refuses(t, "click", { ref }, OUTSIDE);
    await refuses(t, "snapshot", {}, OUTSIDE);
    const calls = {
      find: { text: "Pay" }, extract: { mode: "text" }, screenshot: {}, pdf: {}, get: { property: "url" }, wait: { url: "localhost" }, console: {}, network: {},
      storage: { action: "get" }, store: { action: "list" }, cookies: { action: "getAll" }, execute: { code: "pay.click()" },
      reload: {}, close: {}, navigate: { url: "about:blank" }, tabs: { action: "activate" },
    };
    for (const [tool, args] of Object.entries(calls)) assert.doesNotMatch(await refuses(t, tool, { ...args, tab_id }, OUTSIDE), /Private|localhost/);
    const { entries } = await t.owner.ask("activity", { type: "list", filter: `extract ${new URL(url).origin}`, limit: 2 });
    assert.deepEqual(entries.map(({ outcome }) => outcome), ["refused", "refused"]);
    assert.equal((await t.person.ok("execute", { tab_id, code: "return pay.textContent" })).blocks[0].text, "Pay");
  });

  test("every tool that takes or lists an address keeps to the sites", async (t) => {
    const url = t.site.crossSite(t.page(PRIVATE, { headers: { "set-cookie": "private=1; Max-Age=300" } }));
    await openAs(t.person, url);
    await t.person.ok("bookmarks", { action: "create", title: "Private", url });
    await t.person.ok("close");
    const listings = [["history", { action: "search", query: "" }], ["bookmarks", {}], ["session", {}]];
    for (const listing of listings) await t.until(async () => (await t.ok(...listing)).text.includes(url), `${listing[0]} to hold the page`);
    await t.limit({ preset: "open", deny: ["LOCALHOST."] });

    for (const listing of listings) assert.doesNotMatch((await t.ok(...listing)).text, /localhost/);
    for (const [tool, args] of [
      ["navigate", { url }],
      ["window", { action: "create", url }],
      ["history", { action: "visits", url }],
      ["history", { action: "clear", url }],
      ["bookmarks", { action: "create", url }],
      ["notify", { title: "Look", url }],
      ["cookies", { action: "getAll", url }],
      ["cookies", { action: "getAll", domain: "localhost" }],
      ["cookies", { action: "remove", name: "private", url }],
      ["site_data", { origin: url }],
      ["perms", { action: "grant", permissions: ["camera"], origin: url }],
    ]) {
      await refuses(t, tool, args, NOT_ALLOWED);
    }
    await refuses(t, "history", { action: "clear" }, /reach beyond/);
    await refuses(t, "record", { action: "screen" }, /reach beyond/);
    assert.equal(t.site.requests.filter(({ path }) => url.endsWith(path)).length, 1);
    assert.equal((await t.person.ok("cookies", { action: "get", name: "private", url })).json.cookie.value, "1");
    assert.equal((await t.person.ok("history", { action: "visits", url })).json.visits.length, 1);
  });

  test("a denied site's traffic and downloads are neither shown nor altered", async (t) => {
    const real = (_, response) => response.writeHead(200, { "access-control-allow-origin": "*" }).end("real");
    const [open, denied] = [t.site.route("/data", real), t.site.crossSite(`${t.site.origin}/data`)];
    const file = t.site.crossSite(t.site.route("/file", (_, response) => response.writeHead(200, attachment("private.txt")).end("Private")));
    await t.limit({ preset: "open", deny: ["localhost"] });
    await t.open(`<a href="${file}">Statement</a>`);
    await t.ok("intercept", { action: "mock", patterns: ["/data"], body: "made up" });
    const code = `return Promise.all(${JSON.stringify([open, denied])}.map(async (url) => (await fetch(url)).text()))`;
    assert.deepEqual((await t.ok("execute", { code })).json, ["made up", "real"]);
    await t.ok("intercept", { action: "stop" });
    await t.until(async () => (await t.person.ok("network", { tab_id: (await t.ok("status")).json.tab_id })).text.includes(denied), "the capture");
    for (const tool of ["network", "har", "resources"]) assert.doesNotMatch((await t.ok(tool)).text, /localhost/);
    await refuses(t, "resources", { action: "read", url: denied }, /has not loaded/);

    assert.doesNotMatch((await t.on("click", "Statement")).text, /private\.txt/);
    assert.match(await t.fails("download", { action: "wait" }), NOT_ALLOWED);
    await refuses(t, "download", { action: "latest" }, NOT_ALLOWED);
    assert.deepEqual((await t.ok("download", { action: "list" })).json.downloads, []);
  });

  test("a denied page's download is withheld, though another host serves it with no referrer", async (t) => {
    const file = t.site.route("/file", (_, response) => response.writeHead(200, attachment("private.txt")).end("Private"));
    const denied = t.site.crossSite(t.page(`<a id=save href="${file}" rel=noreferrer></a>
      <script>const ask = () => fetch("/go").then(({ ok }) => (ok ? save.click() : setTimeout(ask, 50))); ask()</script>`));
    await t.limit({ preset: "open", deny: ["localhost"] });
    const tab_id = await t.open(`<a href="${denied}">Leave</a>`);
    await t.call("click", { selector: "a" });
    await t.until(async () => !(await listedTabs(t)).includes(tab_id), "the tab to leave the list");
    t.site.route("/go", (_, response) => response.end());

    assert.match(await t.fails("download", { action: "wait" }), NOT_ALLOWED);
    await refuses(t, "download", { action: "latest" }, NOT_ALLOWED);
    assert.deepEqual((await t.ok("download", { action: "list" })).json.downloads, []);
    assert.doesNotMatch((await t.ok("navigate", { tab_id, url: t.page("Public") })).text, /private/i);
  });

  test("a film leaves out a denied site", async (t) => {
    await t.limit({ preset: "open", deny: ["localhost"] });
    await t.open(`<body style="background: #0f0">`);
    await t.ok("record", { action: "start" });
    await t.call("execute", { code: `location = "${t.site.crossSite(t.page(`<body style="background: #f00" onload="report('shown')">`))}"` });
    await t.saw("shown");
    const film = await filmOf(t.stack, (await t.ok("record", { action: "stop" })).json);
    assert.deepEqual([...new Set(await film.colours())].filter((colour) => ["green", "red"].includes(colour)), ["green"]);
  });

  test("only shared tabs, and the agent's own, are listed and used", async (t) => {
    const [shared, tab_id] = [await openAs(t.person, t.page("Shared page")), await openAs(t.person, t.page(PRIVATE))];
    await t.limit({ shared_tabs_only: true }, { shared: [shared] });
    assert.deepEqual(await listedTabs(t), [shared]);
    assert.match(await t.see({ tab_id: shared }), /Shared page/);
    await refuses(t, "snapshot", { tab_id }, OUTSIDE);
    await refuses(t, "close", { tab_id }, OUTSIDE);
    await refuses(t, "history", { action: "search", query: "" }, /reach beyond/);
    const own = await t.open("Own");
    assert.deepEqual((await listedTabs(t)).toSorted(), [shared, own].toSorted());

    await t.limit({ shared_tabs_only: true });
    await refuses(t, "snapshot", { tab_id: shared }, OUTSIDE);
    assert.ok((await listedTabs(t.person)).includes(tab_id));
  });
};
