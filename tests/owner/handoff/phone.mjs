import assert from "node:assert/strict";
import { until } from "../../support/until.mjs";
import { byKeyboard, checkLooks, LOCKED, MARKUP } from "./support.mjs";

/** Places are fractions of the viewport: the field is at (0.5, 0.25), and the buttons are at (0.3, 0.5) and (0.7, 0.5). */
const signIn = (popup) => `<style>
    body { margin: 0; height: 300vh; background: #00f; }
    input, button { position: fixed; box-sizing: border-box; height: 10vh; font-size: 4vh; }
    input { left: 20vw; top: 20vh; width: 60vw; }
    button { top: 45vh; width: 20vw; }
  </style>
  <form onsubmit="event.preventDefault(); console.log('private', word.value); report('signed in', word.value); document.body.style.background = '#0f0'">
    <input id=word type=password placeholder=Password>
  </form>
  <button style="left: 20vw" onclick="report('pressed', [event.isTrusted, ++presses]); if (window.asks) report('sure', confirm('Are you <b>sure</b>?'))">Press</button>
  <button style="left: 60vw" onclick="window.open('${popup}')">Provider</button>
  <script>
    let presses = 0;
    addEventListener("scroll", () => report("scrolled", scrollY > 0));
  </script>`;
const POPUP = `<body style="margin: 0; background: #f00"><div style="height: 100vh" onclick="report('allowed'); setTimeout(() => window.close())"></div>`;
const [FIELD, PRESS, PROVIDER] = [[0.5, 0.25], [0.3, 0.5], [0.7, 0.5]];
const [RED, GREEN, BLUE] = [[255, 0, 0], [0, 255, 0], [0, 0, 255]];

const post = async (link, body) => {
  const response = await fetch(link, { method: "POST", body });
  return { status: response.status, text: await response.text() };
};

/** A paired phone that shows a handed-over tab. */
async function handOver(t) {
  const phone = await t.newPhone();
  const pairing = (await t.ask("pair")).url;
  await phone.pair(pairing);
  const url = t.page(signIn(t.site.crossSite(t.page(POPUP))));
  const { tab_id } = (await t.ok("navigate", { url })).json;
  await t.open("Another tab is in front");
  const { phone_link: link } = await t.request({ reason: MARKUP, tab_id });
  await phone.visit(link);
  await phone.seesColour(BLUE);
  return { phone, pairing, url, link };
}

