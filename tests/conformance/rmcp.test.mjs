// The Rust SDK and the other official clients, on the real stack with the real tools.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { promisify } from "node:util";
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { STATELESS, sseUrl } from "../relay/revisions.mjs";
import { root } from "../support/program.mjs";
import { startSite } from "../support/site.mjs";
import { startStack } from "../support/stack.mjs";
import { assertConforms } from "./suite.mjs";

/** `scripts/test` builds it, as does `scripts/build rmcp-client`. */
const RMCP_CLIENT = join(root, "target/rmcp-client/debug/rmcp-client");
let stack, site;

before(async () => ([stack, site] = await Promise.all([startStack(), startSite()])));
after(() => Promise.all([stack?.stop(), site?.stop()]));

const withRmcp = (opening) => async (url, args) => {
  const { stdout } = await promisify(execFile)(RMCP_CLIENT, [url, opening, "navigate", JSON.stringify(args)], { env: {} });
  return JSON.parse(stdout);
};

const withTypeScript = (transport, mode) => async (url, args) => {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  try {
    await client.connect(transport(url));
    return { ...(await client.listTools()), result: await client.callTool({ name: "navigate", arguments: args }) };
  } finally {
    await client.close();
  }
};

const CLIENTS = {
  "rmcp with a session": withRmcp("initialize"),
  "rmcp without one": withRmcp("discover"),
  "TypeScript 2.x over HTTP+SSE": withTypeScript((url) => new SSEClientTransport(new URL(sseUrl(url))), "legacy"),
  "TypeScript 2.x without a session": withTypeScript((url) => new StreamableHTTPClientTransport(new URL(url)), { pin: STATELESS }),
};

for (const relay of ["gateway", "local"]) {
  for (const [name, listAndNavigate] of Object.entries(CLIENTS)) {
    test(`${name} opens a page through the ${relay} relay`, async () => {
      const page = site.page("<title>Arrived</title>");
      const { tools, result } = await listAndNavigate(relay === "local" ? stack.local : `${stack.gateway}?token=${stack.token}`, { url: page });
      assert.ok(tools.some((tool) => tool.name === "navigate"));
      assert.ok(!result.isError && /Arrived/.test(result.content[0].text), JSON.stringify(result));
      assert.equal(site.requests.filter(({ path }) => site.origin + path === page).length, 1);
    });
  }
}

test("the real tool list passes the conformance suite", async () => {
  await assertConforms(stack.local, STATELESS, ["--scenario", "tools-list"]);
});
