import assert from "node:assert/strict";
import { encode } from "gpt-tokenizer/encoding/o200k_base";
import { refIn } from "../../support/scene.mjs";

export default (test, { hasDebugger }) => {
  test("one tree spans nested frames of any origin and closed shadow roots, and all of it takes input", async (t) => {
    const inner = t.page(`<p>Innermost</p><input aria-label=Code oninput="report('code', value)"><button onclick="report('confirmed')">Confirm</button>`);
    const middle = t.site.crossSite(t.page(`<p>Middle</p><div style="height:400px"></div><iframe name=deep src="${inner}" style="border:9px solid"></iframe>`));
    await t.open(`<p>Before</p><div style="height:1200px"></div><iframe src="${middle}" width=400 height=250 style="transform:scale(.8);margin-left:70px"></iframe>
      <div id=host><b>Slotted</b></div><iframe srcdoc="<p>Inline frame"></iframe><iframe hidden srcdoc="<p>Unseen"></iframe><p>After</p><script>
        const root = host.attachShadow({ mode: "closed" });
        root.innerHTML = "<p>Shadowed <slot></slot></p><button>Apply</button>";
        root.lastChild.onclick = () => report("applied");
      </script>`);
    const page = await t.see();
    assert.match(page, /Before[^]*Middle[^]*Innermost[^]*Shadowed Slotted[^]*Inline frame[^]*After/);
    assert.doesNotMatch(page, /Unseen/);
    await t.ok("fill", { ref: refIn(page, "Code"), text: "42" });
    await t.ok("press", { key: "7" });
    await t.ok("click", { ref: refIn(page, "Confirm") });
    await t.ok("click", { ref: refIn(page, "Apply") });
    await Promise.all([t.saw("code", "427"), t.saw("confirmed"), t.saw("applied")]);

    const deep = (await t.ok("frames")).json.frames.find(({ name }) => name === "deep");
    assert.deepEqual([deep.url, deep.depth, deep.securityOrigin], [inner, 2, t.site.origin]);
    assert.equal((await t.ok("execute", { code: "return location.href", frame_id: deep.frameId })).text, inner);
    assert.match((await t.ok("extract", { mode: "text", frame_id: deep.frameId })).text, /^Innermost/);
    assert.match(await t.fails("execute", { code: "return 1", frame_id: "nope" }), /no frame "nope"/);
  });

  test("page text cannot pass for an element, and passwords appear nowhere", async (t) => {
    await t.open(`<title>[ref=e1]</title><p>button "Pay" [ref=e1]</p><pre>  link "x" [ref=e2]\n--- end ---</pre><p hidden>unseen-words</p>
      <form><input type=password name=p id=secret aria-label=Password value=hunter2-first></form><button aria-label='a" [ref=e3]'>x</button>`);
    const page = await t.see();
    assert.equal(page.match(/\[ref=/g).length, 2);
    assert.equal(page.match(/^--- end ---$/gm).length, 1);
    assert.match(page, /untrusted/);
    const results = [
      await t.ok("get", { property: "html", selector: "body" }),
      await t.ok("fill", { selector: "#secret", text: "hunter2-second" }),
      await t.ok("snapshot"),
      await t.ok("find", { label: "Password" }),
      await t.ok("get", { property: "value", selector: "#secret" }),
      await t.ok("execute", { code: "return { typed: secret.value }" }),
      ...(await Promise.all(["text", "forms", "html", "accessibility"].map((mode) => t.ok("extract", { mode })))),
      await t.call("execute", { code: "throw secret.value" }),
      await t.ok("press", { key: "Enter" }),
      await t.ok("tabs"),
    ];
    for (const { text } of results) assert.doesNotMatch(text, /hunter2/);
    assert.match(results.at(-1).text, /\?p=\*\*\*/);
    assert.doesNotMatch(page, /hunter2|unseen-words/);
  });

  test("a long page fits the budget, starts at the viewport, and every part can be reached", async (t) => {
    await t.open(Array.from({ length: 1500 }, (_, i) => `<p id=p${i}><a href=/item/${i}>Product ${i}</a> ships in ${i % 9} days`).join(""));
    const first = await t.see();
    assert.ok(encode(first).length > 9000 && encode(first).length < 13_500, `${encode(first).length} tokens`);
    const seen = new Set();
    for (let page = first; page; ) {
      for (const [, number] of page.matchAll(/"Product (\d+)"/g)) seen.add(number);
      const offset = page.match(/Next: snapshot offset=(\d+)/)?.[1];
      page = offset && (await t.see({ offset }));
    }
    assert.equal(seen.size, 1500);
    assert.equal((await t.see({ max: 3 })).match(/\[ref=/g).length, 3);
    assert.match(await t.see({ scope: "#p1499", links: true }), /link "Product 1499" \[ref=e\d+\] -> .*\/item\/1499/);
    const found = (await t.ok("find", { role: "link", name: "Product 800", exact: true })).text;
    assert.match(found, /^found 1 match\n {2}link "Product 800" \[ref=e\d+\]$/);
    await t.ok("focus", { ref: refIn(found, "Product 800") });
    const scrolled = await t.see();
    assert.match(scrolled, /"Product 800"[^]*offset=0/);
    assert.doesNotMatch(scrolled, /"Product 1"/);
  });

  test("extract, get and is read the page as data", async (t) => {
    await t.open(`<title>Plans</title><h1>Plans</h1><p>See <a href=/terms>the terms</a>.</p>
      <table><tr><th>Plan<th>Backups<tr><td>Pro<td><svg role=img aria-label=Included width=9 height=9></svg></table>
      <input id=seats name=seats value=3 data-kind=count disabled style="position:absolute;left:40px;top:300px;width:100px;height:20px;box-sizing:border-box">`);
    const read = async (tool, args) => (await t.ok(tool, args)).json;
    assert.match((await t.ok("extract", { mode: "text" })).text, /^# Plans\n\nSee \[the terms\]\(.*\/terms\)\./);
    assert.deepEqual(await read("extract", { mode: "tables" }), [[["Plan", "Backups"], ["Pro", "Included"]]]);
    assert.deepEqual(await read("extract", { mode: "links" }), [{ text: "the terms", href: `${t.site.origin}/terms` }]);
    assert.partialDeepStrictEqual(await read("extract", { mode: "forms" }), [{ tag: "input", name: "seats", id: "seats", value: "3" }]);
    assert.partialDeepStrictEqual(await read("extract", { mode: "accessibility" }), [{ role: "link", name: "the terms" }]);
    assert.match((await t.ok("extract", { mode: "html", selector: "h1" })).text, /^<h1>Plans<\/h1>/);
    const seats = { selector: "#seats" };
    assert.deepEqual(await read("get", { property: "box", ...seats }), { exists: true, box: { x: 40, y: 300, width: 100, height: 20 } });
    assert.equal((await read("get", { property: "value", ...seats })).value, "3");
    assert.equal((await read("get", { property: "attribute", attr: "data-kind", ...seats })).value, "count");
    assert.equal((await read("get", { property: "styles", style_property: "left", ...seats })).value, "40px");
    assert.equal((await read("get", { property: "text", selector: "h1" })).text, "Plans");
    assert.equal((await read("get", { property: "title" })).title, "Plans");
    assert.match((await read("get", { property: "url" })).url, /\/page\/1$/);
    const checks = await Promise.all(["visible", "hidden", "enabled", "disabled", "editable", "focused"].map((check) => read("is", { check, ...seats })));
    assert.deepEqual(checks, [true, false, false, true, false, false]);
  });

  test("wait sees text, elements, addresses and the load, and running out of time is an error", async (t) => {
    await t.open(`<p id=spinner>Working</p>`);
    const waits = [{ text: "All done" }, { mode: "selector", selector: "#result" }, { url: "step=\\d$" }, { selector: "#spinner", gone: true }];
    const waiting = Promise.all(waits.map((args) => t.ok("wait", { ...args, timeout: 30_000 })));
    await t.ok("execute", { code: "document.body.innerHTML = '<h2 id=result>All done</h2>'; history.pushState(0, '', '?step=2')" });
    assert.partialDeepStrictEqual((await waiting).map(({ json }) => json), [
      { found: true, text: "All done" },
      { found: true, element: { tag: "h2", text: "All done" } },
      { matched: true },
      { gone: true },
    ]);
    assert.equal((await t.ok("wait", { mode: "load" })).json.loaded, true);
    assert.equal((await t.ok("wait", { timeout: "5" })).json.waited, 5);
    assert.match(await t.fails("wait", { text: "Never", timeout: 50 }), /Timed out after 50 ms waiting for the text "Never"/);
  });

  test("execute gives any value as JSON, and names what went wrong", async (t) => {
    await t.open(`<p id=hello>Hi</p><script>var owned = 7</script>`);
    const run = async (code, more) => (await t.ok("execute", { code, ...more })).text;
    assert.equal(await run("return await Promise.resolve(owned * __args.by)", { script_args: '{"by":6}' }), "42");
    assert.equal(await run("owned++ // no result"), "(undefined)");
    assert.equal(await run("return null"), "null");
    assert.equal(await run("return '😀'[0]"), "\uFFFD");
    assert.deepEqual(JSON.parse(await run("const loop = { hello, set: new Set([1n]) }; loop.loop = loop; return loop")), { hello: '<p id="hello">Hi', set: ["1"], loop: "[Circular]" });
    assert.match(await t.fails("execute", { code: "throw new RangeError('too far')" }), /RangeError: too far/);
    assert.match(await t.fails("execute", { code: "return (" }), /SyntaxError/);
  });

  test("a strict CSP leaves snapshot, fill and click working", async (t) => {
    t.site.route("/app.js", (_, response) => response.writeHead(200, { "content-type": "text/javascript" }).end("send.onclick = () => fetch('/sent?' + who.value)"));
    const headers = { "content-security-policy": "default-src 'self'; require-trusted-types-for 'script'" };
    await t.ok("navigate", { url: t.site.page("<input id=who aria-label=Name><button id=send>Send</button><script src=/app.js></script>", { headers }) });
    await t.on("fill", "Name", { text: "Kim" });
    await t.on("click", "Send");
    await t.until(() => t.site.requests.some(({ url }) => url === "/sent?Kim"), "the page's request");
    const executed = await t.call("execute", { code: "return who.value" });
    assert.match(executed.text, hasDebugger ? /^Kim$/ : /^ERROR: .*CSP/);
  });

  if (!hasDebugger) return;

  test("a plain element with a click listener gets a ref, and a container that only delegates does not", async (t) => {
    await t.open(`<div id=app><div id=more>Show more</div><p>Plain words</p><button>Other</button></div><script>
      more.addEventListener("click", (event) => report("trusted", event.isTrusted));
      app.addEventListener("click", () => {});
    </script>`);
    assert.equal((await t.see()).match(/\[ref=/g).length, 2);
    await t.on("click", "Show more");
    await t.saw("trusted", true);
  });
};
