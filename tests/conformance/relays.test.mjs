// The conformance suite, in both of its eras, against both built relays.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { pipeline } from "node:stream";
import { after, before, test } from "node:test";
import { startGateway } from "../../scripts/gateway.mjs";
import { Socket, startLocal } from "../relay/harness.mjs";
import { makeTempDir, removeTempDir } from "../support/program.mjs";
import { GATEWAY_EXEMPTIONS } from "./exemptions.mjs";
import { serveFixtures } from "./fixtures.mjs";
import { assertConforms } from "./suite.mjs";

const SCENARIOS_THAT_APPLY = { "2025-11-25": 16, "2026-07-28": 21 };
const stateDir = makeTempDir();
const urls = {};
let gateway, local, keepalives;

/** The suite cannot send a token, so this adds the gateway's. */
const signer = createServer({ keepAliveTimeout: 0 }, (incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "authorization", "Bearer token"];
  const forwarded = request(gateway.url + incoming.url, { method: incoming.method, headers, agent: false }, (response) => {
    pipeline(response, outgoing.writeHead(response.statusCode, response.headers), () => {});
  });
  incoming.pipe(forwarded.on("error", () => outgoing.destroy()));
});

before(async () => {
  [gateway, local] = await Promise.all([startGateway({ vars: { DEVICE_TOKEN: "token" } }), startLocal(stateDir)]);
  await once(signer.listen(0, "127.0.0.1"), "listening");
  Object.assign(urls, { gateway: `http://127.0.0.1:${signer.address().port}/mcp/laptop`, local: local.mcp });
  const devices = [await (await Socket.open(`${gateway.url}/ws/laptop?token=token`)).register(), await local.device()];
  devices.forEach(serveFixtures);
  keepalives = setInterval(() => devices.forEach((device) => device.send({ type: "keepalive" })), 10_000);
});

after(async () => {
  clearInterval(keepalives);
  signer.close();
  await Promise.all([gateway?.stop(), local?.stop()]);
  removeTempDir(stateDir);
});

for (const relay of ["gateway", "local"]) {
  for (const [revision, count] of Object.entries(SCENARIOS_THAT_APPLY)) {
    test(`the ${relay} relay conforms to ${revision}`, async () => {
      const exempt = relay === "gateway" ? GATEWAY_EXEMPTIONS : [];
      const passed = await assertConforms(urls[relay], revision, ["--suite", "all"], exempt);
      assert.equal(passed.size, count - exempt.length);
    });
  }
}
