import assert from "node:assert/strict";
import { connect } from "../../support/client.mjs";
import { answered, asks, listedTabs, openAs, refuses } from "./support.mjs";

const TOKEN = "a-session-token-0123456789";
const BUTTON = `<title>Shop</title><button id=buy onclick="this.textContent = 'Bought'">Buy</button>`;
const label = async (t, tab_id) => (await t.person.ok("execute", { tab_id, code: "return buy.textContent" })).blocks[0].text;

export default (test) => {
  test("standard does page work, and asks before showing cookie values", async (t) => {
    const tab_id = await t.open(BUTTON, { headers: { "set-cookie": `policy=${TOKEN}; Max-Age=300` } });
    await t.ok("click", { selector: "#buy" });
    await t.ok("store", { action: "set", key: "jar", value: "return document.cookie" });
    await asks(t, "cookies", { action: "list" });
    for (const args of [{ code: "return document.cookie" }, { script_id: "jar" }]) {
      assert.match((await answered(t, "deny", "execute", args)).text, /did not approve/);
    }
    await t.ok("reload");
    await t.until(async () => (await t.ok("har")).text.includes("policy"), "the cookie to be captured");
    await t.ok("execute", { code: "return document.querySelector('.cookie button')" });
    const unasked = [await t.ok("execute", { code: "const { cookie } = document; return cookie" }), await t.ok("har")];
    for (const { text } of unasked) assert.ok(text.includes("policy") && !text.includes(TOKEN), text);

    const once = await answered(t, "once", "execute", { code: "return document.cookie" });
    assert.ok(once.text.includes(TOKEN), once.text);
    assert.equal(once.request.site, t.site.origin);
    assert.equal((await t.person.ok("cookies", { action: "get", name: "policy", tab_id })).json.cookie.value, TOKEN);
  });

  test("standard asks before erasing history or site data", async (t) => {
    const url = t.page("<script>localStorage.kept = 'yes'; document.cookie = 'kept=yes'</script>");
    const tab_id = await openAs(t, url);
    const visits = async () => (await t.person.ok("history", { action: "visits", url })).json.visits.length;
    await t.until(visits, "the visit to be recorded");
    await asks(t, "history", { action: "clear" });
    await asks(t, "site_data", { local_storage: true, cookies: true });
    await asks(t, "storage", { action: "clear" });
    assert.ok(await visits());
    const kept = () => t.person.ok("execute", { tab_id, code: "return [localStorage.kept ?? null, document.cookie.includes('kept=yes')]" });
    assert.deepEqual((await kept()).json, ["yes", true]);
    assert.equal((await answered(t, "once", "storage", { action: "clear" })).isError, false);
    assert.deepEqual((await kept()).json, [null, true]);
  });

  test("ask asks before each change, and always covers one kind of call on one site for one link", async (t) => {
    const [tab_id, elsewhere] = [await t.open(BUTTON), await openAs(t, t.site.crossSite(t.page(BUTTON)))];
    await t.limit({ preset: "ask" });
    await t.ok("snapshot", { tab_id });
    await asks(t, "click", { tab_id, selector: "#buy" });
    assert.equal(await label(t, tab_id), "Buy");

    await answered(t, "always", "press", { tab_id, key: "a" });
    await t.ok("click", { tab_id, selector: "#buy" });
    assert.equal(await label(t, tab_id), "Bought");
    assert.ok((await answered(t, "deny", "click", { tab_id: elsewhere, selector: "#buy" })).isError);
    assert.ok((await answered(t, "deny", "execute", { tab_id, code: "return 1" })).isError);
    await t.limit({ preset: "ask" }, { subject: "gateway" });
    assert.ok((await answered(t, "deny", "press", { tab_id, key: "a" }, t.person)).isError);

    const { always } = await t.policy({ type: "state" });
    assert.deepEqual(always, [{ subject: "local", site: t.site.origin, concern: "changes" }]);
    await t.policy({ type: "forget-answer", answer: always[0] });
    assert.ok((await answered(t, "deny", "press", { tab_id, key: "a" })).isError);
  });

  test("always for a site does not cover replacing the owner's page of another", async (t) => {
    const [tab_id, own, url] = [await openAs(t.person, t.site.crossSite(t.page(BUTTON))), await t.open("Own"), t.page("Next")];
    await t.limit({ preset: "ask" });
    await answered(t, "always", "navigate", { url });
    await t.ok("navigate", { tab_id: own, url });
    await asks(t, "navigate", { tab_id, url });
    assert.equal(await label(t, tab_id), "Buy");
  });

  test("read-only, as a preset or as a grant's limit, reads and changes nothing", async (t) => {
    const tab_id = await openAs(t.person, t.page(BUTTON));
    await t.limit({ preset: "read-only" });
    const reader = await t.grant({ readOnly: true });
    await t.limit({ preset: "open" }, { subject: `grant:${reader.id}` });
    for (const [agent, why] of [[t, /read-only/], [reader, /may only read/]]) {
      assert.match((await agent.ok("batch", { steps: [{ tool: "tabs" }, { tool: "snapshot", args: { tab_id } }] })).text, /button "Buy"/);
      await refuses(agent, "click", { tab_id, selector: "#buy" }, why);
      await refuses(agent, "execute", { tab_id, code: "buy.click()" }, why);
      await refuses(agent, "tabs", { action: " Close ", tab_id }, why);
      await refuses(agent, "navigate", { tab_id, url: "about:blank" }, why);
      await refuses(agent, "cookies", { action: "getAll", tab_id }, why);
      await refuses(agent, "auth", { action: "status", tab_id }, why);
    }
    assert.equal(await label(t, tab_id), "Buy");
  });

  test("a grant limited to core cannot reach the rest through batch, and a client that chose core can", async (t) => {
    const steps = [{ tool: "navigate", args: { url: t.page(BUTTON) } }, { tool: "get", args: { property: "title" } }];
    const limited = await t.grant({ toolset: "core" });
    assert.match(await limited.fails("batch", { steps }), /Step 2: .*limited to the core toolset.*No step was run/);
    assert.deepEqual(t.site.requests, []);
    assert.doesNotMatch((await limited.ok("help")).text, /^cookies:/m);

    const chooser = await connect(`${t.stack.gateway}?tools=core`, { token: t.stack.token });
    const closing = { tool: "tabs", args: { action: "close_mine" } };
    assert.match((await chooser.ok("batch", { steps: [...steps, closing] }).finally(chooser.close)).text, /"title":"Shop"/);
  });

  test("a grant follows the gateway's policy until it has its own, and never escapes its denied sites", async (t) => {
    const [first, second, url] = [await t.grant({}), await t.grant({}), t.page(BUTTON)];
    await t.limit({ preset: "read-only", deny: ["localhost"] }, { subject: "gateway" });
    await t.limit({}, { subject: `grant:${first.id}` });
    await openAs(first, url);
    await refuses(first, "navigate", { url: t.site.crossSite(url) }, /does not allow/);
    await refuses(second, "navigate", { url }, /read-only/);
    await openAs(t, t.site.crossSite(url));
  });

  test("scripts have their own switch, which no argument turns", async (t) => {
    const tab_id = await t.open(BUTTON);
    await t.ok("store", { action: "set", key: "buy", value: "buy.click()" });
    await t.limit({ preset: "open", scripts: false });
    for (const args of [{ code: "buy.click()" }, { code: "buy.click()", stealth: true }, { script_id: "buy" }]) {
      await refuses(t, "execute", args, /scripts switched off/);
    }
    await refuses(t, "intercept", { action: "mock", patterns: ["*"], body: "buy.click()" }, /scripts switched off/);
    await refuses(t, "execute", { code: "buy.click()", policy: "open" }, /Unknown argument/);
    assert.equal(await label(t, tab_id), "Buy");
    await t.ok("click", { selector: "#buy" });
    assert.equal(await label(t, tab_id), "Bought");
  });

  test("no policy lets an agent reach the extension's pages or a relay", async (t) => {
    await t.limit({ preset: "open", allow: ["*"], incognito: true });
    const page = await t.owner.open("policy.html");
    const here = () => page.evaluate(async () => [location.href, await chrome.tabs.getCurrent()]);
    const [address, { id: tab_id, windowId }] = await here();
    const relays = [t.stack.local, t.stack.gateway].map((url) => new URL("/", url).href);
    const { id: relayTab } = await page.evaluate((url) => chrome.tabs.create({ url, active: false }), relays[1]);
    try {
      await t.until(() => page.evaluate(async (id) => (await chrome.tabs.get(id)).url.startsWith("http"), relayTab), "the relay's page");
      for (const rules of [{ preset: "open", allow: ["*"] }, { preset: "open" }]) {
        await t.limit(rules, { shared: [tab_id, relayTab] });
        for (const url of [address, ...relays]) {
          await refuses(t, "navigate", { url }, /Only http|own relay/);
          await refuses(t, "window", { action: "create", url }, /Only http|own relay/);
        }
        const listed = await listedTabs(t);
        for (const id of [tab_id, relayTab]) {
          assert.ok(!listed.includes(id));
          const calls = { snapshot: {}, screenshot: {}, execute: { code: "return 1" }, press: { key: "Enter" }, close: {}, navigate: { url: "about:blank" } };
          for (const [tool, args] of Object.entries(calls)) await refuses(t, tool, { ...args, tab_id: id }, /outside what/);
        }
        await refuses(t, "window", { action: "close", window_id: windowId }, /outside what/);
      }
      assert.equal((await here())[0], address);

      const own = await t.open("Page");
      const probe = `return [typeof chrome.runtime?.sendMessage, await fetch(${JSON.stringify(address)}).then(() => "read", () => "refused")]`;
      assert.deepEqual((await t.ok("execute", { code: probe })).json, ["undefined", "refused"]);
      const away = t.site.route("/away", (_, response) => response.writeHead(302, { location: relays[1] }).end());
      await refuses(t, "navigate", { tab_id: own, url: away }, /own relay/);
      await refuses(t, "snapshot", { tab_id: own }, /own relay/);
    } finally {
      await page.evaluate((id) => chrome.tabs.remove(id), relayTab);
    }
  });
};
