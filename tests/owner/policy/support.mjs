import assert from "node:assert/strict";
import { until } from "../../support/until.mjs";

/** Checks that a call is refused, by itself and as a step of a batch. Gives both answers. */
export async function refuses(agent, tool, args, why) {
  const answers = [await agent.fails(tool, args), await agent.fails("batch", { steps: [{ tool, args }] })];
  for (const answer of answers) assert.match(answer, why, `${tool} ${JSON.stringify(args)}`);
  return answers.join("\n");
}

/** Makes a call for which the owner is asked, and answers. Gives the result, with the `request` that they saw. */
export async function answered(t, answer, tool, args, agent = t) {
  const result = agent.call(tool, args);
  result.catch(() => {});
  const request = await until(async () => (await t.owner.ask("approval", { type: "list" })).requests[0], `an approval of ${tool}`);
  await t.owner.ask("approval", { type: "answer", id: request.id, answer });
  return { ...(await result), request };
}

/** Checks that the owner is asked, for the call by itself and in a batch, and that their no refuses it. */
export async function asks(t, tool, args) {
  for (const call of [[tool, args], ["batch", { steps: [{ tool, args }] }]]) {
    const { isError, text, request } = await answered(t, "deny", ...call);
    assert.deepEqual([isError, request.tool], [true, tool]);
    assert.match(text, /did not approve/);
  }
}

export const openAs = async (agent, url) => (await agent.ok("navigate", { url })).json.tab_id;
export const listedTabs = async (agent) => (await agent.ok("tabs")).json.tabs.map(({ id }) => id);
