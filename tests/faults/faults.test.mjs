// Faults on the real stack. The page's server counts the clicks. The faults that need minutes are in tests/0-slow/.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { PATIENT } from "../relay/harness.mjs";
import { connect } from "../support/client.mjs";
import { startSite } from "../support/site.mjs";
import { until } from "../support/until.mjs";
import { LINKS, openButton, startDevice, startRestartableGateway } from "./rig.mjs";

let gateway, device, site;

before(async () => {
  [gateway, site] = await Promise.all([startRestartableGateway(["desk"], PATIENT), startSite()]);
  device = await startDevice(gateway, "desk", PATIENT);
  await device.serves();
});

after(async () => {
  await device?.stop();
  await Promise.all([gateway?.stop(), site?.stop()]);
});

const onEachLink = (step) => Promise.all(LINKS.map(step));

/** Starts a click on each link, and returns while both are running. */
async function beginClicks() {
  const buttons = [];
  for (const link of LINKS) buttons.push(await openButton(device, site, link, { holds: true }));
  // Whatever the browser says from here on is lost.
  for (const link of LINKS) device.proxies[link].stallUp();
  const results = buttons.map((button) => button.click().catch((error) => ({ isError: true, text: `dropped: ${error}` })));
  await Promise.all(buttons.map((button) => button.clicked()));
  return { buttons, results: Promise.all(results), finish: () => buttons.forEach((button) => button.finish()) };
}

for (const link of LINKS) {
  test(`${link}: a click whose socket is cut runs once, and its reply comes on the next socket`, async () => {
    const button = await openButton(device, site, link);
    const proxy = device.proxies[link];
    proxy.stallUp();
    const result = button.click();
    await button.clicked();
    proxy.cut();
    const { isError, text } = await result;
    assert.ok(!isError, text);
    await button.assertClickedOnce();
  });

  test(`${link}: two clients that both use id 0 each get their own reply`, async () => {
    const names = ["first", "second"];
    const open = (name) => device.call(link, "navigate", { url: site.page(`<title>${name}</title>`) }, 0);
    const results = await Promise.all(names.map(open));
    assert.deepEqual(results.map(({ id, text }) => [id, /first|second/.exec(text)?.[0]]), [[0, "first"], [0, "second"]]);
  });
}

test("when both relays restart in mid-click, nothing runs twice and sessions go on", async () => {
  const agents = await onEachLink((link) => connect(device.urls[link]));
  const { buttons, results, finish } = await beginClicks();
  await Promise.all([gateway.restart(), device.restartServer()]);
  finish();
  for (const { isError, text } of await results) assert.ok(isError, text);
  for (const agent of agents) {
    // The client's first request may meet a kept-alive connection to the old process.
    await until(() => agent.raw.ping(), "the session to answer");
    await agent.ok("status");
    await agent.close();
  }
  for (const button of buttons) await button.assertClickedOnce();
});

test("when the browser restarts in mid-click, the call says so and the links return", async () => {
  const { buttons, results, finish } = await beginClicks();
  await device.restartBrowser();
  finish();
  for (const { text } of await results) assert.match(text, /outcome is unknown/);
  await device.serves();
  assert.deepEqual(buttons.map((button) => button.clicks()), [1, 1]);
});

// Last, as it leaves the relays impatient.
test("a reply after its deadline goes to nobody", async () => {
  const buttons = await onEachLink((link) => openButton(device, site, link));
  const vars = { TIMEOUT_MS: "3000" };
  await Promise.all([gateway.restart(vars), device.restartServer(vars)]);
  await device.serves();
  await onEachLink(async (link, index) => {
    const [proxy, button] = [device.proxies[link], buttons[index]];
    proxy.stallUp();
    proxy.stallDown("notifications/cancelled");
    assert.match((await button.click(7)).text, /^timeout.*outcome is unknown/);
    await button.clicked();
    const next = device.call(link, "snapshot", { tab_id: button.args.tab_id }, 7);
    proxy.release();
    assert.match((await next).text, /button "Pay"|^timeout/);
    await button.assertClickedOnce();
  });
});