export default (test, { hasDebugger }) => {
  test("a paired phone sees the tab and its popup, taps, types and scrolls; Done revokes the view", async (t) => {
    const { phone, pairing, link } = await handOver(t);
    assert.ok(!link.includes(pairing.split("key=")[1]));
    await phone.shows(MARKUP, "#reason");
    await phone.shows("<i>Shopper</i> asks");
    await phone.shows(t.site.origin, "#site");

    await phone.touch(FIELD);
    await phone.type("#typing input", "Öpen sesame!x");
    await phone.click("#keys [value=Backspace]");
    await phone.click("#keys [value=Enter]");
    await t.saw("signed in", "Öpen sesame!");
    await phone.seesColour(GREEN);
    await phone.touch(PRESS);
    await t.saw("pressed", [hasDebugger, 1]);
    await phone.touch([0.1, 0.9], [0.1, 0.6], [0.1, 0.3]);
    await t.saw("scrolled");

    await phone.click("#zoom");
    await until(() => phone.evaluate(() => document.querySelector("#picture").width > innerWidth * 2), "a larger picture");
    await phone.click("#zoom");
    await until(() => phone.evaluate(() => document.querySelector("#picture").width < innerWidth), "the whole picture");

    await phone.touch(PROVIDER);
    await phone.seesColour(RED);
    await phone.shows("//localhost:", "#site");
    assert.equal((await t.ok("tabs")).json.tabs.filter(({ title }) => title === "(handed over)").length, 2);
    await phone.touch([0.5, 0.5]);
    await t.saw("allowed");
    await phone.seesColour(GREEN);
    assert.match(await t.fails("screenshot"), LOCKED);
    await checkLooks(phone, "view");

    await byKeyboard(phone, "#done");
    await phone.shows("The agent has the tab again");
    assert.equal(await t.outcome(), "done");
    assert.equal(await phone.evaluate(() => document.querySelector("img")), null);
    for (const { sent, got = "{}" } of await phone.traffic()) {
      const carried = Buffer.from(sent, "base64").toString("latin1") + Buffer.from(JSON.parse(got).data ?? "", "base64").toString("latin1");
      assert.doesNotMatch(carried, /sesame|"kind"|Shopper|"jpeg"/);
      assert.deepEqual(await post(link, sent), { status: 410, text: `{"error":"this handoff has ended"}` });
    }
    await phone.visit(link);
    await phone.shows("This handoff has ended");
    for (const tool of ["console", "snapshot"]) assert.doesNotMatch((await t.ok(tool)).text, /sesame|private/);
  });

  if (!hasDebugger) return;

  test("a replayed message is refused, and the lock and the view outlive the service worker", async (t) => {
    const { phone, url, link } = await handOver(t);
    await phone.touch(PRESS);
    await t.saw("pressed", [true, 1]);
    const delivered = (await phone.traffic()).filter(({ status }) => status !== 409);
    await until(async () => (await phone.traffic()).filter(({ sent }) => delivered.some((one) => one.sent === sent)).every(({ status }) => status));
    const replayAll = async () => {
      for (const { sent } of delivered) assert.equal((await post(link, sent)).status, 409);
    };
    await replayAll();

    await t.restartWorker();
    assert.match(await t.fails("snapshot"), LOCKED);
    assert.match(await t.fails("batch", { steps: [{ tool: "screenshot" }] }), LOCKED);
    await t.atDesk(url, "window.asks = true; document.body.style.background = '#0f0'");
    // A new picture shows that the gateway has the new worker's link.
    await phone.seesColour(GREEN);
    await replayAll();
    await phone.touch(PRESS);
    await phone.shows("Are you <b>sure</b>?", "#dialog");
    await checkLooks(phone, "view-dialog");
    await byKeyboard(phone, "#dialog .primary");
    await t.saw("sure");
    assert.equal(await t.atDesk(url, "presses"), 2);
    await phone.click("#cancel");
    await phone.shows("Cancelled");
    assert.equal(await t.outcome(), "cancelled");
  });

  test("the link is of no use alone, with a replaced or forgotten key, altered, or for another handoff", async (t) => {
    const { phone, url, link } = await handOver(t);
    const stranger = await t.newPhone();
    await stranger.visit(link);
    await stranger.shows("This phone is not paired");
    assert.deepEqual(await stranger.traffic(), []);
    assert.doesNotMatch(await (await fetch(link)).text(), /Shopper|Sign in/);
    assert.match(await t.fails("navigate", { url: link }), /own relay/);

    const [{ sent }] = await phone.traffic();
    const altered = link.slice(0, -1) + (link.endsWith("0") ? "1" : "0");
    const attempts = [[link, btoa("x".repeat(80)), 403], [link, "", 403], [link, "{}", 400], [link, "A".repeat(20_000), 413], [altered, sent, 404]];
    await t.open("Another");
    attempts.push([(await t.request()).phone_link, sent, 403]);
    for (const [to, body, status] of attempts) assert.equal((await post(to, body)).status, status);

    const page = await t.owner.open("phone.html");
    await page.shows("An agent is waiting for you");
    await byKeyboard(page, "#pair");
    await byKeyboard(page, "#confirm");
    await page.shows("shown only this once");
    await checkLooks(page, "phone");
    const pairing = await page.evaluate(() => document.querySelector("#link").value);
    await byKeyboard(page, "#hide");
    await until(() => page.evaluate(() => !document.querySelector("#link").value && !document.querySelector("path").getAttribute("d")), "the key to go");
    await phone.shows("key is not accepted");

    await stranger.visit(pairing.slice(0, -1));
    await stranger.shows("incomplete");
    await stranger.visit(link);
    await stranger.pair(pairing);
    assert.equal(await stranger.evaluate(() => location.hash), "");
    await checkLooks(stranger, "pair");
    await stranger.visit(link);
    await stranger.seesColour(BLUE);
    await byKeyboard(page, "#forget");
    await byKeyboard(page, "#confirm");
    await page.shows("Not paired");
    await stranger.shows("key is not accepted");
    assert.equal(await t.atDesk(url, "presses"), 0);
  });
};
