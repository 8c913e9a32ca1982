import assert from "node:assert/strict";

const ASKS = `<button onclick="report('sure', confirm('Really remove it?')); out.textContent = 'Answered'">Remove</button>
  <button onclick="report('name', prompt('Your name?', 'nobody'))">Name</button><p id=out></p>`;

export default (test, { hasDebugger }) => {
  if (!hasDebugger) {
    test("dialogs are declined at once and reported, unless answers were preset", async (t) => {
      await t.open(ASKS);
      assert.match((await t.on("click", "Remove")).text, /answered false.*Really remove it\?/);
      await t.saw("sure", false);
      assert.partialDeepStrictEqual((await t.ok("dialog", { action: "status" })).json, { pending: false, type: "confirm", message: "Really remove it?" });
      assert.equal((await t.ok("dialog", { action: "accept" })).json.handled, false);
      await t.ok("dialog", { action: "auto", confirm: true, prompt_text: "Kim" });
      await t.ok("reload");
      await t.on("click", "Remove");
      await t.on("click", "Name");
      await Promise.all([t.saw("sure", true), t.saw("name", "Kim")]);
      assert.match((await t.ok("execute", { code: "alert('From a script')" })).text, /closed: alert "From a script"/);
      await t.ok("dialog", { action: "clear" });
      assert.equal((await t.ok("dialog", { action: "status" })).json.type, undefined);
    });
    return;
  }

  test("a dialog is announced, holds other calls off without hanging them, and is answered", async (t) => {
    await t.open(ASKS);
    const { json } = await t.on("click", "Remove");
    assert.partialDeepStrictEqual(json, { clicked: true, dialog_opened: true, dialog: { type: "confirm", message: "Really remove it?" } });
    for (const [tool, args] of [["snapshot"], ["screenshot"], ["press", { key: "a" }], ["execute", { code: "return 1" }]]) {
      assert.match(await t.fails(tool, args), /dialog is open: confirm "Really remove it\?"/);
    }
    await t.ok("dialog", { action: "auto" });
    assert.equal((await t.ok("dialog", { action: "status" })).json.pending, true);
    assert.match((await t.ok("dialog")).text, /"handled":true[^]*\+ Answered/);
    await t.saw("sure", true);
    await t.on("click", "Name");
    await t.ok("dialog", { action: "accept", prompt_text: "Kim" });
    await t.saw("name", "Kim");
    assert.equal((await t.ok("execute", { code: "report('sure', confirm('Again?'))" })).json.dialog_opened, true);
    await t.ok("dialog", { action: "dismiss" });
    await t.saw("sure", false);
    assert.equal((await t.ok("dialog")).json.handled, false);
  });

  test("a dialog during the load or before leaving never hangs a call", async (t) => {
    const opened = await t.ok("navigate", { url: t.page(`<script>alert("Welcome"); onbeforeunload = (event) => event.preventDefault()</script><button>Edit</button>`) });
    assert.equal(opened.json.dialog.message, "Welcome");
    await t.ok("dialog");
    await t.on("click", "Edit");
    const away = { tab_id: opened.json.tab_id, url: t.page("<h1>Elsewhere</h1>") };
    assert.match(await t.fails("navigate", away), /asks whether to leave/);
    await t.ok("dialog", { action: "dismiss" });
    assert.match(await t.see(), /Edit/);
    await t.fails("navigate", away);
    await t.ok("dialog", { action: "accept" });
    await t.ok("wait", { text: "Elsewhere", timeout: 30_000 });
  });
};
