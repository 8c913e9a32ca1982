// Each revision's transport, with the official clients. Both relays must pass.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as v2 from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { until } from "../support/until.mjs";
import { initialize, openStream, post, rpc, send, textResult, toolCall } from "./harness.mjs";

export const STATELESS = "2026-07-28";
const FORM = { message: "Sure?", requestedSchema: { type: "object", properties: { sure: { type: "boolean" } } } };
const LINK = { mode: "url", message: "Sign in", url: "https://example.com/", elicitationId: "e" };
const capabilities = { elicitation: { form: {}, url: {} } };
const answer = ({ params }) => (params.mode === "url" ? { action: "decline" } : { action: "accept", content: { sure: true } });

export const sseUrl = (mcp) => mcp.replace("/mcp", "/sse");

/** The 2.x client. `mode` is "legacy" for a handshake, or "auto" for none. */
export async function connectV2(context, transport, mode) {
  const client = new v2.Client({ name: "agent é", version: "1" }, { capabilities, versionNegotiation: { mode } });
  client.setRequestHandler("elicitation/create", answer);
  context.after(() => client.close());
  await client.connect(transport);
  return { call: (name, options) => client.callTool({ name, arguments: { n: 1 } }, options) };
}

async function connectV1(context, transport) {
  const client = new Client({ name: "agent é", version: "1" }, { capabilities });
  client.setRequestHandler(ElicitRequestSchema, answer);
  context.after(() => client.close());
  await client.connect(transport);
  return { call: (name, options) => client.callTool({ name, arguments: { n: 1 } }, undefined, options) };
}

/** Progress, questions of both modes and a cancellation. The device must see each call once. */
export async function converse(agent, device, revision) {
  const { caller } = JSON.parse((await agent.call("echo")).content[0].text);
  assert.deepEqual([caller.clientName, caller.revision], ["agent é", revision]);

  const steps = [];
  const result = agent.call("slow", { onprogress: ({ message }) => steps.push(message) });
  const call = await device.nextRequest();
  async function report(progress) {
    const params = { progressToken: call.request.params._meta.progressToken, progress, message: `step ${progress}` };
    device.send({ type: "notify", id: call.id, notification: { jsonrpc: "2.0", method: "notifications/progress", params } });
    await until(() => steps.includes(params.message));
  }
  async function ask(question, params) {
    device.send({ type: "elicit", id: call.id, question, params });
    return (await device.next("elicited")).response.result;
  }
  await report(1);
  assert.deepEqual(await ask("form", FORM), { action: "accept", content: { sure: true } });
  assert.deepEqual(await ask("link", LINK), { action: "decline" });
  await report(9);
  device.reply(call, textResult("done"));
  assert.deepEqual((await result).content, textResult("done").content);

  const abort = new AbortController();
  const cancelled = assert.rejects(agent.call("sl ów", { signal: abort.signal }));
  const { request } = await device.nextRequest();
  assert.equal(request.params.name, "sl ów");
  abort.abort();
  await cancelled;
  assert.equal((await device.nextRequest("notifications/cancelled")).request.params.requestId, request.id);
}

export function testRevisions(current) {
  const http = (url) => new v2.StreamableHTTPClientTransport(new URL(url));
  const clients = [
    ["1.x over HTTP+SSE", "2025-11-25", (t, url) => connectV1(t, new SSEClientTransport(new URL(sseUrl(url))))],
    ["2.x with a session", "2025-11-25", (t, url) => connectV2(t, http(url), "legacy")],
    ["2.x without one", STATELESS, (t, url) => connectV2(t, http(url), "auto")],
  ];
  for (const [name, revision, connect] of clients) {
    test(`the client ${name} gets progress and questions, and can cancel`, async (t) => {
      const device = await current().device();
      await converse(await connect(t, current().mcp), device, revision);
    });
  }

  test("a 2024-11-05 stream is its session, and gets only content that it knows", async () => {
    const device = await current().device();
    const stream = await openStream(sseUrl(current().mcp));
    const endpoint = new URL(await stream.next("endpoint"), current().mcp).href;
    const ask = async (message) => assert.equal((await post(endpoint, message)).status, 202);
    const hear = async () => JSON.parse(await stream.next("message"));
    await ask(initialize("2024-11-05"));
    assert.equal((await hear()).result.protocolVersion, "2024-11-05");

    await ask(toolCall("slow"));
    const content = [{ type: "audio", data: "AAAA", mimeType: "audio/wav" }, { type: "resource_link", name: "a", uri: "b:c" }];
    device.reply(await device.nextRequest(), { content });
    const [audio, link] = (await hear()).result.content;
    assert.deepEqual([audio.resource.blob, link], ["AAAA", { type: "text", text: "a: b:c" }]);
    assert.equal((await send(endpoint)).status, 405);

    await ask(toolCall("slow"));
    const { caller } = await device.nextRequest();
    stream.close();
    await device.take((frame) => frame.type === "session-ended" && frame.session === caller.session);
    await device.nextRequest("notifications/cancelled");
    assert.equal((await post(endpoint, rpc("ping"))).status, 400);
  });
}
