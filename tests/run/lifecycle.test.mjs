import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { connect } from "../support/client.mjs";
import { makeTempDir, removeTempDir } from "../support/program.mjs";
import { startRun, startStack } from "../support/stack.mjs";
import { until } from "../support/until.mjs";
import { descendants, untilGone } from "./processes.mjs";

// The tests share one state folder, so each but the first is also a restart.
const parent = makeTempDir();
const stateName = "state dir";
const stateDir = join(parent, stateName);
const FREE_PORTS = ["--port", "0", "--gateway-port", "0"];
let first;
after(() => removeTempDir(parent));

async function assertServesTools(url, token) {
  const client = await connect(url, { token });
  await client.ok("tabs");
  await client.close();
}

async function stopLeavingNothing(run, signal) {
  const processes = descendants(run.pid);
  for (const name of [/workerd/, /browser-mcp/, /chrom|edge/i]) {
    assert.ok(processes.some((one) => name.test(one.name)), `${name} should be running`);
  }
  const status = await run.stop(signal);
  await untilGone(processes);
  return status;
}

test("--json prints one line once both links work, and SIGTERM stops everything", async (t) => {
  const stack = (first = await startStack({ stateDir }));
  t.after(stack.stop);
  assert.match(stack.local, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
  assert.match(stack.gateway, /^http:\/\/127\.0\.0\.1:\d+\/mcp\/\w+$/);
  assert.match(stack.token, /^[0-9a-f]{64}$/);
  assert.notEqual(stack.token, stack.adminToken);
  await assertServesTools(stack.local);
  await assertServesTools(stack.gateway, stack.token);
  for (const secret of ["gateway-tokens.json", "browsers/chromium/extension/launch.json"]) {
    assert.equal(statSync(join(stateDir, secret)).mode & 0o777, 0o600, secret);
  }

  const second = startRun([...FREE_PORTS, "--state-dir", stateDir]);
  t.after(() => second.stop());
  await assert.rejects(second.firstLine(), /another scripts\/run is using/);

  assert.equal((await stopLeavingNothing(stack.run, "SIGTERM")).code, 0);
  const { local, gateway, token, adminToken } = stack;
  assert.deepEqual(JSON.parse(stack.run.output.stdout), { local, gateway, token, admin_token: adminToken });
  assert.ok(!stack.run.output.stderr.includes(token));
});

test("a restart with no display keeps the token and prints working configurations, and SIGINT stops it", async (t) => {
  const run = startRun([...FREE_PORTS, "--state-dir", stateName], { cwd: parent, env: { DISPLAY: "", WAYLAND_DISPLAY: "" } });
  t.after(() => run.stop());
  await run.firstLine();
  await until(() => run.output.stdout.includes("Ctrl-C"), "the stack to start", { timeout: 300_000 });
  const [direct, relayed] = run.output.stdout.match(/^\{$.*?^\}$/gms).map((text) => JSON.parse(text).mcpServers.browser);
  const [, agentToken] = relayed.headers.Authorization.match(/^Bearer (bmcp_agent_\S+)$/);
  assert.ok(!run.output.stdout.includes(first.token));
  await assertServesTools(relayed.url, agentToken);
  await assertServesTools(direct.url);
  await assertServesTools(relayed.url, first.token);
  assert.equal((await stopLeavingNothing(run, "SIGINT")).code, 0);
});

test("nothing outlives a scripts/run that is killed outright", async (t) => {
  const stack = await startStack({ stateDir });
  t.after(stack.stop);
  assert.equal(stack.adminToken, first.adminToken);
  assert.equal((await stopLeavingNothing(stack.run, "SIGKILL")).signal, "SIGKILL");
});
