import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { until } from "../../support/until.mjs";

const FITTED = `<meta name=viewport content="width=device-width, initial-scale=1">`;
/** Reports under `key`, whenever the value of `expression` changes. */
const telling = (key, expression) => `<script>{
  let last;
  setInterval(() => { const now = JSON.stringify(${expression}); if (now !== last) report("${key}", JSON.parse(last = now)); }, 20);
}</script>`;

/** The middle of what is red in a screenshot, in its pixels. */
function redSpot({ blocks: [image], json: { width } }) {
  const input = Buffer.from(image.data, "base64");
  const rgb = execFileSync("ffmpeg", ["-v", "error", "-f", "mjpeg", "-i", "-", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"], { input, maxBuffer: 1 << 26 });
  let [x, y, count] = [0, 0, 0];
  for (let pixel = 0; pixel * 3 < rgb.length; pixel++) {
    if (rgb[pixel * 3] > 200 && rgb[pixel * 3 + 1] < 70) [x, y, count] = [x + (pixel % width), y + Math.floor(pixel / width), count + 1];
  }
  assert.ok(count > 0, "nothing red is in the picture");
  return { x: Math.round(x / count), y: Math.round(y / count), share: count / (rgb.length / 3) };
}

const target = (left, top) =>
  `<button style="position:absolute; left:${left}px; top:${top}px; width:30px; height:30px; border:0; background:red"
    aria-label=Target onclick="report('hits', ++hits)"></button><script>let hits = 0</script>`;

export default (test, { hasDebugger }) => {
  if (!hasDebugger) return;

  test("emulate and set change the screen and user agent until they are cleared", async (t) => {
    const tab_id = await t.open(FITTED + telling("screen", "[innerWidth, innerHeight, devicePixelRatio, navigator.maxTouchPoints > 0]"));
    const own = await until(() => t.reports("screen")[0], "the page's own size");
    const sent = async () => {
      await t.ok("reload");
      return t.site.requests.findLast(({ path }) => path === "/page/1").headers;
    };
    const { json } = await t.ok("emulate", { width: 500, height: 700, device_scale_factor: 2, is_mobile: true, user_agent: "Probe/1" });
    assert.deepEqual(json, { tabId: tab_id, emulation: { width: 500, height: 700, deviceScaleFactor: 2, mobile: true, touch: true, userAgent: "Probe/1" } });
    await t.saw("screen", [500, 700, 2, true]);
    assert.equal((await sent())["user-agent"], "Probe/1");
    await t.ok("set", { property: "viewport", width: 640 });
    await t.saw("screen", [640, 700, 1, false]);
    assert.equal((await t.ok("set", { property: "device", device_name: "pixel 5" })).json.device, "Pixel 5");
    const headers = await sent();
    assert.match(headers["user-agent"], /Android.*Pixel 5.*Mobile/);
    assert.equal(headers["sec-ch-ua-mobile"], "?1");
    await t.saw("screen", [393, 851, 2.75, true]);
    assert.match(await t.fails("set", { property: "device", device_name: "Abacus" }), /one of: .*iPhone 14/);
    assert.match(await t.fails("emulate", { width: 0, height: 10 }), /from 1 to 10000/);
    assert.match(await t.fails("emulate"), /Give width/);
    await t.ok("emulate", { action: "clear" });
    await until(() => String(t.reports("screen").at(-1).toSpliced(1, 1)) === String(own.toSpliced(1, 1)), "the page's own screen");
    assert.doesNotMatch((await sent())["user-agent"], /Android/);
  });

  test("headers, user agent, media and offline mode reach cross-site frames, old and new", async (t) => {
    const facts = `[navigator.userAgent === "Probe/2", navigator.onLine, ...["color-scheme: dark", "reduced-motion: reduce"].map((f) => matchMedia("(prefers-" + f + ")").matches)]`;
    const frame = t.site.crossSite(t.page(`${telling("frame", facts)}<p id=said></p>
      <button onclick="fetch('/asked').then(() => 'reached', () => 'cut off').then((word) => said.textContent = word)">Ask</button>`));
    await t.open(`${telling("top", facts)}<iframe src="${frame}"></iframe>`);
    await t.ok("set", { property: "headers", headers: { "X-Team": " blue ", "X-Count": 3 } });
    await t.ok("emulate", { user_agent: "Probe/2" });
    await t.ok("set", { property: "media", color_scheme: "dark" });
    assert.deepEqual((await t.ok("set", { property: "media", reduced_motion: "reduce" })).json.media, { colorScheme: "dark", reducedMotion: "reduce" });
    const ask = async () => {
      const asked = () => t.site.requests.filter(({ path }) => path === "/asked");
      const before = asked().length;
      await t.on("click", "Ask");
      const { headers } = await until(() => asked()[before], "the frame's request");
      return [headers["x-team"], headers["x-count"], headers["user-agent"] === "Probe/2"];
    };
    for (const key of ["top", "frame"]) await t.saw(key, [true, true, true, true]);
    assert.deepEqual(await ask(), ["blue", "3", true]);
    await t.open("<p>Another tab");
    assert.equal(t.site.requests.findLast(({ path }) => path === "/page/3").headers["x-team"], undefined);
    await t.ok("close");
    const later = t.site.crossSite(t.page(`${telling("later", facts)}<script>fetch("/first")</script>`));
    await t.ok("navigate", { url: t.page(`<iframe src="${later}"></iframe><iframe src="${frame}"></iframe>`), tab_id: (await t.ok("set", { property: "offline" })).json.tabId });
    await t.saw("later", [true, true, true, true]);
    for (const wanted of ["/page/4", "/page/5", "/first"]) {
      assert.equal((await until(() => t.site.requests.find(({ path }) => path === wanted), wanted)).headers["x-team"], "blue", wanted);
    }
    await t.ok("set", { property: "offline", offline: true });
    await t.on("click", "Ask");
    await until(async () => (await t.see()).includes("cut off"), "the request to fail");
    assert.match(await t.fails("set", { property: "headers", headers: { "X-A": "b\r\nX-B: c" } }), /one line/);
    assert.match(await t.fails("set", { property: "headers", headers: { Host: "a" } }), /does not let/);
    await t.ok("emulate", { action: "clear" });
    assert.deepEqual(await ask(), [undefined, undefined, false]);
    await t.saw("later", [false, true, false, false]);
  });

  const layouts = {
    "fits the phone": FITTED + target(300, 1500),
    "has no viewport meta": target(900, 3000),
    "is wider than the phone": `${FITTED}<div style="width:1200px; height:4000px"></div>${target(1000, 3000)}`,
  };
  for (const [kind, html] of Object.entries(layouts)) {
    test(`clicks, taps and screenshots agree on a page that ${kind}`, async (t) => {
      const tab_id = await t.open("");
      await t.ok("set", { property: "device", device_name: "iPhone 14" });
      await t.ok("navigate", { tab_id, url: t.page(html) });
      await t.on("click", "Target");
      await t.saw("hits", 1);
      const { x, y } = redSpot(await t.ok("screenshot"));
      await t.ok("click", { x, y });
      await t.saw("hits", 2);
      await t.ok("touch", { action: "tap", x, y });
      await t.saw("hits", 3);
      assert.ok(redSpot(await t.on("screenshot", "Target")).share > 0.7);
    });
  }

  test("touch taps, presses, swipes and pinches", async (t) => {
    await t.open(`<body style="margin:0"><div id=pad style="height:300px; touch-action:none" oncontextmenu="return false"></div>
      <button onclick="report('tapped', event.pointerType)">Go</button><div style="height:3000px"></div>${target(700, 900)}<script>
      let first, last, began;
      const places = (event) => [...event.touches].map((touch) => [Math.round(touch.clientX), Math.round(touch.clientY)]);
      pad.addEventListener("touchstart", (event) => { first = last = places(event); began = event.timeStamp; });
      pad.addEventListener("touchmove", (event) => (last = places(event)));
      pad.addEventListener("touchend", (event) => report("held", event.timeStamp - began >= 600));
      pad.addEventListener("touchend", (event) => event.isTrusted && report("stroke", [first, last]));
      </script>${telling("zoomed", "visualViewport.scale > 1.3")}`);
    await t.on("touch", "Go", { action: "tap" });
    await t.saw("tapped", "touch");
    await t.ok("touch", { action: "long-press", x: 50, y: 60, duration: 600 });
    await t.saw("held");
    await t.ok("touch", { action: "swipe", x: 300, y: 100, end_x: 40, duration: 100 });
    await t.saw("stroke", [[[300, 100]], [[40, 100]]]);
    await t.ok("touch", { action: "pinch", x: 300, y: 100, duration: 100 });
    await t.saw("stroke", [[[150, 100], [450, 100]], [[225, 100], [375, 100]]]);
    assert.match(await t.fails("touch", { action: "swipe", x: 1, y: 1 }), /needs end_x/);
    await t.ok("touch", { action: "pinch", x: 300, y: 380, scale: 3, duration: 200 });
    await t.saw("zoomed");
    await t.on("click", "Target");
    await t.saw("hits", 1);
    const { x, y } = redSpot(await t.ok("screenshot"));
    await t.ok("click", { x, y });
    await t.saw("hits", 2);
  });
};
