import assert from "node:assert/strict";
import { join } from "node:path";
import { devtoolsOf, POLL_MS } from "../../support/devtools.mjs";
import { ownerOf } from "../../support/owner.mjs";
import { until } from "../../support/until.mjs";

/** Would add an element to a page that took it for markup. */
export const MARKUP = `<img id=injected src=x>`;

/** The owner of a scene's browser, with what these cases ask of them. */
export function overseerOf(t) {
  const [owner, devtools] = [ownerOf(t.stack), devtoolsOf(t.stack)];
  const waiting = async () => (await owner.ask("approval", { type: "list" })).requests;
  const setRules = (rules) => Promise.all(["local", "gateway"].map((subject) => owner.ask("policy", { type: "save", subject, rules })));

  /** Starts a call that must wait for the owner. Gives its request, and its result to come. */
  async function begin(tool, args, agent = t) {
    const known = new Set((await waiting()).map(({ id }) => id));
    let early;
    const result = agent.call(tool, args).catch((error) => ({ isError: true, text: error.message })).then((done) => (early = done));
    const request = await until(async () => early ?? (await waiting()).find(({ id }) => !known.has(id)), `${tool} to ask`);
    assert.ok(request.id, `${tool} did not ask: ${request.text}`);
    return { request, result };
  }

  return {
    ...owner,
    ...devtools,
    waiting,
    setRules,
    begin,
    answer: ({ id }, answer) => owner.ask("approval", { type: "answer", id, answer }),
    badge: () => devtools.inWorker("chrome.action.getBadgeText({})"),
    /** Changes a page as its own scripts might. */
    async inPage(url, expression) {
      const { result } = await devtools.send((target) => target.url === url, "Runtime.evaluate", { expression });
      assert.equal(result.exceptionDetails, undefined);
    },
    /** The window, once it shows a request. Ask for it only for a test's first, or it may find one that is closing. */
    async windowOf({ id }) {
      const page = await owner.find("approval.html");
      await until(() => page.evaluate((wanted) => document.querySelector("#request").dataset.id === wanted, id), "the request to be drawn");
      return page;
    },
    /** Does `act` until the request is answered, since Allow ignores what comes just after the window gains the focus. */
    insist: (request, act) =>
      until(async () => !(await waiting()).some(({ id }) => id === request.id) || void (await act()), "the answer to count"),
    /** Oldest first. */
    log: async (filter) => (await owner.ask("activity", { type: "list", filter })).entries.toReversed(),
    async restartWorker() {
      await devtools.inWorker("globalThis.isOld = true");
      await devtools.stopWorker();
      const isNew = async () => (await owner.ask("overview")) && (await devtools.inWorker("globalThis.isOld !== true", POLL_MS));
      await until(isNew, "a new worker", { timeout: 120_000 });
      await until(async () => !(await t.call("status")).isError, "the link", { timeout: 120_000 });
    },
    /** Checks a page in both colour schemes and at phone width. SCREENSHOTS names a folder for pictures of them. */
    async looksRight(page, name, size = {}) {
      const backgrounds = new Set();
      for (const [look, options] of Object.entries({ light: size, dark: { ...size, dark: true }, phone: { width: 360, height: 640 } })) {
        await page.emulate(options);
        assert.equal(await page.overflows(), false, `${name} scrolls sideways (${look})`);
        backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
        if (process.env.SCREENSHOTS) await page.screenshot(join(process.env.SCREENSHOTS, `${name}-${look}.png`));
      }
      assert.equal(backgrounds.size, 2);
      assert.equal(await page.evaluate(() => document.querySelector("#injected")), null);
    },
    async leave() {
      if ((await waiting()).length > 0) await owner.ask("stop");
      await owner.ask("resume");
      await setRules({ preset: "open" });
      // A later test's site may get the same port.
      for (const answer of (await owner.ask("policy", { type: "state" })).always) await owner.ask("policy", { type: "forget-answer", answer });
      await owner.ask("vault", { type: "erase" });
      // With nothing waiting this opens nothing, but it answers only once a window that was on its way is there.
      await owner.ask("approval", { type: "show" });
      await owner.closeAll("approval.html");
      await owner.close();
    },
  };
}
