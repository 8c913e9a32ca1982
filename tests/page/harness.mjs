// Runs cases against the page script in Chromium and in WebKitGTK, with one browser of each per process.
// PAGE_ENGINES=chromium narrows the run. The script runs in the page's own world here.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { chromium } from 'playwright-core';

const ENGINES = (process.env.PAGE_ENGINES ?? 'chromium,webkit').split(',').map((name) => name.trim());
const VIEWPORT = { width: 1280, height: 720 };
const START_LIMIT_MS = 120_000;
const HEAD = '<!doctype html><meta charset="utf-8"><title>Case</title><link rel="icon" href="data:,">';

const cleanups = [];
after(async () => {
  for (const cleanup of cleanups.toReversed()) await cleanup();
});

function lazy(make) {
  let made;
  return () => (made ??= make());
}

function onPath(...names) {
  const found = names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name))).find(existsSync);
  assert.ok(found, `${names[0]} is not on PATH`);
  return found;
}

function bundle(name) {
  return lazy(async () => {
    const entry = fileURLToPath(new URL(`../../extension/page/src/${name}.ts`, import.meta.url));
    const { outputFiles } = await build({ entryPoints: [entry], bundle: true, write: false, format: 'iife', target: 'es2022' });
    return outputFiles[0].text;
  });
}
const scripts = [bundle('probe'), bundle('main')];

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return server.address().port;
}

