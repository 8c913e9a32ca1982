// From an empty gateway to a signed-in agent, as a person does it: Chromium, the built extension and the official client.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { encode } from "uqr";
import { startBrowser } from "../links/browser.mjs";
import { send } from "../relay/harness.mjs";
import { connect } from "../support/client.mjs";
import { until } from "../support/until.mjs";
import { ADMIN_TOKEN, start, submit } from "./support.mjs";

const CLIENT_NAME = '<img src=x> "Agent" & Co';
const callback = createServer((_, response) => response.end("Signed in"));
const violations = [];
let gateway, browser, page, desk;

const button = (name, within = page) => within.getByRole("button", { name, exact: true });
const row = (text) => page.getByRole("listitem").filter({ hasText: text });
/** Set SCREENSHOTS to a folder to see the pages. */
const screenshot = (name) => process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });

async function press(name, within) {
  await Promise.all([page.waitForEvent("load"), button(name, within).click()]);
}

async function cookieHeader() {
  return (await browser.context.cookies(gateway.url)).map(({ name, value }) => `${name}=${value}`).join("; ");
}

/** Compares the drawn modules with another encoder's, under whichever mask was chosen. */
async function showsQrCodeOf(text) {
  const path = await page.getByRole("img").locator("path").getAttribute("d");
  const drawn = [...path.matchAll(/M(\d+ \d+)/g)].map(([, cell]) => cell).join();
  return [0, 1, 2, 3, 4, 5, 6, 7].some((maskPattern) => {
    const { data } = encode(text, { ecc: "M", boostEcc: true, border: 4, maskPattern });
    return data.flatMap((line, y) => line.flatMap((dark, x) => (dark ? [`${x} ${y}`] : []))).join() === drawn;
  });
}

/** What an MCP host keeps for OAuth. It registers one loopback port and listens on another. */
function oauthProvider(more) {
  const kept = {};
  return {
    kept,
    redirectUrl: `http://127.0.0.1:${callback.address().port}/callback`,
    clientMetadata: { client_name: CLIENT_NAME, redirect_uris: ["http://127.0.0.1/callback"] },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => (kept.verifier = verifier),
    invalidateCredentials: () => delete kept.tokens,
    redirectToAuthorization: (url) => page.goto(url.href),
    ...more,
  };
}

async function signIn(authProvider, url, consent) {
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const [first, client] = [transport(), new Client({ name: "sdk", version: "1" })];
  await assert.rejects(new Client({ name: "sdk", version: "1" }).connect(first), UnauthorizedError);
  await consent();
  await page.getByLabel("Device token").fill(desk.token);
  await press("Allow");
  assert.equal(await page.locator("body").innerText(), "Signed in");
  await first.finishAuth(new URL(page.url()).searchParams.get("code"));
  await client.connect(transport());
  return client;
}

const serves = (client) => until(async () => !(await client.callTool({ name: "tabs", arguments: {} })).isError, "the browser to serve a call");

before(async () => {
  await once(callback.listen(0, "127.0.0.1"), "listening");
  await Promise.all([start().then((started) => (gateway = started)), startBrowser().then((started) => (browser = started))]);
  page = await browser.context.newPage();
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && violations.push(message.text()));
});

after(async () => {
  await Promise.all([browser?.stop(), gateway?.stop()]);
  callback.close();
});

test("the admin adds a device, and its pairing string connects the extension", async () => {
  await page.goto(`${gateway.url}/admin`);
  await page.getByLabel("Admin token").fill("wrong");
  await press("Log in");
  assert.match(await page.getByRole("alert").innerText(), /not the admin token/);
  await page.getByLabel("Admin token").fill(ADMIN_TOKEN);
  await press("Log in");
  await page.getByLabel("Device ID").fill("desk");
  await press("Add");
  await screenshot("pairing");
  const pairing = await page.locator("#pairing").innerText();
  assert.ok(await showsQrCodeOf(pairing));
  desk = gateway.device("desk", await page.locator("#token").innerText());

  await browser.page.bringToFront();
  await browser.gateway.section.locator("[name=address]").fill(pairing);
  assert.ok(!(await browser.page.evaluate(() => JSON.stringify(localStorage))).includes(desk.token));
  await browser.gateway.connect({ address: pairing });
  await browser.gateway.connected();
  assert.equal(await browser.gateway.value("mcpUrl"), desk.mcp);

  await page.bringToFront();
  await page.goto(`${gateway.url}/admin`);
  await page.getByLabel("Device ID").fill("desk");
  await press("Add");
  assert.match(await page.getByRole("alert").innerText(), /already a device/);
  assert.match(await row("desk").innerText(), /online/);
  assert.ok(!(await page.content()).includes(desk.token));
  await screenshot("devices");
});

