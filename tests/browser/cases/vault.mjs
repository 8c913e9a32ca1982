import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { LOGIN, PASSWORD, refusedTwice, store, USER } from "../../support/vault.mjs";

const MASTER = "an agent's master password";
const KEY = "GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ";

/** Every code that was current at some moment since `from`. */
function codesSince(from) {
  const first = Math.floor(from / 30_000);
  return Array.from({ length: Math.floor(Date.now() / 30_000) - first + 2 }, (_, step) => {
    const counter = Buffer.alloc(8);
    counter.writeUInt32BE(first + step, 4);
    const tag = createHmac("sha1", "12345678901234567890").update(counter).digest();
    return String((tag.readUInt32BE(tag[19] & 15) & 0x7fffffff) % 1e6).padStart(6, "0");
  });
}

export default function (add, { hasDebugger }) {
  const test = (name, run) =>
    add(name, async (t) => {
      const { initialized } = (await t.ok("vault", { action: "status" })).json;
      await t.ok("vault", { action: initialized ? "unlock" : "init", master: MASTER });
      try {
        await store(t, { totp: KEY });
        await run(t);
      } finally {
        await t.call("vault", { action: "lock" });
      }
    });
  const fill = async (t, args) => (await t.ok("vault", { action: "fill", ...args })).json;

  test("vault logs in, and guards the page until it navigates", async (t) => {
    t.site.route("/session", (_, response) => response.writeHead(200, { "content-type": "text/html" }).end("<h1>Welcome</h1>"));
    const other = await t.open("<h1>Other</h1>");
    await t.open(`<input type=search aria-label=Search>${LOGIN}<button onclick="p.type = 'text'; history.pushState(0, '', '#shown')">Show</button>`);
    const { filled, fields, name } = await fill(t);
    assert.deepEqual([name, filled, fields], ["work", ["username", "password"], { username: true, password: true, totp: false }]);
    await t.saw("p", PASSWORD);
    await t.on("click", "Show");

    await refusedTwice(t, "execute", { code: "report('ran')" }, /vault filled this page/);
    await refusedTwice(t, "get", { property: "count", selector: "[value^=s]" }, /vault filled this page/);
    await refusedTwice(t, "press", { key: "Control+c" }, /vault filled this page/);
    if (hasDebugger) {
      for (const tool of ["har", "ws"]) await refusedTwice(t, tool, {}, /request bodies/);
      await refusedTwice(t, "intercept", { action: "mock", patterns: ["*"], body: "x" }, /vault filled this page/);
    }
    assert.equal((await t.ok("get", { property: "value", selector: "#p" })).json.value, null);
    assert.match((await t.ok("get", { property: "styles", selector: "#p", style_property: "-webkit-text-security" })).text, /disc/);
    const tab_id = (await t.ok("status")).json.tab_id;
    await t.ok("execute", { tab_id: other, code: "return 1" });

    assert.deepEqual((await fill(t, { tab_id, submit: true })).filled, ["username", "password", "submit"]);
    await t.ok("wait", { text: "Welcome", timeout: 30_000 });
    const posts = t.site.requests.filter(({ path }) => path === "/session");
    assert.deepEqual(posts.map(({ body }) => Object.fromEntries(new URLSearchParams(body))), [{ u: USER, x7: PASSWORD }]);
    assert.equal((await t.ok("execute", { code: "return document.body.innerText" })).text, "Welcome");
    if (hasDebugger) await t.until(async () => (await t.ok("har", { filter: "session" })).text.includes('&x7=***"'), "the masked request");
    assert.deepEqual(t.reports("ran"), []);
  });

  test("vault takes a login step by step, up to a code in six boxes", async (t) => {
    const began = Date.now();
    await t.open(`<form id=f></form><script>
      const steps = [
        '<label>Email <input type=email name=a></label><input type=password hidden name=decoy>',
        '<input type=email readonly value=shown><input type=password name=a>',
        '<div>' + '<input maxlength=1 name=a style="width: 30px">'.repeat(6) + '</div>',
        '<label>Authentication code <input name=a></label>',
        'Done',
      ];
      const next = () => (f.innerHTML = steps.shift() + '<button>Next</button>');
      f.onsubmit = (event) => {
        event.preventDefault();
        const data = new FormData(f);
        report('step' + (5 - steps.length), data.getAll('a').join('') + (data.get('decoy') ?? ''));
        next();
      };
      next();
    </script>`);
    for (const part of ["username", "password", "totp", "totp"]) assert.deepEqual((await fill(t, { submit: true })).filled, [part, "submit"]);
    await t.saw("step1", USER);
    await t.saw("step2", PASSWORD);
    for (const step of ["step3", "step4"]) {
      const code = await t.until(() => t.reports(step)[0], step);
      assert.ok(codesSince(began).includes(code), code);
    }
  });

  test("vault fills only a password field in a frame of the entry's origin", async (t) => {
    const login = t.page(LOGIN);
    const foreign = t.site.crossSite(login);
    await t.open(`<iframe src="${foreign}"></iframe><label>Comment <input id=c oninput="report('c')"></label>`);
    const ref = await t.ref("Secret");
    await refusedTwice(t, "vault", { action: "fill" }, /belongs to http:\/\/localhost/);
    await refusedTwice(t, "vault", { action: "fill", password_selector: ref }, /belongs to http:\/\/localhost/);
    await refusedTwice(t, "vault", { action: "fill", username_selector: "#c", password_selector: "#c" }, /not a password field/);
    await t.never("c");

    await t.ok("navigate", { url: foreign });
    await refusedTwice(t, "vault", { action: "fill" }, /no entry for http:\/\/localhost/);
    await refusedTwice(t, "vault", { action: "fill", origin: t.site.origin }, /belongs to http:\/\/localhost/);
    await t.never("p");
    assert.deepEqual(t.reports("u"), []);

    await t.ok("navigate", { url: t.site.crossSite(t.page(`<iframe src="${login}"></iframe>`)) });
    await t.ref("Secret");
    await fill(t, { origin: t.site.origin, username_selector: "#u", password_selector: "#p" });
    await t.saw("p", PASSWORD);
    await refusedTwice(t, "execute", { code: "return 1" }, /vault filled this page/);
  });

  test("vault scrubs what a page echoes, also once it is locked", async (t) => {
    const echo = `<pre id=echo></pre><script>p.addEventListener('input', () => {
      const forms = [p.value, encodeURIComponent(p.value), JSON.stringify(p.value), btoa(unescape(encodeURIComponent(p.value)))];
      echo.textContent = forms.map((form) => 'echo ' + form).join('\\n');
      document.title = localStorage.kept = p.value;
      console.log('typed', p.value);
    })</script>`;
    await t.open(LOGIN + echo);
    const seen = [(await t.ok("vault", { action: "fill" })).text, (await t.ok("vault", { action: "get" })).text];
    await t.ok("vault", { action: "lock" });
    await refusedTwice(t, "vault", { action: "fill" }, /locked/);
    const reads = [["snapshot"], ["extract", { mode: "html" }], ["storage", { action: "get", key: "kept" }], ["tabs"], ["console"]];
    for (const [tool, args] of reads) seen.push((await t.ok(tool, args)).text);
    seen.push((await t.ok("batch", { steps: reads.map(([tool, args]) => ({ tool, args })) })).text);
    assert.equal((await t.ok("get", { property: "text", selector: "#echo" })).text.match(/\[hidden\]/g).length, 4);
    for (const text of seen) assert.doesNotMatch(text, new RegExp(`same|${Buffer.from(PASSWORD).toString("base64").slice(0, 8)}`));
  });
}
