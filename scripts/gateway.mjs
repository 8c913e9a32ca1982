// Runs the built Worker in the Workers runtime on loopback. Unlike `wrangler dev`, it serves no explorer of stored data.
import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fetchPublic } from "./public-fetch.mjs";

const root = join(import.meta.dirname, "..");

/** Cloudflare keys each namespace's object IDs, and so the seals on tokens. This runtime's key is the same everywhere. */
function sealKey(dataDir) {
  const fresh = randomBytes(32).toString("hex");
  if (!dataDir) return fresh;
  const path = join(dataDir, "seal-key-v1");
  if (!existsSync(path)) {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.new`, fresh, { mode: 0o600, flush: true });
    renameSync(`${path}.new`, path);
  }
  return readFileSync(path, "utf8").trim();
}

/** Without `dataDir` nothing outlasts `stop()`. `vars` go over those of wrangler.toml. `outbound` answers the Worker's fetches. */
export async function startGateway({ port = 0, dataDir, vars = {}, outbound = fetchPublic, withBucket = true } = {}) {
  Object.assign(process.env, { WRANGLER_SEND_METRICS: "false", WRANGLER_SEND_ERROR_REPORTS: "false" });
  const { Miniflare, convertV4MiniflareOptions } = await import("miniflare");
  const { unstable_getMiniflareWorkerOptions } = await import("wrangler");
  const { workerOptions } = unstable_getMiniflareWorkerOptions(join(root, "wrangler.toml"));
  const { modulesRules: _, ...worker } = workerOptions;
  const build = join(root, "gateway/build");
  const runtime = new Miniflare(
    convertV4MiniflareOptions({
      ...worker,
      bindings: { SEAL_KEY: sealKey(dataDir), ...worker.bindings, ...vars },
      r2Buckets: withBucket ? ["FILES"] : [],
      modulesRoot: build,
      modules: [
        { type: "ESModule", path: join(build, "index.js") },
        { type: "CompiledWasm", path: join(build, "index_bg.wasm") },
      ],
      host: "127.0.0.1",
      port,
      cf: false,
      outboundService: outbound,
      resourcePersistencePath: dataDir,
      handleStructuredLogs: ({ message }) => console.error(`gateway: ${message}`),
    }),
  );
  const stop = () => runtime.dispose();
  try {
    return { url: (await runtime.ready).origin, bucket: () => runtime.getR2Bucket("FILES"), stop };
  } catch (error) {
    await stop().catch(() => {});
    throw error;
  }
}

// As a program it reads its options as one JSON line, which keeps tokens off the command line. It prints {"url":…} and
// stops when its input closes, so it cannot outlive its parent.
if (process.argv[1] && realpathSync(process.argv[1]) === import.meta.filename) {
  const { createInterface } = await import("node:readline");
  const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
  const gateway = await startGateway(JSON.parse((await lines.next()).value));
  console.log(JSON.stringify({ url: gateway.url }));
  await lines.next();
  await gateway.stop();
}
