// Runs the built Worker in the Workers runtime on loopback. Unlike `wrangler dev`, it serves no explorer of stored data.
import { realpathSync } from "node:fs";
import { join } from "node:path";

const root = join(import.meta.dirname, "..");

/** Without `dataDir` nothing outlasts `stop()`. `vars` go over those of wrangler.toml. */
export async function startGateway({ port = 0, dataDir, vars = {} } = {}) {
  Object.assign(process.env, { WRANGLER_SEND_METRICS: "false", WRANGLER_SEND_ERROR_REPORTS: "false" });
  const { Miniflare, convertV4MiniflareOptions } = await import("miniflare");
  const { unstable_getMiniflareWorkerOptions } = await import("wrangler");
  const { workerOptions } = unstable_getMiniflareWorkerOptions(join(root, "wrangler.toml"));
  const { modulesRules: _, ...worker } = workerOptions;
  const build = join(root, "gateway/build");
  const runtime = new Miniflare(
    convertV4MiniflareOptions({
      ...worker,
      bindings: { ...worker.bindings, ...vars },
      modulesRoot: build,
      modules: [
        { type: "ESModule", path: join(build, "index.js") },
        { type: "CompiledWasm", path: join(build, "index_bg.wasm") },
      ],
      host: "127.0.0.1",
      port,
      cf: false,
      resourcePersistencePath: dataDir,
      handleStructuredLogs: ({ message }) => console.error(`gateway: ${message}`),
    }),
  );
  const stop = () => runtime.dispose();
  try {
    return { url: (await runtime.ready).origin, stop };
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
