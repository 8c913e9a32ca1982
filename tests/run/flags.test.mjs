import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { makeTempDir, removeTempDir, root } from "../support/program.mjs";
import { startSite } from "../support/site.mjs";
import { startRun } from "../support/stack.mjs";

async function refusal(t, args, prepare = () => {}) {
  const dir = makeTempDir();
  prepare(dir);
  const run = startRun(["--json", "--port=0", "--gateway-port=0", "--state-dir", dir, ...args]);
  t.after(async () => {
    await run.stop();
    removeTempDir(dir);
  });
  await assert.rejects(run.firstLine());
  assert.equal((await run.ended).code, 1);
  assert.equal(run.output.stdout, "");
  return run.output.stderr;
}

test("--help lists every flag", async () => {
  const run = startRun(["--help"]);
  assert.equal((await run.ended).code, 0);
  for (const flag of ["--port", "--gateway-port", "--state-dir", "--headless", "--browser", "--policy", "--json"]) {
    assert.ok(run.output.stdout.includes(`  ${flag} `), flag);
  }
});

for (const [args, reason] of [
  [["--prot", "1"], /unknown flag "--prot"/],
  [["--port"], /--port needs a value/],
  [["--state-dir", "--headless"], /--state-dir needs a value/],
  [["--port", "70000"], /--port is "70000"; use a number/],
  [["--gateway-port=http"], /--gateway-port is "http"; use a number/],
  [["--port", "9000", "--gateway-port", "9000"], /must differ/],
  [["--browser", "safari"], /use chromium, scripting or firefox/],
  [["--policy", "absent.toml"], /cannot read the policy file .*absent\.toml/],
  [["--policy", "strict"], /"strict" is not a preset; use standard, read-only, ask or open/],
  [["--policy", join(root, "tests/run/misspelt-policy.toml")], /line 2[^]*unknown field `alow`/],
  [["--headless=no"], /--headless takes no value/],
]) {
  test(`${args.join(" ")} is refused`, async (t) => assert.match(await refusal(t, args), reason));
}

for (const flag of ["--port", "--gateway-port"]) {
  test(`a taken ${flag} is named`, async (t) => {
    const site = await startSite();
    t.after(site.stop);
    const { port } = new URL(site.origin);
    assert.match(await refusal(t, [flag, port]), new RegExp(`cannot listen on port ${port} .*with ${flag};`));
  });
}

test("a token file from a later version is refused and left as it is", async (t) => {
  const content = '{"version":2}';
  let file;
  const error = await refusal(t, [], (dir) => writeFileSync((file = join(dir, "gateway-tokens.json")), content));
  assert.match(error, /gateway-tokens\.json.*version is not 1/);
  assert.equal(readFileSync(file, "utf8"), content);
});
