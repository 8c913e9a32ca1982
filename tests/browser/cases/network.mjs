import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { gzipSync } from "node:zlib";
import { WebSocketServer } from "ws";
import { until } from "../../support/until.mjs";

const hash = (algorithm, data) => createHash(algorithm).update(data).digest("hex");
const serve = (t, path, type, body, headers) =>
  t.site.route(path, (_, response) => response.writeHead(200, { "content-type": type, ...headers }).end(body));
const seen = (t, path) => t.site.requests.filter((request) => request.path === path);
const headerIn = ({ headers }, wanted) => headers.find(({ name }) => name.toLowerCase() === wanted)?.value;
const captured = (t, filter) => until(async () => (await t.ok("network", { filter })).json.requests[0], `a request for ${filter}`);
const paused = (t, part) => until(async () => (await t.ok("intercept", { action: "status" })).json.paused.find(({ url }) => url.includes(part)));
const stored = (t, id) => fetch(new URL(`/files/${id}`, t.stack.local));
const innerFrame = (t) => until(async () => (await t.ok("frames")).json.frames.find(({ url }) => url.includes("//localhost:")).frameId);

/** What a page gets when it fetches `url`: the status and text, or "failed". */
const FETCH = `fetch(__args.url, __args.init).then(async (reply) => reply.status + " " + (await reply.text()), () => "failed")`;
const fetched = async (t, url, { frame_id, init } = {}) =>
  (await t.ok("execute", { code: `return ${FETCH}`, script_args: { url, init }, frame_id })).blocks[0].text;
const startFetch = (t, url) => t.ok("execute", { code: `${FETCH}.then((outcome) => report(__args.url, outcome))`, script_args: { url } });