test("the official client registers, signs in, refreshes, and is revoked on the owner's page", async (t) => {
  const provider = oauthProvider();
  const client = await signIn(provider, `${desk.mcp}?tools=core`, async () => {
    await page.getByLabel("Device token").fill("wrong");
    await press("Allow");
    assert.match(await page.getByRole("alert").innerText(), /token is wrong/);
    assert.equal(await page.locator("#client").innerText(), CLIENT_NAME);
    assert.equal(await page.locator("#redirect").innerText(), new URL(provider.redirectUrl).host);
    assert.equal(await page.getByLabel("Toolset").inputValue(), "core");
    await screenshot("consent");
  });
  t.after(() => client.close());
  await serves(client);

  const spent = provider.kept.tokens.refresh_token;
  provider.kept.tokens.access_token = "expired";
  await serves(client);
  assert.notEqual(provider.kept.tokens.refresh_token, spent);

  await page.goto(`${gateway.url}/agents`);
  await page.getByLabel("Device ID").fill("desk");
  await page.getByLabel("Device token").fill(desk.token);
  await press("Log in");
  assert.match(await row(CLIENT_NAME).innerText(), /OAuth, through 127\.0\.0\.1:\d+ · only core/);
  await screenshot("agents");
  await press("Revoke", row(CLIENT_NAME));
  await assert.rejects(client.listTools(), UnauthorizedError);
  await press("Deny");
  assert.equal(new URL(page.url()).searchParams.get("error"), "access_denied");
});

test("the official client signs in with a metadata document", async (t) => {
  const client_id = "https://app.example/client.json";
  const provider = oauthProvider({ clientMetadataUrl: client_id });
  gateway.documents.set(client_id, () => Response.json({ client_id, ...provider.clientMetadata }));
  const client = await signIn(provider, desk.mcp, async () => assert.match(await page.locator("dl").innerText(), /described by app\.example/));
  t.after(() => client.close());
  await serves(client);
});

test("a reading token from the owner's page cannot act in the browser", async (t) => {
  await page.goto(`${gateway.url}/agents/desk`);
  await page.getByLabel("Name").fill("Reader");
  await page.getByLabel("Reading only").check();
  await press("Make token");
  const agent = await connect(desk.mcp, { token: await page.locator("#token").innerText() });
  t.after(agent.close);
  await agent.ok("status");
  assert.match(await agent.fails("navigate", { url: "about:blank" }), /may only read/);
});

test("forged forms change nothing, and no page can be framed", async () => {
  const cookie = await cookieHeader();
  for (const [path, fields] of [["/admin", { action: "remove", device: "desk" }], ["/agents/desk", { action: "add", name: "Forged" }]]) {
    const { text, headers } = await send(`${gateway.url}${path}`, { headers: { cookie } });
    assert.match(headers["content-security-policy"], /default-src 'none'.*frame-ancestors 'none'/);
    const [, key] = text.match(/name="key" value="(\w+)"/);
    assert.equal((await submit(`${gateway.url}${path}`, fields, { cookie })).status, 403);
    assert.equal((await submit(`${gateway.url}${path}`, { ...fields, key }, { cookie, origin: "https://app.example" })).status, 403);
    assert.equal((await submit(`${gateway.url}${path}`, { ...fields, key })).status, 401);
  }
  const rotate = { method: "POST", headers: { cookie, origin: "https://app.example" } };
  assert.equal((await send(`${gateway.url}/admin/api/devices/desk/rotate`, rotate)).status, 403);
  assert.deepEqual((await desk.grants("GET")).json.grants.map(({ name }) => name), [CLIENT_NAME, "Reader"]);
  assert.equal((await send((await gateway.authorization(desk)).page)).headers["x-frame-options"], "DENY");
});

test("disabling a device tells its browser, and logging out ends the login", async () => {
  const cookie = await cookieHeader();
  await page.goto(`${gateway.url}/agents/desk`);
  await press("Log out");
  assert.equal((await send(`${gateway.url}/agents/desk`, { headers: { cookie } })).status, 401);

  await page.goto(`${gateway.url}/admin`);
  await press("Clients", row("desk"));
  assert.ok((await row("sdk").count()) > 0);
  await page.goto(`${gateway.url}/admin`);
  await press("Disable", row("desk"));
  await browser.page.bringToFront();
  await browser.gateway.shows("credentials");

  await page.bringToFront();
  await page.getByText("Rotate or remove").click();
  await press("Remove device");
  assert.equal(await row("desk").count(), 0);
  assert.equal((await send(`${gateway.url}/devices`, { headers: { cookie } })).status, 200);
  await press("Log out");
  assert.equal((await send(`${gateway.url}/devices`, { headers: { cookie } })).status, 401);
  assert.deepEqual(violations, []);
});
