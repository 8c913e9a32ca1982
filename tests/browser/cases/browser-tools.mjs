import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { connect } from "../../support/client.mjs";
import { until } from "../../support/until.mjs";

const json = async (t, tool, args) => (await t.ok(tool, args)).json;
const run = async (t, code) => (await t.ok("execute", { code })).json;

/** The cookies that the site receives at a path. Other tests' sites share the host. */
async function sentCookies(t, path = "/") {
  const mark = randomUUID();
  await run(t, `await fetch("${path}?${mark}")`);
  const { cookie = "" } = t.site.requests.find(({ url }) => url.endsWith(mark)).headers;
  return cookie.split("; ").filter((pair) => pair.startsWith("bt_")).toSorted();
}

function siteState(test, browser) {
  test("cookies are set, read and removed as the server sees them", async (t) => {
    await t.open("Shop", { headers: { "set-cookie": "bt_server=1; HttpOnly; Path=/" } });
    const url = t.site.origin;
    const expires = Math.floor(Date.now() / 1000) + 3600;
    const { cookie } = await json(t, "cookies", { action: "set", url, name: "bt_a", value: "root", http_only: true, same_site: "Strict", expiration_date: expires * 1000 });
    assert.deepEqual([cookie.httpOnly, cookie.sameSite, Math.round(cookie.expirationDate)], [true, "strict", expires]);
    assert.equal((await json(t, "cookies", { action: "set", url, name: "bt_a", value: "deep", path: "/deep" })).cookie.value, "deep");
    assert.deepEqual(await sentCookies(t, "/deep"), ["bt_a=deep", "bt_a=root", "bt_server=1"]);
    assert.equal((await json(t, "cookies", { action: "get", name: "bt_server" })).cookie.value, "1");
    assert.equal((await json(t, "cookies", { action: "getAll", domain: "127.0.0.1", name: "bt_a" })).count, 2);

    const remove = async (args) => (await json(t, "cookies", { action: "remove", ...args })).removed;
    assert.equal(await remove({ name: "bt_a", domain: "127.0.0.1", path: "/deep" }), true);
    assert.deepEqual(await sentCookies(t, "/deep"), ["bt_a=root", "bt_server=1"]);
    assert.deepEqual([await remove({ name: "bt_a" }), await remove({ name: "bt_server" }), await remove({ name: "bt_a" })], [true, true, false]);
    assert.deepEqual(await sentCookies(t), []);
    assert.match(await t.fails("cookies", { action: "set", url, name: "bt_b", value: "1", domain: "other.example" }), /must cover/);
    assert.match(await t.fails("cookies", { action: "set", url, name: "bt_b", value: "1", expiration_date: 3600 }), /in the past/);
    assert.match(await t.fails("cookies", { action: "getAll", url: t.stack.gateway }), /own relay/);
  });

  test("storage reads and changes what the page keeps", async (t) => {
    await t.open(`<script>localStorage.setItem("__proto__", "odd"); localStorage.long = "x".repeat(5000)</script>`);
    for (const type of ["local", "session"]) {
      await t.ok("storage", { action: "set", type, key: "length", value: `"${type}" 東京` });
      assert.deepEqual(await run(t, `return [${type}Storage.getItem("length")]`), [`"${type}" 東京`]);
    }
    const { items, count } = await json(t, "storage", { action: "get" });
    assert.deepEqual([count, Object.keys(items), items.long.length], [3, ["__proto__", "length", "long"], 1001]);
    assert.deepEqual(await json(t, "storage", { action: "get", key: "none" }), { exists: false, key: "none", value: null });
    assert.equal((await json(t, "storage", { action: "get", key: "long" })).value.length, 5000);
    assert.deepEqual(await json(t, "storage", { action: "remove", key: "long" }), { removed: true, key: "long" });
    assert.match(await t.fails("storage", { action: "clear", key: "length" }), /nothing was erased/);
    assert.deepEqual(await json(t, "storage", { action: "clear" }), { cleared: true, count: 2 });
    assert.deepEqual(await run(t, "return [localStorage.length, sessionStorage.length]"), [0, 1]);
    await t.ok("storage", { action: "clear", type: "session" });
  });

  test("site_data erases only what is flagged, and only of that site", async (t) => {
    t.site.route("/worker.js", (_, response) => response.writeHead(200, { "content-type": "text/javascript" }).end(""));
    t.site.route("/cached", (_, response) => response.writeHead(200, { "cache-control": "max-age=3600" }).end("cached"));
    const neighbour = (await json(t, "navigate", { url: t.site.crossSite(t.page(`<script>document.cookie = "bt_near=1"; localStorage.near = 1</script>`)) })).tab_id;
    await t.open("Site", { headers: { "set-cookie": "bt_site=1; HttpOnly; Path=/" } });
    await run(t, `localStorage.kept = 1; await caches.open("shelf"); await (await fetch("/cached")).text();
      await navigator.serviceWorker.register("/worker.js"); await navigator.serviceWorker.ready;
      await new Promise((done) => (indexedDB.open("base").onsuccess = ({ target }) => done(target.result.close())));`);
    const census = `return [localStorage, await caches.keys(), await indexedDB.databases(), await navigator.serviceWorker.getRegistrations()].map(({ length }) => length)`;
    const holds = (wanted) => until(async () => (await run(t, census)).join("") === wanted, `the page to hold ${wanted}`);

    assert.deepEqual(await json(t, "site_data", {}), { origin: t.site.origin, cleared: ["cookies"] });
    assert.deepEqual(await sentCookies(t), []);
    await holds("1111");
    await t.ok("site_data", { local_storage: true, indexed_db: true });
    await holds("0101");
    await t.ok("site_data", { origin: t.site.origin, cache: true, service_workers: true });
    await holds("0000");
    if (browser === "chromium") {
      await run(t, `await (await fetch("/cached")).text()`);
      assert.ok(t.site.requests.filter(({ path }) => path === "/cached").length > 1);
    }
    assert.match(await t.fails("site_data", { cookies: false }), /nothing to clear/);
    assert.match(await t.fails("site_data", { origin: t.stack.local }), /own relay/);
    const near = await json(t, "execute", { tab_id: neighbour, code: `return [document.cookie.includes("bt_near"), localStorage.near]` });
    assert.deepEqual(near, [true, "1"]);
    await t.ok("site_data", { tab_id: neighbour, cookies: true, local_storage: true });
  });

  test("store keeps notes and scripts by origin, for any agent", async (t) => {
    const tab_id = await t.open("Home");
    await t.ok("store", { action: "set", key: "greet", value: `report("greeted", __args.name); return 7`, description: "Says hello" });
    await Promise.all(["__proto__", "b", "c"].map((key) => t.ok("store", { action: "set", key, value: `note ${key}` })));
    const other = await connect(t.stack.local);
    assert.equal((await json(other, "execute", { tab_id, script_id: "greet", script_args: { name: "Zoë" } })), 7);
    await other.close();
    await t.saw("greeted", "Zoë");
    const { items } = await json(t, "store", { action: "list" });
    assert.deepEqual(items.map(({ key, type }) => `${key} ${type}`), ["__proto__ data", "b data", "c data", "greet script"]);
    assert.deepEqual(await json(t, "store", { action: "get", key: "__proto__" }), { key: "__proto__", value: "note __proto__", found: true, tabId: tab_id });

    await t.ok("navigate", { url: t.site.crossSite(t.page("Away")) });
    assert.match(await t.fails("execute", { script_id: "greet" }), /No script "greet"/);
    await t.ok("navigate", { url: "about:blank" });
    assert.match(await t.fails("store", { action: "list" }), /no http or https origin/);
    assert.equal((await json(t, "store", { tab_id, action: "delete", key: "b" })).deleted, true);
    assert.equal((await json(t, "store", { action: "get", key: "b" })).found, false);
    assert.equal((await json(t, "store", { action: "clear" })).count, 3);
    assert.equal((await json(t, "store", { action: "list" })).count, 0);
  });
}

