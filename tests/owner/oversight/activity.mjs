import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { MARKUP } from "./overseer.mjs";

const brief = ({ tool, step, origin, outcome, approval }) => [tool, step, origin, outcome, approval];

export default function cases(test) {
  test("the log keeps who, what, where and how it ended, and nothing read or typed", { name: "scribe", via: "gateway" }, async (t, owner) => {
    const { origin } = t.site;
    await t.ok("navigate", { url: `${t.page("<title>private</title><input id=private aria-label=private>")}?private` });
    await t.ok("batch", { steps: [{ tool: "fill", args: { selector: "#private", text: "private" } }, { tool: "snapshot" }] });
    await t.fails("execute", { code: "throw new Error('private')" });
    await t.fails("tabs", { action: "private" });
    await owner.setRules({ preset: "ask", deny: ["localhost"] });
    await t.fails("navigate", { url: t.site.crossSite(t.page("private")) });
    for (const answer of ["once", "deny"]) {
      const { request, result } = await owner.begin("press", { key: "p" });
      await owner.answer(request, answer);
      await result;
    }
    await owner.setRules({ preset: "read-only" });
    await t.fails("batch", { steps: [{ tool: "snapshot" }, { tool: "reload" }] });

    const log = await owner.log("scribe");
    assert.deepEqual(log.map(brief), [
      ["navigate", null, origin, "done", null],
      ["batch", null, null, "done", null],
      ["fill", 1, origin, "done", null],
      ["snapshot", 2, origin, "done", null],
      ["execute", null, origin, "failed", null],
      ["tabs", null, null, "failed", null],
      ["navigate", null, t.site.crossSite(origin), "refused", null],
      ["press", null, origin, "done", "once"],
      ["press", null, origin, "declined", null],
      ["batch", null, null, "failed", null],
      ["reload", 2, null, "refused", null],
    ]);
    assert.deepEqual(log[0].who, { name: "scribe", link: "gateway", grant: "owner" });
    const stored = () => owner.inWorker("chrome.storage.local.get(null).then((all) => JSON.stringify(Object.entries(all).filter(([key]) => key.startsWith('activity'))))");
    await t.until(async () => (await stored()).includes('"tool":"reload"'), "the log to be saved");
    assert.doesNotMatch(await stored(), /private/);
    await owner.looksRight(await owner.open("activity.html").then(async (page) => (await page.shows("scribe"), page)), "activity");
  });

  test("the page filters, exports and clears the log by keyboard", { name: `=SUM(1,2) ${MARKUP}` }, async (t, owner) => {
    await owner.ask("activity", { type: "clear" });
    await t.open("Hello");
    await t.ok("batch", { steps: Array.from({ length: 100 }, () => ({ tool: "status" })) });
    const page = await owner.open("activity.html");
    await page.shows("Showing 100 of 102");
    await page.tabTo("#filter");
    await page.press(..."navi");
    assert.ok((await page.shows("Showing 1 of 1")).includes(`=SUM(1,2) ${MARKUP}`));
    await owner.looksRight(page, "activity-filtered");

    async function exported(format) {
      await page.tabTo(`#${format}`);
      await page.press("Enter");
      const read = () => readFileSync(join(t.stack.downloads, readdirSync(t.stack.downloads).find((name) => name.endsWith(`.${format}`))), "utf8");
      return (await t.until(read, `the ${format} file`)).trim().split(/\r?\n/);
    }
    const [csv, lines] = [await exported("csv"), await exported("jsonl")];
    assert.deepEqual([csv.length, lines.length], [103, 102]);
    assert.ok(csv[1].endsWith(`Z,"'=SUM(1,2) ${MARKUP}",local,,navigate,,${t.site.origin},done,,`), csv[1]);
    assert.equal(JSON.parse(lines.at(-1)).batch_step, 100);

    await page.tabTo("#clear");
    await page.press("Enter", "Enter");
    assert.equal((await owner.log()).length, 102, "the default answer keeps the log");
    await page.press("Enter");
    await page.tabTo("#confirm");
    await page.press("Enter");
    await page.shows("No agent has made a call yet.");
    await t.until(() => owner.inWorker("chrome.storage.local.get(null).then((all) => !Object.keys(all).some((key) => key.startsWith('activity:')))"), "storage to be cleared");
  });
}