let routes = {};
const site = lazy(async () => {
  const server = createServer((request, response) => {
    const route = routes[new URL(request.url, 'http://site').pathname];
    if (typeof route === 'function') route(request, response);
    else if (route === undefined) response.writeHead(404).end();
    else response.writeHead(200, { 'content-type': 'text/html; charset=utf-8', 'cache-control': 'no-store' }).end(HEAD + route);
  });
  cleanups.push(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${await listen(server)}`;
});

async function startChromium() {
  const executablePath = process.env.CHROME_BIN ?? onPath('chromium', 'chromium-browser', 'google-chrome');
  const browser = await chromium.launch({ executablePath, timeout: START_LIMIT_MS });
  cleanups.push(() => browser.close());
  const tab = await browser.newPage({ viewport: VIEWPORT });
  const cdp = await tab.context().newCDPSession(tab);
  return {
    native: tab,
    cdp,
    goto: (url) => tab.goto(url, { timeout: START_LIMIT_MS }),
    async run(expression) {
      const { result, exceptionDetails } = await cdp.send('Runtime.evaluate', { expression, awaitPromise: true, returnByValue: true });
      if (exceptionDetails) throw new Error(exceptionDetails.exception?.description ?? exceptionDetails.text);
      return result.value;
    },
  };
}

/** Starts a program in a process group of its own, which ends with this process. */
function launch(program, args, options) {
  const child = spawn(onPath(program), args, { detached: true, stdio: 'ignore', ...options });
  const stop = (signal) => {
    try {
      process.kill(-child.pid, signal);
    } catch {
      // It has ended already.
    }
  };
  // Xvfb removes its socket on SIGTERM. The browser has nothing worth saving.
  const end = () => stop(program === 'Xvfb' ? 'SIGTERM' : 'SIGKILL');
  process.once('exit', end);
  cleanups.push(end);
  return child;
}
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(1));

function miniBrowser() {
  const folders = ['/usr/libexec', '/usr/lib', ...readdirSync('/usr/lib').filter((name) => name.includes('-linux-')).map((name) => `/usr/lib/${name}`)];
  const found = folders.flatMap((folder) => ['webkit2gtk-4.1', 'webkit2gtk-4.0', 'webkitgtk-6.0'].map((name) => join(folder, name, 'MiniBrowser'))).find(existsSync);
  assert.ok(found, "WebKitGTK's MiniBrowser is not installed");
  return found;
}

/** The driver cannot pick its own port, so another process may take the chosen one first. Then it exits, and is started again. */
async function startDriver(env) {
  const deadline = Date.now() + START_LIMIT_MS;
  while (Date.now() < deadline) {
    const placeholder = createServer();
    const port = await listen(placeholder);
    await once(placeholder.close(), 'close');
    const driver = launch('WebKitWebDriver', [`--port=${port}`, '--host=127.0.0.1'], { env });
    const url = `http://127.0.0.1:${port}`;
    while (driver.exitCode === null && Date.now() < deadline) {
      const status = await fetch(`${url}/status`).then((response) => response.json()).catch(() => undefined);
      if (status?.value?.ready) return url;
      await sleep(50);
    }
  }
  throw new Error('WebKitWebDriver did not start');
}

async function startWebKit() {
  const home = mkdtempSync(join(tmpdir(), 'page-webkit-'));
  cleanups.push(() => rmSync(home, { recursive: true, force: true, maxRetries: 10 }));
  const xvfb = launch('Xvfb', ['-displayfd', '3', '-screen', '0', '1400x1000x24', '-nolisten', 'tcp'], { stdio: ['ignore', 'ignore', 'ignore', 'pipe'] });
  const [display] = await once(xvfb.stdio[3], 'data', { signal: AbortSignal.timeout(START_LIMIT_MS) });
  const url = await startDriver({
    ...process.env,
    DISPLAY: `:${String(display).trim()}`,
    GDK_BACKEND: 'x11',
    NO_AT_BRIDGE: '1',
    GIO_USE_PROXY_RESOLVER: 'dummy',
    WEBKIT_DISABLE_COMPOSITING_MODE: '1',
    XDG_CACHE_HOME: home,
    XDG_CONFIG_HOME: home,
    XDG_DATA_HOME: home,
  });
  async function post(path, body) {
    const response = await fetch(url + path, { method: 'POST', body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`WebKit: ${value.error}: ${value.message}`);
    return value;
  }
  const alwaysMatch = { 'webkitgtk:browserOptions': { binary: miniBrowser(), args: ['--automation'] }, timeouts: { script: START_LIMIT_MS } };
  const { sessionId } = await post('/session', { capabilities: { alwaysMatch } });
  const command = (path, body) => post(`/session/${sessionId}${path}`, body);
  return {
    command,
    goto: (target) => command('/url', { url: target }),
    run: (expression) => command('/execute/sync', { script: `return ${expression}`, args: [] }),
  };
}

const browsers = { chromium: lazy(startChromium), webkit: lazy(startWebKit) };

async function openPage(engine, pages) {
  const [browser, origin] = await Promise.all([browsers[engine](), site()]);
  routes = pages;
  const page = {
    engine,
    origin,
    /** Playwright's page and a CDP session in Chromium; `command(path, body)` posts to WebDriver in WebKit. */
    native: browser.native,
    cdp: browser.cdp,
    command: browser.command,
    /** Runs statements as a global script, and gives the last one's value, awaited and passed through JSON. */
    async eval(js) {
      const text = await browser.run(`(async () => JSON.stringify([await (0, eval)(${JSON.stringify(js)})]))()`);
      return JSON.parse(text)[0] ?? undefined;
    },
    /** The whole reply. `extra` holds further fields of the request, such as `watch`. */
    async op(op, args = {}, extra = {}) {
      return JSON.parse(await browser.run(`browserMcp.handle(${JSON.stringify({ op, args, ...extra })})`));
    },
    /** The result of an operation that must succeed. */
    async ok(op, args, extra) {
      const reply = await page.op(op, args, extra);
      assert.ok(!reply.error, `${op} failed: ${reply.error?.code}: ${reply.error?.message}`);
      return reply.ok;
    },
    /** The id of a selector's first match, visible ones first. */
    async id(selector) {
      const { visible, hidden } = await page.ok('locate', { selector });
      const [line] = [...visible, ...hidden];
      assert.ok(line, `nothing matches ${selector}`);
      return line.id;
    },
    /** The page script's source, for running it in a child frame. */
    script: scripts[1],
    async goto(path) {
      await browser.goto(origin + path);
      for (const script of scripts) await browser.run(`void (() => {${await script()}})()`);
    },
  };
  await page.goto('/');
  return page;
}

/**
 * Declares one test for each engine. `html` is the page's body, or an object from paths to bodies or
 * request handlers, of which `/` is opened. `engines` narrows a case that needs one browser's own tools.
 */
export function pageTest(name, html, run, { engines = ENGINES } = {}) {
  for (const engine of ENGINES.filter((one) => engines.includes(one))) {
    test(`${name} [${engine}]`, async () => run(await openPage(engine, typeof html === 'string' ? { '/': html } : html)));
  }
}
