// Both built relays and the built extension, each of which can be stopped alone, with a proxy on each link.
import assert from "node:assert/strict";
import { once } from "node:events";
import { cpSync, existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { WebSocket } from "ws";
import { startGateway } from "../../scripts/gateway.mjs";
import { findChromium } from "../links/browser.mjs";
import { post, toolCall } from "../relay/harness.mjs";
import { quietPort } from "../support/port.mjs";
import { makeTempDir, removeTempDir, root, serverBinary, startProgram } from "../support/program.mjs";
import { until } from "../support/until.mjs";
import { startProxy } from "./proxy.mjs";

export const LINKS = ["gateway", "local"];
export const TOKEN = "a-long-enough-device-token";
/** Pairing covers the port, so the local server and its proxy share one, on two loopback addresses. */
const SERVER_HOST = "127.0.0.2";
const BROWSER_FLAGS = [
  "--headless",
  "--no-sandbox",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--password-store=basic",
  "--remote-debugging-port=0",
];

/** A gateway that keeps its port and data when it restarts. */
export async function startRestartableGateway(devices, vars = {}) {
  const [dataDir, port] = [makeTempDir(), await quietPort(28_000)];
  const DEVICE_TOKENS = JSON.stringify(Object.fromEntries(devices.map((id) => [id, TOKEN])));
  const start = (more) => startGateway({ port, dataDir, vars: { DEVICE_TOKENS, ...vars, ...more } });
  let running = await start();
  return {
    port,
    url: running.url,
    async restart(more) {
      await running.stop();
      running = await start(more);
    },
    async stop() {
      await running.stop();
      removeTempDir(dataDir);
    },
  };
}

/** A browser and its local server. No DevTools client is attached, as one would keep the service worker alive. */
export async function startDevice(gateway, deviceId, vars = {}) {
  const [dir, port] = [makeTempDir(), await quietPort(28_000)];
  const [state, profile, extension] = ["state", "profile", "extension"].map((name) => join(dir, name));
  const proxies = {
    local: await startProxy(port, { host: SERVER_HOST, port }),
    gateway: await startProxy(0, { host: "127.0.0.1", port: gateway.port }),
  };
  const urls = { gateway: `${gateway.url}/mcp/${deviceId}?token=${TOKEN}`, local: `http://${SERVER_HOST}:${port}/mcp` };
  let server, browser;

  async function startServer(more) {
    const flags = ["--json", "--bind", SERVER_HOST, "--port", `${port}`, "--state-dir", state];
    server = startProgram(serverBinary, flags, { env: { ...vars, ...more } });
    await server.firstLine();
  }

  function startBrowser() {
    rmSync(join(profile, "DevToolsActivePort"), { force: true });
    const flags = [...BROWSER_FLAGS, `--user-data-dir=${profile}`, `--load-extension=${extension}`, "about:blank"];
    browser = startProgram(findChromium(), flags);
  }

  /** A call with no session, which gives `{text, isError}`. */
  async function call(link, tool, args, id) {
    const { json, text } = await post(urls[link], toolCall(tool, args, id), { "mcp-protocol-version": "2025-11-25" });
    assert.ok(json?.result, text);
    return { id: json.id, text: json.result.content.map((block) => block.text).join("\n"), isError: json.result.isError === true };
  }

  async function stopServiceWorker() {
    const file = join(profile, "DevToolsActivePort");
    const read = () => existsSync(file) && readFileSync(file, "utf8").match(/^(\d+)\n(.+)/)?.slice(1);
    const [debuggingPort, path] = await until(read, "the debugging port", { timeout: 300_000 });
    const targets = await (await fetch(`http://127.0.0.1:${debuggingPort}/json/list`)).json();
    const { id: targetId } = targets.find(({ type, url }) => type === "service_worker" && url.endsWith("/background.js"));
    const socket = new WebSocket(`ws://127.0.0.1:${debuggingPort}${path}`);
    await once(socket, "open");
    socket.send(JSON.stringify({ id: 1, method: "Target.closeTarget", params: { targetId } }));
    assert.equal(JSON.parse((await once(socket, "message"))[0]).error, undefined);
    socket.close();
  }

  await startServer();
  cpSync(join(root, "dist/extension/chromium"), extension, { recursive: true });
  const { secret } = JSON.parse(readFileSync(join(state, "pairing.json"), "utf8"));
  const launch = {
    version: 1,
    local: { url: `http://127.0.0.1:${port}`, secret },
    gateway: { url: `http://127.0.0.1:${proxies.gateway.port}`, deviceId, token: TOKEN },
  };
  writeFileSync(join(extension, "launch.json"), JSON.stringify(launch));
  startBrowser();

  return {
    urls,
    proxies,
    call,
    stopServiceWorker,
    /** Waits until the browser answers on both links. */
    async serves() {
      for (const link of LINKS) {
        await until(async () => !(await call(link, "status")).isError, `the ${link} link`, { timeout: 240_000 });
      }
    },
    async restartServer(more) {
      await server.stop("SIGKILL");
      await startServer(more);
    },
    async restartBrowser() {
      await browser.stop();
      startBrowser();
    },
    async stop() {
      await Promise.all([browser.stop(), server.stop()]);
      for (const link of LINKS) proxies[link].stop();
      removeTempDir(dir);
    },
  };
}

/** Opens a page whose button tells the site of each click. With `holds`, no click ends until `finish()`. */
export async function openButton(device, site, link, { holds = false } = {}) {
  const path = `/clicked/${crypto.randomUUID()}`;
  const { promise: finished, resolve: finish } = Promise.withResolvers();
  site.route(path, async (_, response) => {
    if (holds) await finished;
    response.end();
  });
  const url = site.page(`<button onclick="const r = new XMLHttpRequest(); r.open('POST', '${path}', false); r.send()">Pay</button>`);
  // Two sites never share a process, so one link's held click cannot block the other's.
  const opened = await device.call(link, "navigate", { url: link === "local" ? site.crossSite(url) : url });
  assert.ok(!opened.isError, opened.text);
  const args = { selector: "button", tab_id: Number(opened.text.match(/"tab_?id":(\d+)/i)[1]) };
  const clicks = () => site.requests.filter((request) => request.path === path).length;
  return {
    args,
    clicks,
    finish,
    click: (id) => device.call(link, "click", args, id),
    clicked: () => until(() => clicks() > 0, "the click to reach the site"),
    /** A tab's calls take turns, so any repeat of the click would have run before this read. */
    async assertClickedOnce() {
      await until(async () => !(await device.call(link, "snapshot", { tab_id: args.tab_id })).isError, "a snapshot");
      assert.equal(clicks(), 1);
    },
  };
}