function browserState(test) {
  test("a window opens on its page and closes", async (t) => {
    const url = t.page(`<title>Annex</title><script>report("loaded")</script>`);
    const { windowId, tabId, url: shown } = await json(t, "window", { action: "create", url });
    assert.equal(shown, url);
    await t.saw("loaded");
    const windows = async () => (await json(t, "window")).windows;
    assert.deepEqual((await windows()).find(({ id }) => id === windowId).tabs.map(({ id }) => id), [tabId]);
    assert.deepEqual(await json(t, "window", { action: "close", window_id: windowId }), { closed: windowId });
    assert.ok(!(await json(t, "tabs")).tabs.some(({ id }) => id === tabId));
    const [last, ...others] = (await windows()).filter(({ type }) => type === "normal");
    assert.deepEqual(others, []);
    assert.match(await t.fails("window", { action: "close", window_id: last.id }), /last window/);
    assert.match(await t.fails("window", { action: "create", url: t.stack.local }), /own relay/);
  });

  test("session lists a closed tab and restores it", async (t) => {
    const url = t.page("<title>Closed</title><h1>Back again</h1>");
    await t.ok("navigate", { url });
    await t.ok("close");
    await until(async () => (await json(t, "session", { max_results: 1 })).sessions[0].tab.url === url, "the tab to be the latest closed");
    const { restored } = await json(t, "session", { action: "restore" });
    assert.equal(restored.tab.url, url);
    await until(async () => /Back again/.test(await t.see({ tab_id: restored.tab.id })), "the restored page");
  });

  test("groups gather tabs and let them go", async (t) => {
    const tabs = [await t.open("One"), await t.open("Two")];
    const { group_id, ...made } = await json(t, "groups", { action: "create", tab_ids: [tabs[0]], title: "Work", color: "blue" });
    assert.deepEqual(made, { title: "Work", color: "blue" });
    const members = async () => (await json(t, "groups", { action: "list_tabs", group_id })).tabs.map(({ id }) => id).toSorted((a, b) => a - b);
    const listed = async () => (await json(t, "groups")).groups.find(({ id }) => id === group_id);
    assert.match(await t.fails("groups", { action: "add", group_id, tab_ids: [tabs[1], 999_999] }), /no tab 999999/);
    assert.deepEqual(await members(), [tabs[0]]);
    await t.ok("groups", { action: "add", group_id, tab_ids: [tabs[1]] });
    assert.deepEqual(await members(), tabs);
    await t.ok("groups", { action: "update", group_id, title: "Done", color: "gray", collapsed: true });
    const { title, color, collapsed } = await listed();
    assert.deepEqual([title, color, collapsed], ["Done", "grey", true]);
    await t.ok("groups", { action: "remove", tab_ids: [tabs[0]] });
    assert.deepEqual(await members(), [tabs[1]]);
    assert.deepEqual(await json(t, "groups", { action: "remove", group_id }), { removed: [tabs[1]] });
    await until(async () => !(await listed()), "the empty group to go");
  });

  test("history finds visits and erases one page or all", async (t) => {
    const query = `word${randomUUID().slice(0, 8)}`;
    const urls = [1, 2].map(() => `${t.page(`<title>${query}</title>`)}?${query}`);
    const finds = (wanted) => until(async () => `${(await json(t, "history", { action: "search", query })).history.map(({ url }) => url).toSorted()}` === `${wanted}`, `history to hold [${wanted}]`);
    for (const url of urls) await t.ok("navigate", { url });
    await finds(urls);
    const { visits } = await json(t, "history", { action: "visits", url: urls[0] });
    assert.ok(visits.length === 1 && visits[0].visit_time > 1e12 && visits[0].transition);
    assert.match(await t.fails("history", { action: "clear", query }), /nothing was erased/);
    await t.ok("history", { action: "clear", url: urls[0] });
    await finds([urls[1]]);
    assert.deepEqual(await json(t, "history", { action: "clear" }), { cleared: true });
    await finds([]);
  });

  test("bookmarks are created in folders and found again", async (t) => {
    const title = `mark${randomUUID().slice(0, 8)}`;
    const folder = (await json(t, "bookmarks", { action: "create", title: "Folder" })).bookmark;
    const { bookmark } = await json(t, "bookmarks", { action: "create", parent_id: folder.id, title, url: t.site.origin });
    assert.deepEqual(bookmark, { id: bookmark.id, title, url: `${t.site.origin}/`, folder: false });
    assert.deepEqual((await json(t, "bookmarks", { action: "search", query: title })).bookmarks, [bookmark]);
    assert.deepEqual((await json(t, "bookmarks", { parent_id: folder.id })).bookmarks[1], { ...bookmark, parent_id: folder.id, depth: 1 });
    assert.ok((await json(t, "bookmarks")).bookmarks.some(({ id, folder: isFolder }) => id === folder.id && isFolder));
    assert.match(await t.fails("bookmarks", { action: "create", title, url: "javascript:alert(1)" }), /Only http/);
    assert.match(await t.fails("bookmarks", { action: "create", title, parent_id: bookmark.id }), /no bookmark folder/);
  });

  test("notify takes what the contract allows", async (t) => {
    assert.match((await json(t, "notify", { message: "Done", priority: -2 })).notification_id, /^notify-/);
    assert.match(await t.fails("notify", {}), /`title` or a `message`/);
    assert.match(await t.fails("notify", { title: "Look", url: t.stack.gateway }), /own relay/);
  });
}

