// Loads the built gateway with simulated devices. Exits with 1 if a reply is lost or reaches the wrong caller.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { availableParallelism, cpus } from "node:os";
import { text } from "node:stream/consumers";
import { parseArgs } from "node:util";
import { WebSocket } from "ws";
import { startGateway } from "../../scripts/gateway.mjs";
import { makeTempDir, removeTempDir } from "../support/program.mjs";

const number = (value) => ({ type: "string", default: `${value}` });
const { values } = parseArgs({ options: { devices: number(500), calls: number(50_000), concurrency: number(64) } });
const [deviceCount, callCount, concurrency] = [values.devices, values.calls, values.concurrency].map(Number);
if (![deviceCount, callCount, concurrency].every((value) => Number.isInteger(value) && value > 0)) {
  throw new Error("--devices, --calls and --concurrency take whole numbers above 0");
}
const ROUNDS = 10;
const CALLS_AT_REST = 500;
const TOKEN = "load-benchmark-token";
const agent = new Agent({ keepAlive: true, noDelay: true });
const timesRun = new Map();

const replyTo = ({ id, params }, device) => ({
  jsonrpc: "2.0",
  id,
  result: { content: [{ type: "text", text: `${device} ${params.arguments.mark}` }] },
});

async function connectDevice(url, deviceId) {
  const socket = new WebSocket(`${url.replace("http", "ws")}/ws/${deviceId}?token=${TOKEN}`, { perMessageDeflate: false });
  socket.on("message", (data) => {
    const { id, request: call } = JSON.parse(data);
    if (call?.method !== "tools/call") return;
    const { mark } = call.params.arguments;
    timesRun.set(mark, (timesRun.get(mark) ?? 0) + 1);
    socket.send(JSON.stringify({ id, response: replyTo(call, deviceId) }));
  });
  await once(socket, "open");
  socket.send(JSON.stringify({ type: "register", deviceId, tunnel: { version: 1 } }));
  setInterval(() => socket.send('{"type":"keepalive"}'), 20_000).unref();
  return socket;
}

/** Every call has JSON-RPC id 0, so only the relay's own bookkeeping keeps the replies apart. */
async function call(url, device, mark) {
  const started = performance.now();
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  const outgoing = request(`${url}/mcp/${device}`, { method: "POST", headers, agent });
  outgoing.end(JSON.stringify({ jsonrpc: "2.0", id: 0, method: "tools/call", params: { name: "echo", arguments: { mark } } }));
  try {
    const [response] = await once(outgoing, "response");
    const body = await text(response);
    if (response.statusCode !== 200) return { fate: "lost", why: `${response.statusCode} ${body}` };
    const { id, result } = JSON.parse(body);
    const isOwn = id === 0 && result.content[0].text === `${device} ${mark}`;
    return { fate: isOwn ? "answered" : "crossed", ms: performance.now() - started };
  } catch (error) {
    return { fate: "lost", why: error.message };
  }
}

async function inParallel(count, width, work) {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: width }, lane));
}

const percentile = (times, share) => times.toSorted((a, b) => a - b)[Math.floor(times.length * share)];
const rounded = (value) => Math.round(value * 100) / 100;

/** The Workers runtime is this process's child. */
function runtimeMegabytes() {
  const rows = execFileSync("ps", ["-A", "-o", "ppid=,rss=,comm="], { encoding: "utf8" }).trim().split("\n");
  const own = rows.map((row) => row.trim().split(/\s+/)).filter(([parent, , name]) => parent === `${process.pid}` && name.endsWith("workerd"));
  return Math.round(own.reduce((sum, [, kilobytes]) => sum + Number(kilobytes), 0) / 1024);
}

/** One call at a time, through the gateway and to a plain server that gives the same reply. */
async function measureAtRest(url) {
  const direct = createServer(async (incoming, outgoing) => outgoing.end(JSON.stringify(replyTo(JSON.parse(await text(incoming)), "d0"))));
  await once(direct.listen(0, "127.0.0.1"), "listening");
  const medians = [];
  for (const target of [url, `http://127.0.0.1:${direct.address().port}`]) {
    const times = [];
    for (let at = 0; at < CALLS_AT_REST * 2; at++) {
      const { fate, why, ms } = await call(target, "d0", `rest ${at}`);
      if (fate !== "answered") throw new Error(`A call at rest was ${fate}: ${why}`);
      times.push(ms);
    }
    // The first half warms up.
    medians.push(percentile(times.slice(CALLS_AT_REST), 0.5));
  }
  direct.close();
  const [relayed, plain] = medians;
  return { relayedMs: rounded(relayed), directMs: rounded(plain), addedMs: rounded(relayed - plain) };
}

/** Wakes every device's object and grows the heaps to their working size, before memory is first read. */
function warmUp(url) {
  return inParallel(Math.max(deviceCount * 4, Math.ceil(callCount / ROUNDS)), concurrency, async (at) => {
    const { fate, why } = await call(url, `d${(at >> 2) % deviceCount}`, `warm ${at}`);
    if (fate !== "answered") throw new Error(`A call of the warm-up was ${fate}: ${why}`);
  });
}

const dataDir = makeTempDir();
const gateway = await startGateway({ dataDir, vars: { DEVICE_TOKEN: TOKEN } });
try {
  const sockets = [];
  await inParallel(deviceCount, 8, async (at) => sockets.push(await connectDevice(gateway.url, `d${at}`)));
  const medianAtRest = await measureAtRest(gateway.url);
  await warmUp(gateway.url);

  const fates = { answered: 0, lost: 0, crossed: 0 };
  const [times, reasons, memoryMb] = [[], new Set(), [runtimeMegabytes()]];
  const started = performance.now();
  for (let round = 0; round < ROUNDS; round++) {
    const [from, to] = [round, round + 1].map((part) => Math.floor((callCount * part) / ROUNDS));
    await inParallel(to - from, concurrency, async (at) => {
      // Four calls in a row go to one device, so that they overlap there.
      const { fate, why, ms } = await call(gateway.url, `d${((from + at) >> 2) % deviceCount}`, from + at);
      fates[fate]++;
      if (why) reasons.add(why);
      else times.push(ms);
    });
    memoryMb.push(runtimeMegabytes());
    console.error(`${to} calls, ${memoryMb.at(-1)} MB`);
  }
  const callsPerSecond = Math.round((callCount * 1000) / (performance.now() - started));
  const ranTwice = [...timesRun.values()].filter((count) => count > 1).length;
  const underLoad = { callsPerSecond, medianMs: rounded(percentile(times, 0.5)), p99Ms: rounded(percentile(times, 0.99)) };
  const machine = `${availableParallelism()} × ${cpus()[0]?.model}`;
  const report = { machine, devices: deviceCount, concurrency, ...fates, ranTwice, reasons: [...reasons].slice(0, 5) };
  console.log(JSON.stringify({ ...report, medianAtRest, underLoad, memoryMb: memoryMb.join(" ") }, null, 2));
  process.exitCode = fates.answered === callCount && ranTwice === 0 ? 0 : 1;
  sockets.forEach((socket) => socket.terminate());
} finally {
  agent.destroy();
  await gateway.stop();
  removeTempDir(dataDir);
}
