import { readdirSync } from "node:fs";
import { after, before, test } from "node:test";
import { startScene } from "../support/scene.mjs";
import { startStack } from "../support/stack.mjs";

/** Starts one stack for the file, and gives a `test(name, [{via}], run)` that hands each test a scene of its own. */
export function testsOn(options) {
  let stack;
  before(async () => (stack = await startStack(options)));
  after(() => stack?.stop());
  return (name, ...rest) => {
    const run = rest.pop();
    test(name, async () => {
      const scene = await startScene(stack, rest[0]);
      try {
        await run(scene);
      } finally {
        await scene.stop();
      }
    });
  };
}

/** Runs every module of `cases/` in one browser. CASES=a,b narrows that. */
export async function runCases(browser) {
  const wanted = process.env.CASES?.split(",");
  const files = readdirSync(new URL("cases", import.meta.url)).filter((file) => !wanted || wanted.includes(file.replace(".mjs", "")));
  const modules = await Promise.all(files.map((file) => import(`./cases/${file}`)));
  const add = testsOn({ browser });
  for (const { default: cases } of modules) {
    cases((name, ...rest) => add(`${browser}: ${name}`, ...rest), { browser, hasDebugger: browser === "chromium" });
  }
}
