// The Vault page, the stored format, and what needs the owner or a restart. Filling is in browser/cases/vault.mjs.
import assert from "node:assert/strict";
import { createDecipheriv, pbkdf2Sync } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as plainTest } from "node:test";
import { testsOn } from "../browser/suite.mjs";
import { devtoolsOf, POLL_MS } from "../support/devtools.mjs";
import { ownerOf } from "../support/owner.mjs";
import { until } from "../support/until.mjs";
import { LOGIN, PASSWORD, refusedTwice, store, USER } from "../support/vault.mjs";

const MASTER = "the owner's master password";
const vectors = JSON.parse(readFileSync(new URL("../../docs/vault.md", import.meta.url), "utf8").split("## Test vectors")[1].split(/```(?:json)?/)[1]);

/** Follows docs/vault.md with Node's own cryptography. */
function decrypt({ format, version, kdf, nonce, data }, master) {
  const key = pbkdf2Sync(master.normalize("NFC"), Buffer.from(kdf.salt, "base64"), kdf.rounds, 32, "sha256");
  const bytes = Buffer.from(data, "base64");
  const cipher = createDecipheriv("aes-256-gcm", key, Buffer.from(nonce, "base64"));
  cipher.setAAD(Buffer.from([format, version, kdf.name, kdf.rounds, kdf.salt].join(":"))).setAuthTag(bytes.subarray(-16));
  return { key: key.toString("base64"), plaintext: Buffer.concat([cipher.update(bytes.subarray(0, -16)), cipher.final()]).toString() };
}

plainTest("Node's crypto agrees with the published vectors", () => {
  assert.equal(vectors.length, 2);
  for (const { master, key, plaintext, record } of vectors) assert.deepEqual(decrypt(record, master), { key, plaintext });
});

const add = testsOn({ devtools: true });

/** Each test starts without a vault, and has the Vault page open. */
function test(name, run) {
  add(name, async (t) => {
    const owner = ownerOf(t.stack);
    try {
      const page = await owner.open("vault.html");
      const ask = (type, fields) => page.ask("vault", { type, ...fields });
      await ask("erase");
      await ask("configure", { settings: { autoLockMinutes: 15, secretsOverLinks: true } });
      await page.shows("Create your vault");
      const disk = () => page.evaluate(() => chrome.storage.local.get(null));
      const saved = async (master = MASTER) => JSON.parse(decrypt((await disk()).vault, master).plaintext).entries;
      await run(t, { page, ask, disk, saved });
    } finally {
      await owner.close();
    }
  });
}

function file(t, name, content) {
  writeFileSync(join(t.stack.stateDir, name), content);
  return join(t.stack.stateDir, name);
}

const focusOn = (page, selector) => until(() => page.evaluate((css) => document.activeElement.matches(css), selector), `the focus on ${selector}`);

/** Waits until a control is there. Unlike a click, this cannot miss when the list above it grows. */
async function focus(page, selector) {
  const take = (css) => {
    const control = [...document.querySelectorAll(css)].find((one) => one.checkVisibility());
    control?.focus();
    control?.select?.();
    return control === document.activeElement;
  };
  await until(() => page.evaluate(take, selector), selector);
}

async function activate(page, selector) {
  await focus(page, selector);
  await page.press(" ");
}

/** Types into one field after another, and submits. */
async function keyIn(page, ...texts) {
  for (const [index, text] of texts.entries()) {
    await page.send("Input.insertText", { text });
    await page.press(index < texts.length - 1 ? "Tab" : "Enter");
  }
}

test("the owner creates, adds, edits, locks and deletes by keyboard alone", async (t, { page, disk, saved }) => {
  const markup = "<img src=x onerror=alert(1)>";
  await focusOn(page, "#create input");
  await keyIn(page, MASTER, MASTER);
  await focusOn(page, "#add");
  await page.press("Enter");
  await focusOn(page, "#edit [name=url]");
  await keyIn(page, `${t.site.origin}/in`, markup, PASSWORD);
  await page.shows("login is saved");
  await page.shows(markup, "#logins tbody");
  const [{ origin, name, password }] = await saved();
  assert.deepEqual([origin, name, password], [t.site.origin, markup, PASSWORD]);
  const before = await disk();
  assert.equal(before.vault.kdf.rounds, 600_000);
  assert.doesNotMatch(JSON.stringify(before), /sésame|onerror|master password/);

  await page.tabTo("[aria-label^=Edit]");
  await page.press("Enter");
  await focusOn(page, "#edit [name=url]");
  await page.tabTo("#edit [name=totp]");
  await keyIn(page, "123");
  await page.shows("not base32", "#edit .problem");
  await page.press("Backspace", "Backspace", "Backspace");
  await keyIn(page, "gezd gnbv gy3t qojq");
  await page.shows("login is saved");
  await page.shows("2FA", "#logins tbody");
  assert.notEqual((await disk()).vault.nonce, before.vault.nonce);
  const got = (await t.ok("vault", { action: "get", origin })).json;
  assert.deepEqual(got, { origin, name, username: markup, url: `${origin}/in`, has_password: true, has_totp: true });
  for (const dark of [false, true]) {
    await page.emulate({ dark, width: 360 });
    assert.equal(await page.overflows(), false);
  }

  await page.tabTo("#lock");
  await page.press("Enter");
  await focusOn(page, "#unlock input");
  assert.doesNotMatch(await page.evaluate(() => document.body.innerHTML), /onerror/);
  await refusedTwice(t, "vault", { action: "list" }, /locked/);
  await keyIn(page, "a wrong one");
  await page.shows("not the master password");
  await keyIn(page, MASTER);
  await focusOn(page, "#add");
  await page.tabTo("[aria-label^=Delete]");
  await page.press("Enter");
  await focusOn(page, "#delete [data-closes]");
  await page.press("Shift+Tab", "Enter");
  await page.shows("No logins yet");
  assert.deepEqual(await saved(), []);
});

test("a backup outlives a new master password and an erased vault", async (t, { page, ask, saved }) => {
  await ask("create", { master: MASTER });
  await store(t);
  await activate(page, "#backup");
  const name = await until(() => readdirSync(t.stack.downloads).find((one) => /^browser-mcp-vault-.*json$/.test(one)), "the backup");
  const backup = join(t.stack.downloads, name);
  await until(() => JSON.parse(readFileSync(backup)), "the whole backup");
  // A copy would let an agent guess the master password at full speed.
  assert.doesNotMatch((await t.ok("download", { action: "list" })).text, /browser-mcp-vault/);
  assert.doesNotMatch((await t.call("download", { action: "latest" })).text, /browser-mcp-vault/);

  await activate(page, "[data-opens=rekey]");
  await focusOn(page, "#rekey input");
  await keyIn(page, MASTER, "another master", "another master");
  await page.shows("master password is changed");
  assert.equal((await saved("another master"))[0].password, PASSWORD);
  assert.match(await t.fails("vault", { action: "unlock", master: MASTER }), /not the master password/);

  await activate(page, "[data-opens=erase]");
  await focusOn(page, "#erase input");
  await keyIn(page, "erase");
  await activate(page, "#create [data-opens=restore]");
  await page.chooseFiles("#restore [name=file]", backup);
  await focus(page, "#restore [name=master]");
  await keyIn(page, "another master");
  await page.shows("not the master password of this backup", "#restore .problem");
  await focus(page, "#restore [name=master]");
  await keyIn(page, MASTER);
  await page.shows("Restored 1 login.");

  const { record, master } = vectors[1];
  await assert.rejects(ask("restore", { text: JSON.stringify({ ...record, version: 2 }), master }), /later version/);
  await ask("restore", { text: JSON.stringify(record), master: master.normalize("NFD") });
  assert.deepEqual((await saved()).map(({ password }) => password), [PASSWORD, "sésame, ouvre-toi"]);
});

test("an import reads a spreadsheet's file, and counts what it skipped", async (t, { page, ask, saved }) => {
  await ask("create", { master: MASTER });
  await page.shows("No logins yet");
  const rows = ["NAME;URL;USERNAME;PASSWORD;NOTE", 'Café;https://a.example/in;zoë;"p;ä""ss";', "", "App;android://x@com.app/;u;p;", "B;b.example;u;;"];
  const text = `${rows.join("\r\n")}\r\n`;
  await page.chooseFiles("#import-file", file(t, "wide.csv", Buffer.from(`\ufeff${text}`, "utf16le")));
  assert.match(await page.shows("Imported 1 login, skipped 2 rows", "#outcome"), /1 not for a website \(line 4\)\n1 without a password \(line 5\)/);
  await page.chooseFiles("#import-file", file(t, "legacy.csv", Buffer.from(text, "latin1")));
  await page.shows(/Imported 0 logins, skipped 3 rows.*1 already in the vault \(line 2\)/s, "#outcome");
  await page.chooseFiles("#import-file", file(t, "other.csv", "a,b\n1,2\n"));
  await page.shows("no header row", "#fault");
  assert.deepEqual((await saved()).map(({ origin, name, username, password }) => [origin, name, username, password]), [["https://a.example", "Café", "zoë", 'p;ä"ss']]);
});

test("racing writes all land, and the owner can keep secrets off the links", async (t, { page, ask, saved }) => {
  const { origin } = t.site;
  const created = await Promise.all([1, 2].map(() => t.call("vault", { action: "init", master: MASTER })));
  assert.deepEqual(created.map(({ isError }) => isError).toSorted(), [false, true]);
  const names = Array.from({ length: 8 }, (_, index) => `n${index}`);
  await Promise.all(names.map((name, index) => (index % 2 ? store(t, { name }) : ask("save", { entry: { url: origin, name, password: PASSWORD } }))));
  await store(t, { name: "n1", username: "other", password: "" });
  assert.deepEqual((await saved()).map(({ name, password }) => [name, password]), names.map((name) => [name, PASSWORD]));
  assert.deepEqual((await t.ok("vault", { action: "delete", origin, name: "n0" })).json, { origin, name: "n0", deleted: true });
  assert.deepEqual((await t.ok("vault", { action: "list" })).json.sites, { [origin]: names.slice(1) });

  await page.shows("Logins 7");
  await activate(page, "#over-links");
  await until(async () => !(await ask("state")).settings.secretsOverLinks, "the switch");
  await refusedTwice(t, "vault", { action: "set", origin, name: "new", password: "secret" }, /switched off/);
  const { unlocked, site_count, entry_count } = (await t.ok("extension")).json.vault;
  assert.deepEqual([unlocked, site_count, entry_count], [true, 1, 7]);
  await t.ok("vault", { action: "lock" });
  await refusedTwice(t, "vault", { action: "unlock", master: MASTER }, /switched off/);
  await page.shows("The vault is locked");
  await ask("erase");
  await refusedTwice(t, "vault", { action: "init", master: MASTER }, /switched off/);
  assert.equal((await ask("state")).initialized, false);
});

test("a filled page stays guarded and scrubbed after the service worker restarts", async (t, { ask }) => {
  const devtools = devtoolsOf(t.stack);
  await ask("create", { master: MASTER });
  await store(t);
  const tab_id = await t.open(`${LOGIN}<h1></h1><script>p.oninput = () => (document.querySelector("h1").innerText = p.value)</script>`);
  await t.ok("vault", { action: "fill" });
  await ask("lock");
  await devtools.inWorker("globalThis.isOld = true");
  await devtools.stopWorker();
  const soon = (work) => Promise.race([work, new Promise((resolve) => setTimeout(resolve, POLL_MS).unref())]);
  await until(async () => (await soon(ask("state"))) && devtools.inWorker("!globalThis.isOld", POLL_MS), "a new service worker");
  await until(async () => Object.values((await t.ok("extension")).json.links).every(Boolean), "both links");

  await refusedTwice(t, "execute", { tab_id, code: "report('ran')" }, /vault filled this page/);
  await refusedTwice(t, "extension", { action: "reload" }, /vault filled the page/);
  assert.match(await t.see({ tab_id }), /# \[hidden\]/);
  await t.ok("reload", { tab_id });
  await t.never("ran");
});

test("a filled page cannot be read through its popup, the history or a picture", async (t, { ask }) => {
  await ask("create", { master: MASTER });
  await store(t);
  const swap = "p.replaceWith(Object.assign(document.createElement('input'), { name: 'password', value: p.value }))";
  const tab_id = await t.open(`${LOGIN}<button onclick="window.open('${t.page("<h1>Popup</h1>")}')">Pop</button><button onclick="${swap}">Show</button>
    <script>onpageshow = (event) => report("restored", event.persisted)</script>`);
  await t.ok("vault", { action: "fill" });
  await t.ok("screenshot");
  await t.on("click", "Show");
  for (const tool of ["screenshot", "pdf"]) await refusedTwice(t, tool, {}, /password in the clear/);
  await refusedTwice(t, "record", { action: "start" }, /password in the clear/);

  await t.ok("navigate", { tab_id, url: t.page("<h1>Next</h1>") });
  await t.ok("execute", { code: "return 1" });
  await t.ok("back");
  // Whether the browser keeps the document alive is its own choice.
  await until(() => t.reports("restored").length === 2, "the page to show again");
  assert.equal((await t.call("execute", { code: "return 1" })).isError, t.reports("restored")[1]);

  await t.ok("reload");
  await t.on("click", "Pop");
  const popup = await until(async () => (await t.ok("tabs")).json.tabs.find(({ id, url }) => id !== tab_id && url.startsWith(t.site.origin)), "the popup");
  await t.ok("wait", { tab_id: popup.id, text: "Popup", timeout: 30_000 });
  await t.ok("vault", { action: "fill", tab_id });
  await refusedTwice(t, "execute", { tab_id: popup.id, code: "return opener.p.value.length" }, /vault filled this page/);
});

test("a frame of another site and its popup guard each other", async (t, { ask }) => {
  await ask("create", { master: MASTER });
  await store(t);
  const url = t.page(`<h1>Popup</h1>${LOGIN}`);
  const frame = t.page(`${LOGIN}<button onclick="window.popup = window.open('${url}')">Pop</button>`);
  for (const filled of ["frame", "popup"]) {
    const { tab_id } = (await t.ok("navigate", { url: t.site.crossSite(t.page(`<iframe src="${frame}"></iframe>`)) })).json;
    await t.on("click", "Pop");
    const popup = (await until(async () => (await t.ok("tabs")).json.tabs.find((tab) => tab.url === url), "the popup")).id;
    await t.ok("wait", { tab_id: popup, selector: "#p", timeout: 30_000 });
    const frame_id = (await t.ok("frames", { tab_id })).json.frames.find((one) => one.url === frame).frameId;
    const read = filled === "frame" ? { tab_id: popup, code: "return opener.p.value.length" } : { tab_id, frame_id, code: "return popup.p.value.length" };
    assert.equal((await t.ok("execute", read)).text, "0");
    await t.ok("vault", { action: "fill", origin: t.site.origin, tab_id: filled === "frame" ? tab_id : popup });
    await refusedTwice(t, "execute", read, /vault filled this page/);
    await t.ok("close", { tab_id: popup });
  }
});

test("auth answers a challenge with an entry of the challenging origin only", async (t, { ask }) => {
  await ask("create", { master: MASTER });
  await store(t, { password: "open sesame" });
  const expected = `Basic ${btoa(`${USER}:open sesame`)}`;
  const url = t.site.route("/basic", ({ headers }, response) => {
    if (headers.authorization === expected) response.writeHead(200, { "content-type": "text/html" }).end(`<h1>Got ${expected}</h1>`);
    else response.writeHead(401, { "www-authenticate": 'Basic realm="Staff"' }).end("Denied");
  });
  await t.fails("navigate", { url: t.site.crossSite(url) });
  await refusedTwice(t, "auth", { action: "provide", vault_name: "work" }, /no entry for http:\/\/localhost/);
  assert.ok(t.site.requests.every(({ headers }) => !headers.authorization));

  await t.fails("navigate", { url });
  assert.equal((await t.ok("auth", { action: "provide", vault_name: "work" })).json.via, "vault");
  await ask("lock");
  await until(async () => /# Got Basic \w+\[hidden\]/.test(await t.see()), "the page, scrubbed");
});
