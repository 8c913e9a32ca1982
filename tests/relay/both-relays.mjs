// What the gateway and the local server must both do.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect } from "../support/client.mjs";
import { until } from "../support/until.mjs";
import { echoed, goOffline, openSession, post, rpc, send, textResult, toolCall } from "./harness.mjs";
import { testRevisions } from "./revisions.mjs";

const tool = (name) => ({ name, inputSchema: { type: "object" } });
const catalogue = {
  toolsets: {
    full: { instructions: "Everything.", tools: [tool("echo"), tool("slow")] },
    core: { instructions: "Less.", tools: [tool("echo")] },
  },
};

/** `current()` gives `{mcp, device(options), isOnline(), maxBodyBytes}`. */
export function testRelay(current) {
  const withDevice = (name, body, options) =>
    test(name, async () => {
      const relay = current();
      const device = await relay.device(options);
      const mcp = (query) => `${relay.mcp}${relay.mcp.includes("?") ? "&" : "?"}${query}`;
      await body({ relay, device, url: relay.mcp, mcp });
    });

  testRevisions(current);

  withDevice("the official client calls a tool, and the device learns who called", async ({ device, mcp }) => {
    device.send({ type: "catalogue", catalogue });
    await device.sync();
    const client = await connect(mcp("tools=core"), { name: "agent é" });
    const { caller, token, arguments: args } = (await client.ok("echo", { text: "héllo\n😀" })).json;
    assert.deepEqual(args, { text: "héllo\n😀" });
    assert.equal(token, undefined);
    assert.deepEqual([caller.clientName, caller.toolset, caller.revision], ["agent é", "core", "2025-11-25"]);

    await client.raw.transport.terminateSession();
    await device.take(({ type, session }) => type === "session-ended" && session === caller.session);
    assert.equal((await post(mcp(""), rpc("ping"), { "mcp-session-id": caller.session })).status, 404);
    await client.close();
  });

  withDevice("bad input gets the right error, and the next call works", async ({ relay, url, mcp }) => {
    const cases = [
      [url, "{not json", 400, -32700],
      [url, "", 400, -32700],
      [url, { id: 1, method: "ping" }, 400, -32600],
      [url, "[]", 400, -32600],
      [url, rpc("ping", JSON.parse(`${'{"a":'.repeat(64)}1${"}".repeat(64)}`)), 400, -32600],
      [url, "[".repeat(100_000), 400, -32700],
      [url, rpc("tools/call", "text"), 200, -32602],
      [url, rpc("no/such"), 200, -32601],
      [mcp("tools=nonsense"), rpc("ping"), 400, -32602],
    ];
    for (const [target, message, status, code] of cases) {
      const response = await post(target, message);
      assert.deepEqual([response.status, response.json.error.code], [status, code], response.text);
    }
    const oversize = await post(url, toolCall("echo", { pad: "x".repeat(relay.maxBodyBytes) }));
    assert.equal(oversize.status, 413);
    assert.match(oversize.json.error, new RegExp(`${relay.maxBodyBytes} bytes`));
    assert.equal((await post(url, rpc("ping"), { "mcp-protocol-version": "1999-01-01" })).status, 400);
    assert.equal((await send(url)).status, 405);
    assert.deepEqual((await post(url, `\ufeff${JSON.stringify(rpc("ping"))}\r\n`)).json.result, {});
  });

  withDevice("notifications get 202, and a batch gets an array", async ({ device, url }) => {
    const notification = { jsonrpc: "2.0", method: "notifications/initialized" };
    const accepted = await post(url, notification);
    assert.deepEqual([accepted.status, accepted.text], [202, ""]);
    await device.nextRequest("notifications/initialized");
    const batch = await post(url, [rpc("ping", {}, "a"), notification, rpc("ping", {}, "b")]);
    assert.deepEqual(batch.json.map(({ id }) => id), ["a", "b"]);
  });

  withDevice("two clients that both use id 0 each get their own reply", async ({ device, url }) => {
    const replies = ["one", "two"].map((who) => post(url, toolCall("slow", { who }, 0)));
    const calls = [await device.nextRequest(), await device.nextRequest()];
    for (const call of calls.reverse()) device.reply(call, textResult(call.request.params.arguments.who));
    const seen = (await Promise.all(replies)).map(({ json }) => [json.id, json.result.content[0].text]);
    assert.deepEqual(seen, [[0, "one"], [0, "two"]]);
  });

  withDevice("progress, elicitation and cancellation cross the tunnel", async ({ device, url }) => {
    const client = new Client({ name: "asker", version: "1" }, { capabilities: { elicitation: { form: {} } } });
    client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { sure: true } }));
    await client.connect(new StreamableHTTPClientTransport(new URL(url)));
    const progress = Promise.withResolvers();
    const result = client.callTool({ name: "slow" }, undefined, { onprogress: progress.resolve });
    const call = await device.nextRequest();
    const params = { progressToken: call.request.params._meta.progressToken, progress: 1 };
    device.send({ type: "notify", id: call.id, notification: { jsonrpc: "2.0", method: "notifications/progress", params } });
    assert.equal((await progress.promise).progress, 1);

    const requestedSchema = { type: "object", properties: { sure: { type: "boolean" } } };
    device.send({ type: "elicit", id: call.id, question: "q", params: { message: "Sure?", requestedSchema } });
    assert.deepEqual((await device.next("elicited")).response.result.content, { sure: true });
    device.reply(call, textResult("done"));
    assert.deepEqual(await result, textResult("done"));

    const abort = new AbortController();
    const cancelled = assert.rejects(client.callTool({ name: "slow" }, undefined, { signal: abort.signal }));
    const second = await device.nextRequest();
    abort.abort();
    await cancelled;
    const notice = await device.nextRequest("notifications/cancelled");
    assert.deepEqual([notice.request.params.requestId, notice.caller.session], [second.request.id, second.caller.session]);
    await client.close();
  });

  withDevice("a large reply arrives in pieces", async ({ device, url }) => {
    const reply = post(url, toolCall("slow"));
    const { id } = await device.nextRequest();
    const text = "é".repeat(600_000);
    const pieces = JSON.stringify({ jsonrpc: "2.0", id: 1, result: textResult(text) }).match(/.{1,250000}/g);
    pieces.forEach((data, index) => device.send({ type: "piece", id, index, data, last: index === pieces.length - 1 }));
    assert.ok((await reply).json.result.content[0].text === text);
    await device.take((frame) => frame.type === "ack" && frame.id === id);
  });

  withDevice("after a cut the relay asks about calls and never resends them", async ({ relay, device, url }) => {
    const session = await openSession(url);
    const finished = post(url, toolCall("slow", {}, 1), session);
    const first = await device.nextRequest();
    const lost = post(url, toolCall("slow", {}, 2), session);
    const second = await device.nextRequest();
    device.ws.terminate();
    await until(async () => !(await relay.isOnline()));
    const held = post(url, toolCall("echo", { held: true }, 3), session);

    const back = await relay.device();
    assert.deepEqual([(await back.next("query")).id, (await back.next("query")).id], [first.id, second.id]);
    back.reply(first, textResult("kept"));
    back.send({ type: "outcome", id: second.id, state: "unknown" });
    assert.deepEqual((await finished).json.result, textResult("kept"));
    assert.match((await lost).json.result.content[0].text, /outcome is unknown/);
    assert.deepEqual(echoed(await held).arguments, { held: true });
    assert.deepEqual(back.frames.filter((frame) => frame.request), []);
  });

  withDevice("a new socket replaces the old one, which is told", async ({ relay, device, url }) => {
    const newer = await relay.device();
    assert.equal((await device.closed).code, 4001);
    newer.ws.send('{"type":"keepalive"}');
    await newer.next("keepalive-ack");
    assert.equal((await post(url, rpc("ping"))).status, 200);
  });

  withDevice("offline, a client still starts and the model is told what to do", async ({ relay, device, mcp }) => {
    device.send({ type: "catalogue", catalogue });
    await device.sync();
    await goOffline(relay, device);
    const client = await connect(mcp("tools=core"));
    assert.equal(client.raw.getInstructions(), "Less.");
    assert.deepEqual((await client.raw.listTools()).tools, [tool("echo")]);
    assert.match(await client.fails("echo"), /not connected.*was not run.*Ask the browser's owner/);
    await relay.device();
    await client.ok("echo");
    await client.close();
  });

  withDevice(
    "an original device gets original envelopes only",
    async ({ device, url, mcp }) => {
      const client = await connect(url);
      assert.equal((await client.ok("echo")).json.caller, undefined);
      const session = await openSession(url);
      assert.match((await post(mcp("tools=core"), toolCall("echo"), session)).text, /cannot enforce a toolset/);
      await device.sync();
      assert.deepEqual(device.frames.filter((frame) => frame.type), []);
      await client.close();
    },
    { original: true },
  );
}
