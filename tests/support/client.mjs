import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const CALL_TIMEOUT_MS = 120_000;

function parseJson(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Connects the official MCP client to `url`. `raw` is that client. */
export async function connect(url, { token, name = "test" } = {}) {
  const raw = new Client({ name, version: "1.0.0" });
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  await raw.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));

  /** `text` is every text block, and `json` the first one parsed, if it is JSON. */
  async function call(tool, args = {}) {
    const result = await raw.callTool({ name: tool, arguments: args }, undefined, { timeout: CALL_TIMEOUT_MS });
    const texts = result.content.filter((block) => block.type === "text").map((block) => block.text);
    return { text: texts.join("\n"), json: parseJson(texts[0]), blocks: result.content, isError: result.isError === true };
  }

  async function expect(isError, tool, args = {}) {
    const result = await call(tool, args);
    if (result.isError !== isError) {
      assert.fail(`${tool} ${JSON.stringify(args).slice(0, 500)} ${isError ? "should have failed" : "failed"}: ${result.text}`);
    }
    return result;
  }

  return {
    raw,
    call,
    /** The result of a call that must succeed. */
    ok: (tool, args) => expect(false, tool, args),
    /** The error text of a call that must fail. */
    fails: async (tool, args) => (await expect(true, tool, args)).text,
    close: () => raw.close(),
  };
}
