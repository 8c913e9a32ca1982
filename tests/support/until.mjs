import { setTimeout as sleep } from "node:timers/promises";

/**
 * Polls until `condition` gives something truthy, and returns that. A throw counts as "not yet".
 * The bound is there to end a hang, not to measure speed.
 */
export async function until(condition, what = String(condition), { timeout = 60_000 } = {}) {
  const deadline = performance.now() + timeout;
  for (;;) {
    let cause;
    try {
      const value = await condition();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (performance.now() > deadline) throw new Error(`Waited ${timeout} ms for ${what}`, { cause });
    await sleep(25);
  }
}
