import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { makeTempDir, removeTempDir, root, startProgram } from "./program.mjs";
import { until } from "./until.mjs";

/** `scripts/run` on what is already built. */
export function startRun(args, { env, cwd } = {}) {
  return startProgram(join(root, "scripts/run"), args, { cwd, env: { BROWSER_MCP_NO_BUILD: "1", ...env } });
}

/**
 * The gateway, the local server and a browser linked to both, on free ports. `local` and `gateway` are MCP URLs.
 *
 * `headed` gives the browser a display of its own. `devtools` opens Chromium's debugging port, for a test that plays
 * the person at the browser. A `stateDir` that the caller passes is kept; otherwise `stop()` removes it.
 * The `policy` is open, so that nobody is asked; null launches without one, as a person would.
 */
export async function startStack(options = {}) {
  const { browser = "chromium", headed = false, env, browserArgs = [], devtools = false, policy = "open" } = options;
  if (devtools && browser === "firefox") throw new Error("devtools needs Chromium");
  const stateDir = options.stateDir ?? makeTempDir();
  const browserDir = join(stateDir, "browsers", browser);
  const browserLog = join(browserDir, "browser.log");
  let display, run;

  const log = () => `${run?.output.stderr ?? ""}\n${existsSync(browserLog) ? readFileSync(browserLog, "utf8").slice(-4000) : ""}`;

  async function stop() {
    await run?.stop();
    await display?.stop();
    if (!options.stateDir) removeTempDir(stateDir);
  }

  try {
    if (headed) display = startProgram("Xvfb", ["-displayfd", "1", "-screen", "0", "1440x1000x24", "-nolisten", "tcp"]);
    const displayEnv = headed ? { DISPLAY: `:${await display.firstLine()}`, WAYLAND_DISPLAY: undefined } : {};
    const flags = ["--json", "--port", "0", "--gateway-port", "0", "--state-dir", stateDir, "--browser", browser];
    if (policy) flags.push("--policy", policy);
    const extraArgs = JSON.stringify(devtools ? [...browserArgs, "--remote-debugging-port=0"] : browserArgs);
    run = startRun(headed ? flags : [...flags, "--headless"], {
      env: { ...displayEnv, BROWSER_MCP_BROWSER_ARGS: extraArgs, ...env },
    });
    const { local, gateway, token, admin_token: adminToken } = JSON.parse(await run.firstLine());
    const devtoolsUrl = devtools ? await readDevtoolsUrl(join(browserDir, "profile")) : undefined;
    const downloads = join(stateDir, "downloads");
    return { local, gateway, token, adminToken, stateDir, downloads, devtoolsUrl, display: displayEnv.DISPLAY, run, log, stop };
  } catch (cause) {
    const error = new Error(`The stack did not start:\n${log()}`, { cause });
    await stop();
    throw error;
  }
}

async function readDevtoolsUrl(profile) {
  const read = () => readFileSync(join(profile, "DevToolsActivePort"), "utf8").match(/^(\d+)\n/)?.[1];
  return `http://127.0.0.1:${await until(read, "the debugging port", { timeout: 300_000 })}`;
}
