// Runs @modelcontextprotocol/conformance.
import assert from "node:assert/strict";
import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { makeTempDir, removeTempDir, root, startProgram } from "../support/program.mjs";
import { EXEMPTIONS } from "./exemptions.mjs";

const PROGRAM = join(root, "node_modules/@modelcontextprotocol/conformance/dist/index.js");

/** Fails on any failure or warning that is not exempt. Returns the scenarios that passed. */
export async function assertConforms(url, revision, selection, alsoExempt = []) {
  const exempt = new Set([...Object.values(EXEMPTIONS).flat(), ...alsoExempt]);
  const dir = makeTempDir();
  try {
    const args = ["server", "--url", url, "--spec-version", revision, "--timeout", "120000", "--output-dir", dir];
    const run = startProgram(process.execPath, [PROGRAM, ...args, ...selection]);
    await run.ended;
    const checks = readdirSync(dir).flatMap((folder) => {
      const scenario = folder.match(/^server-(.+)-\d{4}-\d\d-\d\dT/)[1];
      return JSON.parse(readFileSync(join(dir, folder, "checks.json"), "utf8")).map((check) => ({ scenario, ...check }));
    });
    const counted = checks.filter(({ scenario, id }) => !exempt.has(scenario) && !exempt.has(`${scenario}:${id}`));
    assert.ok(counted.length > 0, run.output.stderr);
    const faults = counted.filter(({ status }) => status === "FAILURE" || status === "WARNING");
    assert.deepEqual(faults.map(({ scenario, id, errorMessage }) => `${scenario}:${id}: ${errorMessage}`), []);
    return new Set(counted.filter(({ status }) => status === "SUCCESS").map(({ scenario }) => scenario));
  } finally {
    removeTempDir(dir);
  }
}
