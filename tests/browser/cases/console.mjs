import assert from "node:assert/strict";
import { until } from "../../support/until.mjs";

/** Polls a tool until its list has `count` entries. */
const listed = (t, tool, list, count, args) =>
  until(async () => {
    const entries = (await t.ok(tool, args)).json[list];
    return entries.length >= count && entries;
  }, `${count} ${list}`);

export default (test, { hasDebugger }) => {
  test("console and errors cover every frame, filter, clear and outlast a navigation", async (t) => {
    const frame = t.site.crossSite(t.page(`<button onclick="console.error('in the frame')">Inner</button>`));
    const url = t.page(`<input type=password value="hunter-two">
      <button onclick="speak()">Speak</button> <iframe src="${frame}"></iframe>
      <script>
        function speak() {
          console.log("%s has %d", "Zoë", 2, { a: 1 });
          console.warn("careful with", document.querySelector("input").value);
          Promise.reject(new RangeError("too far"));
          throw new TypeError("no good");
        }
      </script>`);
    const { tab_id } = (await t.ok("navigate", { url })).json;
    await t.on("click", "Speak");
    await t.ok("click", { ref: await until(() => t.ref("Inner")) });
    const messages = await listed(t, "console", "messages", 3);
    assert.deepEqual(messages.map(({ type, text }) => `${type}: ${text}`).toSorted(), [
      "error: in the frame",
      'log: Zoë has 2 {"a":1}',
      "warning: careful with ***",
    ]);
    assert.equal((await t.ok("console", { types: ["warn"] })).json.count, 1);
    assert.equal((await t.ok("console", { filter: "ZOË" })).json.count, 1);

    const errors = await listed(t, "errors", "errors", 2);
    assert.deepEqual(errors.map(({ text }) => text).toSorted(), ["TypeError: no good", "Unhandled rejection: RangeError: too far"]);
    const [thrown] = (await t.ok("errors", { filter: "no good" })).json.errors;
    assert.deepEqual([thrown.url, thrown.line], [url, 11]);
    assert.deepEqual((await t.ok("errors", { action: "clear" })).json, { cleared: true });
    assert.equal((await t.ok("errors")).json.count, 0);

    await t.ok("console", { action: "clear" });
    await t.ok("execute", { code: `console.info("last words")` });
    await t.ok("navigate", { tab_id, url: t.page("<p>Next") });
    await listed(t, "console", "messages", 1);
    assert.deepEqual((await t.ok("console", { clear: true })).json.messages.map(({ text }) => text), ["last words"]);
    assert.equal((await t.ok("console")).json.count, 0);
  });

  if (!hasDebugger) return;

  test("the console has what a page logged as it loaded, and a flood is cut to its newest", async (t) => {
    await t.open(`<script>console.log("first"); missing()</script>`);
    assert.equal((await listed(t, "console", "messages", 1))[0].text, "first");
    assert.match((await listed(t, "errors", "errors", 1))[0].text, /^ReferenceError: missing/);
    await t.ok("execute", { code: `for (let n = 1; n <= 150; n++) console.log(n, "many words ".repeat(300))` });
    await listed(t, "console", "messages", 1, { filter: "150 many" });
    const flood = await t.ok("console");
    assert.match(flood.json.messages.at(-1).text, /^150 many/);
    assert.match(flood.text, new RegExp(`newest ${flood.json.count} of 151`));
  });
};
