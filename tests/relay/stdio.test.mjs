import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { after, test } from "node:test";
import { StdioClientTransport as StdioTransportV2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { quietPort } from "../support/port.mjs";
import { makeTempDir, removeTempDir, serverBinary } from "../support/program.mjs";
import { until } from "../support/until.mjs";
import { PATIENT, connectLocalDevice, initialize, rpc, send, startLocal, textResult } from "./harness.mjs";
import { STATELESS, connectV2, converse } from "./revisions.mjs";

const temp = makeTempDir();
after(() => removeTempDir(temp));

async function startClient(context, stateDir, port) {
  const args = ["--stdio", "--port", port, "--state-dir", stateDir];
  const transport = new StdioClientTransport({ command: serverBinary, args, env: PATIENT, stderr: "pipe" });
  let log = "";
  transport.stderr.on("data", (text) => (log += text));
  const client = new Client({ name: "piped", version: "1" });
  context.after(() => client.close());
  await client.connect(transport);
  const served = () => log.match(/serving MCP at (\S+)\/mcp\n/)?.[1];
  return { client, origin: () => until(served) };
}

async function pipe(input, port, env) {
  const args = ["--stdio", "--port", port, "--state-dir", join(temp, "pipe")];
  const child = spawn(serverBinary, args, { env });
  child.stdin.on("error", () => {}).end(input);
  const text = async (stream) => (await stream.setEncoding("utf8").toArray()).join("");
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { code, stderr, answers: stdout.split("\n").filter(Boolean).map((line) => JSON.parse(line)) };
}

const callerOf = async (client) => JSON.parse((await client.callTool({ name: "echo" })).content[0].text).caller;

test("the official client starts before the browser, then calls it with progress", async (context) => {
  const stateDir = join(temp, "own");
  const { client, origin } = await startClient(context, stateDir, "0");
  assert.equal((await client.callTool({ name: "echo" })).isError, true);
  const device = await connectLocalDevice(await origin(), stateDir);
  assert.equal((await callerOf(client)).clientName, "piped");

  const progress = Promise.withResolvers();
  const result = client.callTool({ name: "slow" }, undefined, { onprogress: progress.resolve });
  const call = await device.nextRequest();
  const params = { progressToken: call.request.params._meta.progressToken, progress: 3 };
  device.send({ type: "notify", id: call.id, notification: { jsonrpc: "2.0", method: "notifications/progress", params } });
  assert.equal((await progress.promise).progress, 3);
  device.reply(call, textResult("two\nlines"));
  assert.deepEqual(await result, textResult("two\nlines"));
});

test("a stateless client gets progress and questions, and can cancel", async (context) => {
  const stateDir = join(temp, "stateless");
  const server = await startLocal(stateDir);
  context.after(() => server.stop());
  const device = await server.device();
  const args = ["--stdio", "--port", server.port, "--state-dir", stateDir];
  const transport = new StdioTransportV2({ command: serverBinary, args, stderr: "ignore" });
  await converse(await connectV2(context, transport, { pin: STATELESS }), device, STATELESS);
});

test("it forwards to a running server, renews a lost session and takes the port over", async (context) => {
  const stateDir = join(temp, "shared");
  const server = await startLocal(stateDir, ["--port", `${await quietPort(16_000)}`]);
  context.after(() => server.stop());
  await server.device();
  const { client, origin } = await startClient(context, stateDir, server.port);
  const first = await callerOf(client);
  await send(server.mcp, { method: "DELETE", headers: { "mcp-session-id": first.session } });
  const second = await callerOf(client);
  assert.notEqual(second.session, first.session);

  await server.stop();
  await client.ping();
  await connectLocalDevice(await origin(), stateDir);
  assert.equal((await callerOf(client)).session, second.session);
});

test("each bad line gets an error, and every request is answered before the exit", async () => {
  const lines = [`\ufeff${JSON.stringify(initialize())}`, "", "{oops", "x".repeat(5000), JSON.stringify(rpc("ping", {}, 2))];
  const { code, answers } = await pipe(lines.join("\r\n"), "0", { MAX_BODY_BYTES: "1000" });
  assert.equal(code, 0);
  const outcomes = answers.map(({ id, error }) => `${id} ${error?.code ?? "ok"}`).sort();
  assert.deepEqual(outcomes, ["1 ok", "2 ok", "null -32600", "null -32700"]);
});

test("it sends nothing to another program on the port", async (context) => {
  const seen = [];
  const other = createServer((request, response) => {
    seen.push([request.url, request.headers.authorization]);
    response.end("{}");
  });
  await once(other.listen(0, "127.0.0.1"), "listening");
  context.after(() => other.close());
  const { code, stderr } = await pipe(JSON.stringify(initialize()), `${other.address().port}`, { BROWSER_MCP_TOKEN: "t" });
  assert.deepEqual([code, seen], [1, [["/health", undefined]]]);
  assert.match(stderr, /something other than browser-mcp/);
});