function permissions(test) {
  test("perms changes what a page may do, one origin at a time", async (t) => {
    const names = ["geolocation", "camera", "microphone", "notifications", "clipboard-read"];
    const url = t.page("Asks");
    const here = (await json(t, "navigate", { url })).tab_id;
    const there = (await json(t, "navigate", { url: t.site.crossSite(url) })).tab_id;
    const code = `return Promise.all(${JSON.stringify(names)}.map(async (name) => (await navigator.permissions.query({ name })).state))`;
    const sees = (tab_id, state) => until(async () => (await json(t, "execute", { tab_id, code })).every((seen) => seen === state), `every permission to be ${state}`);
    const all = [...names, "popups", "automatic-downloads"];
    assert.match(await t.fails("perms", { action: "grant", permissions: ["camera", "midi"] }), /cannot set "midi".*geolocation/);
    await sees(there, "prompt");
    await t.ok("perms", { action: "deny", permissions: all });
    assert.deepEqual(await json(t, "perms", { action: "grant", permissions: all, origin: url }), { granted: all, origin: t.site.origin });
    await sees(here, "granted");
    await t.ok("perms", { action: "reset", permissions: all, tab_id: here });
    await sees(here, "prompt");
    await sees(there, "denied");
    await t.ok("perms", { action: "reset", permissions: all, tab_id: there });
    await sees(there, "prompt");
    assert.match(await t.fails("perms", { action: "grant", permissions: names, origin: t.stack.local }), /own relay/);
    assert.match(await t.fails("perms", { action: "grant", permissions: names, origin: "https://*.example" }), /one site/);
  });
}

export default (test, { browser }) => {
  siteState(test, browser);
  if (browser === "scripting") return;
  browserState(test);
  if (browser === "chromium") permissions(test);
};