function captureCases(test) {
  test("network and har show a load from its first request, frames included, without credentials", async (t) => {
    serve(t, "/in-frame.js", "text/javascript", "0");
    serve(t, "/login", "text/html", "<title>In</title>", { "set-cookie": "har=; Path=/login; Max-Age=0" });
    const frame = t.site.crossSite(t.page(`<script src=/in-frame.js></script>`));
    const page = t.page(`<iframe src="${frame}"></iframe><form method=post action=/login>
      <input name=user value=zoe><input type=password name=f2 aria-label=Word><button>Go</button></form>`);
    const start = t.site.route("/start", (_, response) =>
      response.writeHead(302, { location: page, "set-cookie": "har=SECRET-cookie; Path=/login; HttpOnly; Max-Age=120" }).end(),
    );
    await t.ok("navigate", { url: `${start}?q=a+b&access_token=SECRET-query` });
    await captured(t, "in-frame.js");
    const { requests } = (await t.ok("network")).json;
    assert.deepEqual(requests.slice(0, 2).map(({ url, status, resourceType }) => [url, status, resourceType]), [
      [`${start}?q=a+b&access_token=***`, 302, "Document"],
      [page, 200, "Document"],
    ]);

    const init = { method: "PUT", headers: { authorization: "Bearer SECRET-header" }, body: `{"password":"SECRET-json","n":1}` };
    await fetched(t, "/absent", { init });
    await t.on("fill", "Word", { text: "SECRET typed&", press_enter: true });
    assert.match((await until(() => seen(t, "/login")[0])).body, /SECRET/);
    const result = await until(async () => {
      const har = await t.ok("har");
      return har.json.har.log.entries.some(({ request }) => request.url.endsWith("/login") && request.cookies.length > 0) && har;
    });
    assert.doesNotMatch(result.text, /SECRET/);
    const { version, entries } = result.json.har.log;
    assert.equal(version, "1.2");
    const [redirect, put, login] = ["/start", "/absent", "/login"].map((path) => entries.find(({ request }) => request.url.includes(path)));
    assert.deepEqual(redirect.request.queryString, [{ name: "q", value: "a b" }, { name: "access_token", value: "***" }]);
    assert.equal(redirect.response.redirectURL, page);
    assert.deepEqual(redirect.response.cookies, [{ name: "har", value: "***", path: "/login", httpOnly: true }]);
    assert.deepEqual([put.response.status, headerIn(put.request, "authorization")], [404, "Bearer ***"]);
    assert.equal(put.request.postData.text, `{"password":"***","n":1}`);
    assert.deepEqual(login.request.postData, { mimeType: "application/x-www-form-urlencoded", text: "user=zoe&f2=***" });
    assert.ok(login.request.cookies.some(({ name }) => name === "har"));
    assert.equal(headerIn(login.request, "user-agent"), seen(t, "/login")[0].headers["user-agent"]);
    for (const { startedDateTime, time, timings } of entries) {
      assert.equal(new Date(startedDateTime).toISOString(), startedDateTime);
      const phases = ["blocked", "dns", "connect", "send", "wait", "receive"].map((phase) => Math.max(timings[phase], 0));
      assert.ok(Math.abs(phases.reduce((sum, phase) => sum + phase) - time) < 0.01, JSON.stringify(timings));
    }

    assert.deepEqual((await t.ok("network", { action: "clear" })).json, { cleared: true });
    assert.equal((await t.ok("network", { filter: "/login" })).json.count, 0);
  });

  test("resources reads what was loaded without asking again, and large results go to the file store", async (t) => {
    const bytes = randomBytes(50_000);
    const binary = serve(t, "/blob.bin", "application/octet-stream", bytes);
    const script = t.site.crossSite(serve(t, "/app.js", "text/javascript; charset=utf-8", "// Zoë"));
    serve(t, "/api", "application/json", `{"n":1}`, { "cache-control": "no-store" });
    await t.open(`<iframe src="${t.site.crossSite(t.page(`<script src=/app.js></script>`))}"></iframe>`);
    await fetched(t, "/api?token=SECRET");
    await t.ok("execute", { code: `await (await fetch("/blob.bin")).arrayBuffer()` });
    const read = (url) => until(async () => (await t.ok("resources", { action: "read", url })).json, `the body of ${url}`);
    assert.deepEqual(await read(script), { url: script, base64_encoded: false, size: 7, content: "// Zoë" });
    const file = await read(binary);
    assert.deepEqual(Buffer.from(await (await stored(t, file.file_id)).arrayBuffer()), bytes);
    const [api] = (await t.ok("resources", { filter: "/api" })).json.resources;
    assert.deepEqual([api.url, api.type], [`${t.site.origin}/api?token=***`, "Fetch"]);
    assert.equal((await read(api.url)).content, `{"n":1}`);
    assert.deepEqual(["/api", "/app.js", "/blob.bin"].map((path) => seen(t, path).length), [1, 1, 1]);
    assert.match(await t.fails("resources", { action: "read", url: "/other" }), /has not loaded/);

    await t.ok("execute", { code: `await Promise.all(Array.from({ length: 40 }, (_, n) => fetch("/api?many=" + n).then((reply) => reply.text())))` });
    await until(async () => (await t.ok("network", { filter: "many=" })).json.count === 40);
    const har = await (await stored(t, (await t.ok("har", { filter: "many=" })).json.file_id)).json();
    assert.equal(har.log.entries.length, 40);
  });

  test("ws lists a socket's messages in both directions", async (t) => {
    const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
    server.on("connection", (socket) => socket.on("message", () => socket.send(Buffer.from([1, 2, 3]))));
    await once(server, "listening");
    try {
      const url = `ws://127.0.0.1:${server.address().port}/live`;
      await t.open(`<script>const socket = new WebSocket("${url}"); socket.onopen = () => socket.send('{"say":"hi","token":"SECRET"}')</script>`);
      await until(async () => (await t.ok("ws")).json.count === 2);
      assert.equal((await t.ok("ws", { filter: "SAY" })).json.count, 1);
      assert.deepEqual((await t.ok("ws", { clear: true })).json.frames.map((frame) => [frame.url, frame.direction, frame.opcode, frame.payload]), [
        [url, "sent", 1, `{"say":"hi","token":"***"}`],
        [url, "received", 2, "AQID"],
      ]);
      assert.equal((await t.ok("ws")).json.count, 0);
      await t.ok("execute", { code: `socket.send("again")` });
      await until(async () => (await t.ok("ws")).json.count === 2);
      await t.ok("ws", { action: "clear" });
      assert.equal((await t.ok("ws")).json.count, 0);
    } finally {
      server.clients.forEach((socket) => socket.terminate());
      server.close();
    }
  });
}

