import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { connect } from "./client.mjs";
import { startSite } from "./site.mjs";
import { until } from "./until.mjs";

/** Pages tell their server what happened to them, so that no verdict rests on the tool under test. */
const REPORTER = `<script>
  let reports = 0;
  const report = (key, value = true) => void navigator.sendBeacon("/report", JSON.stringify({ key, value, at: [Date.now(), reports++] }));
</script>`;

/** The ref on the first line of `text` that names an element so. */
export function refIn(text, name) {
  const lines = text.split("\n").filter((line) => line.includes("[ref="));
  const line = lines.find((one) => one.includes(JSON.stringify(name))) ?? lines.find((one) => one.includes(name));
  assert.ok(line, `No ref for ${name} in:\n${text}`);
  return line.match(/\[ref=(e\d+)\]/)[1];
}

/** One test's own agent and site, on a running stack. It has the client's `call`, `ok` and `fails`. */
export async function startScene(stack, { via = "local", name } = {}) {
  const [site, agent] = await Promise.all([startSite(), connect(stack[via], { token: via === "gateway" ? stack.token : undefined, name })]);
  site.route("/report", (_, response) => response.writeHead(204).end());

  /** Every value reported under `key`, oldest first. */
  function reports(key) {
    const all = site.requests.filter(({ path }) => path === "/report").map(({ body }) => JSON.parse(body));
    const inOrder = all.toSorted((a, b) => a.at[0] - b.at[0] || a.at[1] - b.at[1]);
    return inOrder.filter((report) => report.key === key).map(({ value }) => value);
  }

  const scene = {
    ...agent,
    stack,
    site,
    reports,
    until,
    /** Serves a page that has `report(key, value)`, and gives its URL. */
    page: (html, options) => site.page(`<!doctype html>${REPORTER}${html}`, options),
    /** Opens such a page in a new tab, and gives the tab's id. */
    open: async (html, options) => (await agent.ok("navigate", { url: scene.page(html, options) })).json.tab_id,
    see: async (args) => (await agent.ok("snapshot", args)).text,
    ref: async (label) => refIn(await scene.see(), label),
    /** Calls a tool on the element of that name. */
    on: async (tool, label, args) => agent.ok(tool, { ref: await scene.ref(label), ...args }),
    /** Waits until the page's latest report under `key` is `value`. */
    async saw(key, value = true) {
      await until(() => isDeepStrictEqual(reports(key).at(-1), value), `the page to report ${key}`).catch(() => {});
      assert.deepEqual(reports(key).at(-1), value, `what the page reported as ${key}`);
    },
    /** Checks that the current page has not reported `key`, once its earlier reports have had their turn. */
    async never(key) {
      const fence = Math.random();
      await agent.ok("execute", { code: `report("fence", ${fence})` });
      await scene.saw("fence", fence);
      assert.deepEqual(reports(key), [], `what the page reported as ${key}`);
    },
    async stop() {
      await agent.call("tabs", { action: "close_mine" }).catch(() => {});
      await Promise.allSettled([agent.close(), site.stop()]);
    },
  };
  return scene;
}
