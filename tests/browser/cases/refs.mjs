import assert from "node:assert/strict";
import { refIn } from "../../support/scene.mjs";

const row = (name) => `<li>Invoice ${name} <button onclick="report('deleted', '${name}')">Delete</button>`;

export default (test) => {
  test("refs outlast other snapshots, imply their tab, and follow a re-render", async (t) => {
    const first = await t.open(`<div id=app><button onclick="report('paid')">Pay</button></div><nav><a href=#>Home</a></nav>`);
    const pay = await t.ref("Pay");
    assert.doesNotMatch(await t.see({ scope: "nav" }), /Pay/);
    assert.equal(await t.ref("Pay"), pay);
    await t.ok("execute", { code: "app.innerHTML += ''" });
    const second = await t.open(`<button onclick="report('wrong')">Pay</button>`);
    assert.notEqual(await t.ref("Pay"), pay);
    assert.match(await t.fails("click", { ref: pay, tab_id: second }), new RegExp(`belongs to tab ${first}`));
    const clicked = await t.ok("click", { ref: `@${pay}` });
    assert.equal(clicked.json.tab_id, first);
    assert.match(clicked.text, /found again/);
    await t.saw("paid");
    await t.never("wrong");
  });

  test("a twin, a recycled node and another document are stale, and nothing is dispatched", async (t) => {
    const tab_id = await t.open(`<ul>${row("one")}${row("two")}</ul><button id=chat onclick="report('messaged')">Message Ada</button><button>Stay</button>`);
    const page = await t.see();
    await t.ok("execute", { code: "document.querySelector('li').remove(); chat.textContent = 'Message Bo'" });
    assert.match(await t.fails("click", { ref: refIn(page, "Delete") }), /stale/);
    assert.match(await t.fails("click", { ref: refIn(page, "Message Ada") }), /stale/);
    await t.ok("navigate", { tab_id, url: t.page(`<button onclick="report('erased')">Stay</button>`.repeat(5)) });
    await t.see();
    assert.match(await t.fails("click", { ref: refIn(page, "Stay") }), /stale/);
    for (const key of ["deleted", "messaged", "erased"]) await t.never(key);
    assert.match(await t.fails("click", { ref: "button" }), /Invalid ref: button/);
    assert.match(await t.fails("click", { ref: "e99999999" }), /Ref e99999999 not found/);
  });

  test("a selector with several visible matches lists them with refs that work", async (t) => {
    const frame = t.site.crossSite(t.page(`<button class=go onclick="report('went', 'frame')">In the frame</button>`));
    await t.open(`<button class=go onclick="report('went', 'top')">On top</button><button class=go hidden>Hidden</button><iframe src="${frame}"></iframe>`);
    const error = await t.fails("click", { selector: ".go" });
    assert.doesNotMatch(error, /Hidden/);
    await t.ok("click", { ref: refIn(error, "In the frame") });
    await t.saw("went", "frame");
    assert.deepEqual(t.reports("went"), ["frame"]);
    assert.deepEqual((await t.ok("get", { property: "count", selector: ".go" })).json, { exists: true, count: 3 });
    assert.match(await t.fails("get", { property: "text", selector: "#none" }), /Element not found: #none/);
    assert.match(await t.fails("click", { selector: "a[" }), /selector/);
  });
};