function controlCases(test) {
  test("intercept's standing rules mock, block and alter, in cross-site frames too", async (t) => {
    const api = serve(t, "/api", "text/plain", "real", { "x-old": "1" });
    serve(t, "/ad", "text/plain", "ad");
    const tab_id = await t.open(`<iframe src="${t.site.crossSite(t.page("<p>Frame"))}"></iframe>`);
    const mock = (await t.ok("intercept", { action: "mock", patterns: ["/api"], status: 201, body: "test" })).json;
    await t.ok("intercept", { action: "block", patterns: ["*/ad"] });
    assert.equal(await fetched(t, "/api", { frame_id: await innerFrame(t) }), "201 test");
    await t.ok("reload");
    assert.equal(await fetched(t, "/ad", { frame_id: await innerFrame(t) }), "failed");
    assert.equal(await fetched(t, t.site.crossSite(api), { init: { method: "PUT", headers: { "x-a": "1" } } }), "201 test");
    assert.deepEqual([seen(t, "/api"), seen(t, "/ad")], [[], []]);
    assert.deepEqual((await t.ok("intercept", { action: "status" })).json.rules.map(({ hits }) => hits), [2, 1]);

    await t.ok("intercept", { action: "stop", rule_id: mock.rule_id });
    await t.ok("intercept", { action: "alter", url: "/api", headers: { "X-Added": "yes" }, response_headers: { "x-new": "2", "x-old": "" } });
    const code = `const reply = await fetch("/api"); return [reply.headers.get("x-new"), reply.headers.get("x-old"), await reply.text()]`;
    assert.deepEqual((await t.ok("execute", { code })).json, ["2", null, "real"]);
    assert.equal(seen(t, "/api")[0].headers["x-added"], "yes");
    assert.match(await t.fails("intercept", { action: "alter", url: "/api", headers: { Host: "other" } }), /cannot be altered/);
    assert.match(await t.fails("intercept", { action: "block" }), /needs `patterns`/);
    const strictHeaders = { "content-security-policy": "script-src 'none'", "content-encoding": "gzip" };
    const strict = serve(t, "/strict", "text/html; charset=utf-8", gzipSync(`<script>document.title = "Zoë ran"</script>`), strictHeaders);
    await t.ok("intercept", { action: "alter", url: "/strict", response_headers: { "Content-Security-Policy": null } });
    await t.ok("navigate", { tab_id, url: strict });
    await until(async () => (await t.ok("get", { property: "title" })).json.title === "Zoë ran");

    // The relay's traffic is neither altered nor shown.
    await t.ok("intercept", { action: "mock", url: "/absent", body: "made up" });
    assert.equal(await fetched(t, "/absent"), "200 made up");
    assert.notEqual(await fetched(t, new URL("/absent", t.stack.local).href), "200 made up");
    assert.equal((await t.ok("network", { filter: `${new URL(t.stack.local).host}/` })).json.count, 0);
    assert.equal((await t.ok("intercept", { action: "stop" })).json.intercepting, false);
    assert.equal(await fetched(t, "/ad"), "200 ad");
  });

  test("intercept pauses requests for the agent, and a paused document ends navigate", async (t) => {
    serve(t, "/held", "text/plain", "real");
    const tab_id = await t.open("<p>Start");
    await t.ok("intercept", { action: "enable", patterns: ["/held"] });
    for (const name of ["go", "fail", "fake", "rest"]) await startFetch(t, `/held?${name}`);
    const [{ request_id }] = await Promise.all(["?go", "?fail", "?fake", "?rest"].map((part) => paused(t, part)));
    assert.deepEqual(seen(t, "/held"), []);
    await t.ok("intercept", { action: "continue", request_id });
    await t.ok("intercept", { action: "fail", url: "?fail", error_reason: "ConnectionRefused" });
    await t.ok("intercept", { action: "fulfill", url: "?fake", status: 418, body: btoa("a teapot") });
    assert.match(await t.fails("intercept", { action: "continue", request_id }), /No paused request matches/);
    await t.ok("intercept", { action: "stop" });
    for (const [name, outcome] of Object.entries({ go: "200 real", fail: "failed", fake: "418 a teapot", rest: "200 real" })) {
      await t.saw(`/held?${name}`, outcome);
    }
    assert.match((await captured(t, "?fail")).errorText, /CONNECTION_REFUSED/);

    await t.ok("intercept", { action: "enable", patterns: ["/held"] });
    assert.match(await t.fails("navigate", { tab_id, url: `${t.site.origin}/held?page` }), /intercept has paused/);
    await t.ok("intercept", { action: "fulfill", status: 200, body: "<h1>Made up</h1>" });
    await until(async () => /# Made up/.test(await t.see()));
    assert.equal(seen(t, "/held").length, 2);
  });

  test("auth answers a Basic challenge on a tab's first load, and refuses wrong credentials", async (t) => {
    const url = t.site.route("/basic", ({ headers }, response) => {
      if (headers.authorization === `Basic ${btoa("zoe:open sesame")}`) response.writeHead(200, { "content-type": "text/html" }).end("<h1>Welcome</h1>");
      else response.writeHead(401, { "www-authenticate": 'Basic realm="Staff, only"' }).end("Denied");
    });
    assert.match(await t.fails("navigate", { url }), /asks for HTTP authentication.*auth action=provide/);
    await until(async () => (await t.ok("auth", { action: "status" })).json.realm === "Staff, only");
    assert.match(await t.fails("auth", { action: "provide", username: "zoe", password: "wrong" }), /rejected/);
    const { authenticated, via } = (await t.ok("auth", { action: "provide", username: "zoe", password: "open sesame" })).json;
    assert.deepEqual([authenticated, via], [true, "inline"]);
    await until(async () => /# Welcome/.test(await t.see()));
    assert.equal((await t.ok("auth", { action: "status" })).json.pending, false);
  });

  test("auth answers a fetch's Digest challenge, and cancels a page's", async (t) => {
    const nonce = randomBytes(8).toString("hex");
    const url = t.site.route("/digest", ({ headers }, response) => {
      const field = (name) => headers.authorization?.match(new RegExp(`\\b${name}="?([^",]+)`))?.[1];
      const parts = [hash("md5", "zoe:vault:pw"), nonce, field("nc"), field("cnonce"), "auth", hash("md5", "GET:/digest")];
      if (field("response") === hash("md5", parts.join(":"))) response.end("inside");
      else response.writeHead(401, { "content-type": "text/html", "www-authenticate": `Digest realm="vault", qop="auth", nonce="${nonce}"` }).end("<h1>Denied</h1>");
    });
    const tab_id = await t.open("<p>Start");
    assert.equal((await t.ok("auth", { action: "status" })).json.pending, false);
    await startFetch(t, "/digest");
    await until(async () => (await t.ok("auth", { action: "status" })).json.scheme === "digest");
    await t.ok("auth", { action: "provide", username: "zoe", password: "pw" });
    await t.saw("/digest", "200 inside");

    assert.match(await t.fails("navigate", { tab_id, url: t.site.crossSite(url) }), /asks for HTTP authentication/);
    assert.equal((await t.ok("auth", { action: "cancel" })).json.cancelled, true);
    await until(async () => /# Denied/.test(await t.see()));
  });

  test("throttle slows and cuts off every frame until it is cleared", async (t) => {
    serve(t, "/ping", "text/plain", "pong", { "cache-control": "no-store" });
    await t.open(`<iframe src="${t.site.crossSite(t.page("<p>Frame"))}"></iframe>`);
    const frame_id = await innerFrame(t);
    const pings = async () => [await fetched(t, "/ping"), await fetched(t, "/ping", { frame_id })];
    assert.equal((await t.ok("throttle", { preset: "offline" })).json.offline, true);
    assert.deepEqual(await pings(), ["failed", "failed"]);
    assert.deepEqual(seen(t, "/ping"), []);

    // The reply is held for ten minutes, so that it reaches the server and not the page.
    assert.equal((await t.ok("throttle", { latency: 600_000 })).json.throttle, "custom");
    await t.ok("execute", { code: `fetch("/ping?slow").then(() => (window.answered = true))` });
    await until(() => seen(t, "/ping").length === 1);
    assert.equal((await t.ok("execute", { code: "return Boolean(window.answered)" })).json, false);
    assert.equal((await t.ok("throttle", { clear: true })).json.throttle, "none");
    assert.deepEqual(await pings(), ["200 pong", "200 pong"]);
    assert.match(await t.fails("throttle"), /Give a `preset`/);
  });
}

export default (test, { hasDebugger }) => {
  if (!hasDebugger) return;
  captureCases(test);
  controlCases(test);
};
