import assert from "node:assert/strict";
import { connect } from "../../support/client.mjs";

export default (test, { hasDebugger }) => {
  test("bad calls get the right error, and the next one works", { via: "gateway" }, async (t) => {
    await assert.rejects(t.call("no_such_tool"), { code: -32602, message: /Unknown tool: no_such_tool/ });
    await assert.rejects(t.raw.request({ method: "no/such" }, { parse: (value) => value }), { code: -32601 });
    assert.match(await t.fails("navigate", {}), /`url` is missing/);
    assert.match(await t.fails("scroll", { direction: "sideways" }), /one of up, down, left, right/);
    assert.match(await t.fails("snapshot", { tab: 3 }), /Unknown argument `tab`/);
    assert.equal((await t.ok("status", { unused: null })).json.connected, true);
  });

  test("the core toolset lists few tools, and reaches the rest through help and batch", async (t) => {
    const core = await connect(`${t.stack.local}?tools=core`);
    assert.equal((await core.raw.listTools()).tools.length, 20);
    await assert.rejects(core.call("frames"), /not in the core toolset/);
    assert.match((await core.ok("help")).text, /^frames: /m);
    assert.match((await core.ok("help", { tool: "drag" })).text, /`steps` \(number; default `10`\)/);
    const { text } = await core.ok("batch", { steps: [{ tool: "navigate", args: { url: t.page("Hi") } }, { tool: "frames" }, { tool: "close" }] });
    assert.match(text, /"frameId":"0"/);
    await core.close();
  });

  test("a tool is listed only where the browser can serve it", async (t) => {
    const listed = (await t.raw.listTools()).tools.map(({ name }) => name);
    const { capabilities, missing } = (await t.ok("extension")).json;
    assert.deepEqual([listed.includes("click"), listed.includes("webauthn"), capabilities.debugger], [true, hasDebugger, hasDebugger]);
    if (hasDebugger) return assert.deepEqual(missing, []);
    assert.ok(missing.find(({ api }) => api === "debugger").tools.includes("webauthn"));
    assert.match(await t.fails("webauthn", { action: "status" }), /needs the `debugger` API/);
  });
};
