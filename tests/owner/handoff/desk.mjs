import assert from "node:assert/strict";
import { connect } from "../../support/client.mjs";
import { filmOf, screenshot } from "../../support/media.mjs";
import { until } from "../../support/until.mjs";
import { byKeyboard, checkLooks, LOCKED, MARKUP } from "./support.mjs";

const PAGE = `<title>Front door</title><body style="background: #f00"><button onclick="report('clicked')">Enter</button>`;

const ON_THE_TAB = {
  snapshot: {},
  screenshot: {},
  extract: { mode: "text" },
  pdf: {},
  console: {},
  errors: {},
  network: {},
  har: {},
  ws: {},
  resources: {},
  reload: {},
  close: {},
  wait: { text: "Enter" },
  click: { selector: "button" },
  execute: { code: "report('clicked')", stealth: true },
  navigate: { url: "about:blank" },
  record: { action: "start" },
  storage: { action: "get" },
  intercept: { action: "block", patterns: ["*"] },
  webauthn: { action: "enable" },
  tabs: { action: "activate" },
  handoff: { reason: "Again" },
};

async function open(t, html = PAGE) {
  const url = t.page(html);
  return { url, tab_id: (await t.ok("navigate", { url })).json.tab_id };
}

export default (test) => {
  test("every caller is locked out of the tab and its popup, in a batch too, until the owner presses Done", async (t) => {
    const { url, tab_id } = await open(t);
    const ref = await t.ref("Enter");
    const other = await connect(t.stack.gateway, { token: t.stack.token, name: "other" });
    const asked = await t.ok("handoff", { reason: MARKUP });
    assert.deepEqual([asked.json.state, asked.json.tab_id, asked.json.phone_link], ["waiting", tab_id, undefined]);
    assert.match(asked.text, /has not paired/);

    const popupUrl = t.page("<title>Provider</title><script>report('popup')</script>");
    await t.atDesk(url, `void open("${popupUrl}")`);
    await t.saw("popup");
    const locked = (await t.ok("tabs")).json.tabs.filter(({ title }) => title === "(handed over)");
    const popup = locked.find(({ id }) => id !== tab_id).id;
    assert.equal(locked.length, 2);
    for (const [tool, args] of Object.entries(ON_THE_TAB)) {
      assert.match(await other.fails(tool, { ...args, tab_id }), LOCKED, tool);
      assert.match(await t.fails("batch", { steps: [{ tool, args: { ...args, tab_id: popup } }] }), LOCKED, tool);
    }
    for (const [tool, args] of [
      ["snapshot", {}],
      ["click", { ref }],
      ["window", { action: "close", window_id: locked[0].windowId }],
      ["groups", { action: "create", tab_ids: [tab_id] }],
      ["groups", { action: "update", group_id: 1, collapsed: true }],
      ["extension", { action: "reload" }],
      ["record", { action: "screen" }],
    ]) {
      assert.match(await t.fails(tool, args), LOCKED, tool);
    }
    assert.match((await t.ok("tabs", { action: "close_mine" })).text, LOCKED);
    for (const [tool, args] of [["tabs"], ["window"], ["history", { action: "search", query: "" }], ["session"]]) {
      const { text } = await other.ok(tool, args);
      for (const hidden of [url, popupUrl, "Provider", "handoff.html"]) assert.ok(!text.includes(hidden), `${tool}: ${text}`);
    }
    // Other tabs go on working, but cannot take the person's keys.
    const elsewhere = (await other.ok("navigate", { url: t.page("Elsewhere") })).json.tab_id;
    assert.equal((await other.ok("tabs")).json.tabs.find(({ id }) => id === elsewhere).active, false);
    assert.match(await other.fails("tabs", { action: "activate", tab_id: elsewhere }), LOCKED);
    await other.ok("close");
    assert.equal((await other.ok("handoff", { action: "status", tab_id })).json.state, "waiting");
    await other.close();

    const page = await t.owner.find("handoff.html");
    await page.shows(MARKUP, "blockquote");
    await page.shows("<i>Shopper</i> asks you");
    await page.shows(t.site.origin);
    assert.equal(await page.evaluate(() => document.querySelector("main img, main b, main i")), null);
    await checkLooks(page, "handoff");
    const outcome = t.outcome();
    await byKeyboard(page, "[value=done]");
    assert.equal(await outcome, "done");
    await until(async () => !(await t.owner.isOpen("handoff.html")), "the request to close");
    await t.ok("close", { tab_id: popup });
    assert.match(await t.see({ tab_id }), /Enter/);
    await t.never("clicked");
  });

  test("the authenticator and intercept rules come off, and nothing from the handoff is captured", async (t) => {
    const { url } = await open(t);
    const probe = `Promise.all([PublicKeyCredential.isUserVerifyingPlatformAuthenticatorAvailable(), fetch("/api").then((reply) => reply.text())])`;
    t.site.route("/api", (_, response) => response.end("real"));
    await t.ok("webauthn", { action: "enable" });
    await t.ok("intercept", { action: "mock", patterns: ["/api"], body: "made up" });
    await t.ok("execute", { code: "console.log('before')" });
    await t.ok("record", { action: "start" });
    assert.deepEqual(await t.atDesk(url, probe), [true, "made up"]);

    await t.request();
    assert.deepEqual(await t.atDesk(url, probe), [false, "real"]);
    await t.atDesk(
      url,
      `(async () => {
        document.body.style.background = "#0f0";
        console.log("private message");
        reportError(new Error("private error"));
        history.pushState(null, "", "?private");
        await fetch("/api?private", { method: "POST", body: "private body" });
        history.replaceState(null, "", location.pathname);
        document.body.style.background = "#00f";
      })()`,
    );
    await t.end("done");

    assert.match((await t.ok("snapshot")).text, /which undid: .*passkeys/);
    (await screenshot(t)).expect(300, 300, "blue");
    await t.ok("execute", { code: "console.log('after')" });
    const logged = await until(async () => {
      const texts = (await t.ok("console")).json.messages.map(({ text }) => text);
      return texts.includes("after") && texts;
    });
    assert.deepEqual(logged, ["before", "after"]);
    for (const [tool, args] of [["errors"], ["network"], ["har"], ["resources"], ["history", { action: "search", query: t.site.origin }]]) {
      assert.doesNotMatch((await t.ok(tool, args)).text, /private/, tool);
    }
    const colours = await (await filmOf(t.stack, (await t.ok("record", { action: "stop" })).json)).colours();
    assert.ok(colours.includes("red") && !colours.includes("green"), String(colours));
  });

  test("calls under way or queued are refused and never run, and Cancel is reported", async (t) => {
    const { tab_id } = await open(t);
    const running = t.fails("execute", { code: "report('busy'); await new Promise(() => {})" });
    await t.saw("busy");
    const click = { tool: "click", args: { selector: "button", tab_id } };
    const queued = [t.fails(click.tool, click.args), t.fails("batch", { steps: [click, click] })];
    await t.request();
    for (const refusal of await Promise.all([running, ...queued])) assert.match(refusal, LOCKED);

    // The popup leads back to a request whose window was closed.
    await (await t.owner.find("handoff.html")).close();
    await byKeyboard(await t.owner.open("popup.html"), "#take-over");
    await byKeyboard(await t.owner.find("handoff.html"), "[value=cancel]");
    assert.equal(await t.outcome(), "cancelled");
    await t.never("clicked");
  });

  test("Done approves nothing", async (t) => {
    await open(t);
    const setRules = (rules) => t.owner.ask("policy", { type: "save", subject: "local", rules });
    const waiting = async () => (await t.owner.ask("approval", { type: "list" })).requests;
    const { book } = await t.owner.ask("policy", { type: "state" });
    await setRules({ preset: "ask" });
    try {
      const earlier = t.fails("click", { selector: "button" });
      await until(async () => (await waiting()).length === 1, "the approval");
      await t.request({ reason: "Press Done to let me click Enter" });
      assert.match(await earlier, LOCKED);
      await until(async () => (await waiting()).length === 0, "the approval to be withdrawn");
      await t.end("done");
      const later = t.fails("click", { selector: "button" });
      const { id } = await until(async () => (await waiting())[0], "a new approval");
      await t.owner.ask("approval", { type: "answer", id, answer: "deny" });
      await later;
    } finally {
      await setRules(book.local);
    }
    await t.never("clicked");
  });

  test("a handoff ends when its tab closes, and bad requests lock nothing", async (t) => {
    const { url, tab_id } = await open(t);
    for (const [args, refusal] of [
      [{ reason: " " }, /`reason`/],
      [{ reason: "x".repeat(501) }, /500 characters/],
      [{ reason: "x", minutes: 1 }, /from 2 to 30/],
      [{ reason: "x", minutes: 31 }, /from 2 to 30/],
      [{ action: "wait" }, /no such handoff/],
      [{ action: "cancel" }, /request/],
    ]) {
      assert.match(await t.fails("handoff", args), refusal);
    }
    await t.see();
    await t.request();
    const targets = await (await fetch(`${t.stack.devtoolsUrl}/json`)).json();
    await fetch(`${t.stack.devtoolsUrl}/json/close/${targets.find((target) => target.url === url).id}`);
    assert.equal(await t.outcome({ tab_id }), "closed");
  });
};
