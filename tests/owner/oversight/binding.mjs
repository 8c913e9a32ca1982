import assert from "node:assert/strict";

const PAGE = `<style>#slot > * { position: fixed; left: 0; top: 0; width: 200px; height: 60px }</style>
  <div id=slot><button id=go>Save</button></div>
  <p style="margin-top: 80px"><a id=link href=#one>Open</a> <input id=first> <input id=second> <input id=tick type=checkbox>
  <script>
    window.heard = [];
    for (const type of ["click", "keydown", "input"]) addEventListener(type, (event) => heard.push(type + ":" + event.target.id), true);
    first.focus();
  </script>`;
const REPLACE = "slot.innerHTML = slot.innerHTML";
const CHANGED = /The owner approved this call, but/;

export default function cases(test) {
  test("an approval does not pass to another element, by selector, ref, point or focus", async (t, owner) => {
    const url = t.page(PAGE);
    await t.ok("navigate", { url });
    await owner.setRules({ preset: "ask" });
    for (const [tool, args, change] of [
      ["click", { selector: "#go" }, REPLACE],
      ["click", { ref: "Save" }, REPLACE],
      ["click", { x: 50, y: 30 }, REPLACE],
      ["click", { selector: "#go", stealth: true }, REPLACE],
      ["touch", { action: "tap", x: 50, y: 30 }, REPLACE],
      ["drag", { from_selector: "#link", to_selector: "#go" }, REPLACE],
      ["batch", { steps: [{ tool: "click", args: { selector: "#go" } }] }, REPLACE],
      ["click", { selector: "#go" }, "go.textContent = 'Delete everything'"],
      ["click", { selector: "#link" }, "link.href = '#two'"],
      ["press", { key: "x" }, "second.focus()"],
      ["type", { text: "x" }, "first.focus()"],
      ["fill", { selector: "#first", text: "x" }, "first.type = 'password'"],
    ]) {
      const { request, result } = await owner.begin(tool, args.ref ? { ref: await t.ref(args.ref) } : args);
      await owner.inPage(url, change);
      await owner.answer(request, "once");
      assert.match((await result).text, CHANGED, `${tool} ${JSON.stringify(args)} after ${change}`);
    }
    await owner.setRules({ preset: "open" });
    assert.deepEqual((await t.ok("execute", { code: "return heard" })).json, []);
  });

  test("an approval does not pass to another document, script or tab", async (t, owner) => {
    const url = t.page(`${PAGE}<script>report("loaded", performance.timeOrigin)</script>`);
    const { tab_id } = (await t.ok("navigate", { url })).json;
    const script = (value) => ["store", { action: "set", key: "job", value }];
    await t.ok(...script("return 'shown'"));
    const unasked = async (tool, args) => {
      await owner.setRules({ preset: "open" });
      const done = await t.ok(tool, args);
      await owner.setRules({ preset: "ask" });
      return done;
    };
    await owner.setRules({ preset: "ask" });
    for (const [tool, args, change] of [
      ["execute", { code: "report('ran')" }, ["reload"]],
      ["click", { x: 50, y: 30 }, ["reload"]],
      ["close", {}, ["execute", { code: "history.pushState(null, '', '/another/record')" }]],
      ["execute", { script_id: "job" }, script("report('ran')")],
    ]) {
      const { request, result } = await owner.begin(tool, args);
      await unasked(...change);
      await owner.answer(request, "once");
      assert.match((await result).text, CHANGED, tool);
    }

    const { request, result } = await owner.begin("click", { selector: "#go" });
    await unasked("navigate", { url });
    await owner.answer(request, "once");
    assert.equal((await result).isError, false);
    assert.deepEqual((await unasked("execute", { code: "return heard" })).json, []);
    assert.deepEqual((await unasked("execute", { code: "return heard", tab_id })).json, ["click:go"]);
    await owner.setRules({ preset: "open" });
    await t.never("ran");
  });

  test("what has not changed is done once allowed, under either driver", async (t, owner) => {
    await t.open(PAGE);
    await owner.setRules({ preset: "ask" });
    for (const [tool, args] of [
      ["press", { key: "a" }],
      ["fill", { selector: "#second", text: "b", press_enter: true }],
      ["check", { selector: "#tick" }],
      ["click", { x: 50, y: 30 }],
      ["click", { x: 50, y: 30, stealth: true }],
    ]) {
      const { request, result } = await owner.begin(tool, args);
      await owner.answer(request, "once");
      const { isError, text } = await result;
      assert.equal(isError, false, text);
    }
    await owner.setRules({ preset: "open" });
    const { json } = await t.ok("execute", { code: "return [first.value, second.value, tick.checked, heard.filter((one) => one === 'click:go').length]" });
    assert.deepEqual(json, ["a", "b", true, 2]);
  });
}
