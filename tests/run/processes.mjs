import { execFileSync } from "node:child_process";
import { until } from "../support/until.mjs";

function living() {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat=,comm="], { encoding: "utf8" }).trim().split("\n");
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent, , ...name]) => ({ pid: Number(pid), parent: Number(parent), name: name.join(" ") }));
}

/** Every process that descends from `pid`. */
export function descendants(pid, all = living()) {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendants(child.pid, all)]);
}

export function untilGone(processes) {
  const same = (one) => processes.some(({ pid, name }) => pid === one.pid && name === one.name);
  return until(() => !living().some(same), `these to end: ${processes.map(({ name }) => name).join(", ")}`);
}
