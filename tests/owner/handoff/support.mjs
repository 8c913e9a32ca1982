import assert from "node:assert/strict";
import { join } from "node:path";
import { devtoolsOf } from "../../support/devtools.mjs";
import { connect, ownerOf, pageOn } from "../../support/owner.mjs";
import { until } from "../../support/until.mjs";

export const LOCKED = /handed over to the person/;
export const MARKUP = `<img src=x onerror="document.title='ran'"> Sign in, <b>please</b>`;

/** Adds the owner to each test's scene, and ends what the test left open. */
export const withOwner = (add) => (name, run) =>
  add(name, { name: "<i>Shopper</i>" }, async (t) => {
    const owner = ownerOf(t.stack);
    const phones = [];
    const ask = (type, id) => owner.ask("handoff", { type, id });
    const end = async (type) => {
      for (const { id } of await ask("list")) await ask(type, id);
    };
    try {
      await run({
        ...t,
        owner,
        ask,
        end,
        request: async (args) => (await t.ok("handoff", { reason: "Please sign in", ...args })).json,
        outcome: (args) => until(async () => (await t.ok("handoff", { action: "wait", ...args })).json.state.replace("waiting", ""), "the end"),
        atDesk: (url, expression) => atDesk(t, url, expression),
        restartWorker: () => restartWorker(t, owner),
        newPhone: async () => phones[phones.push(await newPhone(t.stack)) - 1],
      });
    } finally {
      await Promise.all(phones.map((phone) => phone.close()));
      await end("cancel");
      await ask("forget");
      await owner.close();
    }
  });

/** What the person does in a web page, by no way of the extension's. */
async function atDesk(t, url, expression) {
  const isIt = (target) => target.type === "page" && target.url.split("?")[0] === url;
  const { result } = await devtoolsOf(t.stack).send(isIt, "Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true, userGesture: true });
  assert.ok(!result.exceptionDetails, JSON.stringify(result.exceptionDetails));
  return result.result.value;
}

async function restartWorker(t, owner) {
  const page = await owner.open("popup.html", { background: true });
  const worker = () => page.evaluate(async () => (await chrome.runtime.getContexts({ contextTypes: ["BACKGROUND"] }))[0]?.contextId);
  const old = await until(worker, "the service worker");
  await devtoolsOf(t.stack).stopWorker();
  await until(async () => ![old, undefined].includes(await worker()), "a new service worker");
  await until(async () => Object.values((await t.ok("extension")).json.links).every(Boolean), "both links");
}

/** Keeps what the page sends and gets, as the gateway sees it. */
function recordTraffic() {
  const plain = fetch;
  globalThis.traffic = [];
  globalThis.fetch = async (url, options) => {
    const exchange = { sent: options.body };
    globalThis.traffic.push(exchange);
    const response = await plain(url, options);
    Object.assign(exchange, { got: await response.clone().text(), status: response.status });
    return response;
  };
}

/** A page with a touch screen and storage of its own, which the extension cannot see. */
async function newPhone({ devtoolsUrl }) {
  const { webSocketDebuggerUrl } = await (await fetch(`${devtoolsUrl}/json/version`)).json();
  const browser = await connect(webSocketDebuggerUrl);
  const { browserContextId } = await browser.send("Target.createBrowserContext");
  const { targetId } = await browser.send("Target.createTarget", { url: "about:blank", browserContextId });
  const page = pageOn(await connect(webSocketDebuggerUrl.replace(/browser\/.*/, `page/${targetId}`)), async () => {
    await browser.send("Target.disposeBrowserContext", { browserContextId });
    browser.drop();
  });
  await page.send("Page.enable");
  await page.send("Page.addScriptToEvaluateOnNewDocument", { source: `(${recordTraffic})()` });
  await page.send("Emulation.setDeviceMetricsOverride", { width: 360, height: 700, deviceScaleFactor: 1, mobile: true });
  await page.send("Emulation.setTouchEmulationEnabled", { enabled: true });
  await page.send("Emulation.setFocusEmulationEnabled", { enabled: true });

  const placeOf = (across, down) => {
    const box = document.querySelector("#picture").getBoundingClientRect();
    return box.height > 0 && { x: box.x + box.width * across, y: box.y + box.height * down };
  };

  const phone = {
    ...page,
    async visit(url) {
      await page.evaluate(() => (globalThis.isOld = true));
      await page.send("Page.navigate", { url });
      await until(() => page.evaluate(() => !globalThis.isOld && document.readyState === "complete"), url);
    },
    async pair(url) {
      await phone.visit(url);
      await page.click("#pair");
      await page.shows("This phone is paired");
    },
    /** One finger, through points that are fractions of the picture. */
    async touch(...points) {
      for (const [index, fractions] of points.entries()) {
        const point = await until(() => page.evaluate(placeOf, ...fractions), "a picture");
        await page.send("Input.dispatchTouchEvent", { type: index === 0 ? "touchStart" : "touchMove", touchPoints: [point] });
      }
      await page.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    },
    /** Waits until the picture's top left corner has this colour. */
    seesColour: (rgb) => until(async () => (await page.evaluate(cornerColour)).every((value, at) => Math.abs(value - rgb[at]) < 50), `the colour ${rgb}`),
    traffic: () => page.evaluate(() => globalThis.traffic),
  };
  return phone;
}

function cornerColour() {
  const context = new OffscreenCanvas(8, 8).getContext("2d");
  context.drawImage(document.querySelector("#picture"), 0, 0);
  return Array.from(context.getImageData(4, 4, 1, 1).data.subarray(0, 3));
}

/** Presses a button once it is there. Unlike a click, this cannot miss in a window that is still finding its size. */
export async function byKeyboard(page, selector) {
  await until(() => page.evaluate((css) => document.querySelector(css)?.checkVisibility(), selector), selector);
  await page.tabTo(selector);
  await page.press("Enter");
}

/** Checks a page at phone width in both themes. With SCREENSHOTS set to a folder, it also leaves pictures there. */
export async function checkLooks(page, name) {
  const backgrounds = new Set();
  for (const dark of [false, true]) {
    await page.emulate({ dark, width: 360, height: 700 });
    assert.equal(await page.overflows(), false, `${name} scrolls sideways`);
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    if (process.env.SCREENSHOTS) await page.screenshot(join(process.env.SCREENSHOTS, `${name}-${dark ? "dark" : "light"}.png`));
  }
  assert.equal(backgrounds.size, 2);
}
