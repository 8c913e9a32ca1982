import { fileURLToPath } from "node:url";
import { testsOn } from "../browser/suite.mjs";
import { connect } from "../support/client.mjs";
import { ownerOf } from "../support/owner.mjs";
import frames from "./policy/frames.mjs";
import page from "./policy/page.mjs";
import presets from "./policy/presets.mjs";
import sites from "./policy/sites.mjs";

const add = testsOn({ devtools: true, policy: fileURLToPath(new URL("policy/launch.toml", import.meta.url)) });

/** Adds to the scene: `owner`, `person` (an agent without limits), `limit(rules)` and `grant(terms)`. All is undone afterwards. */
function test(name, run) {
  add(name, async (t) => {
    const [owner, person] = [ownerOf(t.stack), await connect(t.stack.gateway, { token: t.stack.token, name: "person" })];
    const policy = (message) => owner.ask("policy", message);
    const { book } = await policy({ type: "state" });
    const clients = [person];

    async function grant(terms, client = "granted") {
      const request = { method: "POST", headers: { authorization: `Bearer ${t.stack.token}` }, body: JSON.stringify(terms) };
      const made = await (await fetch(`${t.stack.gateway.replace("/mcp/", "/agents/")}/grants`, request)).json();
      clients.push(await connect(t.stack.gateway, { token: made.token, name: client }));
      return { ...clients.at(-1), id: made.grant.id };
    }

    const limit = (rules, { subject = "local", shared = [] } = {}) => policy({ type: "save", subject, rules, shared });
    try {
      await run({ ...t, owner, person, policy, limit, grant });
    } finally {
      for (const { id } of (await owner.ask("approval", { type: "list" })).requests) await owner.ask("approval", { type: "answer", id, answer: "deny" });
      await limit(book.local);
      await limit(book.gateway, { subject: "gateway" });
      await Promise.allSettled(clients.map((client) => client.call("tabs", { action: "close_mine" }).finally(client.close)));
      const { always, grants } = await policy({ type: "state" });
      for (const answer of always) await policy({ type: "forget-answer", answer });
      for (const known of grants) await policy({ type: "forget-grant", id: known.grant.id });
      await owner.close();
    }
  });
}

presets(test);
sites(test);
frames(test, { hasDebugger: true });
page(test);
