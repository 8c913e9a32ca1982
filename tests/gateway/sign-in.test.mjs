// OAuth and agent tokens, over plain HTTP.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { after, before, test } from "node:test";
import { fetchPublic, isPublicAddress } from "../../scripts/public-fetch.mjs";
import { Socket, echoed, post, rpc, send, toolCall } from "../relay/harness.mjs";
import { REDIRECT, bearer, start, submit } from "./support.mjs";

let gateway, desk, other;
const failure = ({ status, json }) => `${status} ${json.error}`;

before(async () => {
  gateway = await start();
  [desk, other] = [await gateway.addDevice("desk"), await gateway.addDevice("other")];
  await desk.connect();
});
after(() => gateway?.stop());

async function signIn(fields) {
  const flow = await gateway.authorization(desk);
  const code = await flow.code(fields);
  return { ...flow, code, ...(await flow.redeem(code)).json };
}

test("the 401 leads to the metadata, for a real device and an unknown one alike", async () => {
  for (const path of ["mcp/desk", "mcp/nobody?tools=core", "sse/desk"]) {
    const { status, headers } = await post(`${gateway.url}/${path}`, rpc("ping"));
    assert.equal(status, 401);
    const { json } = await send(headers["www-authenticate"].match(/^Bearer resource_metadata="(.+)"$/)[1]);
    assert.deepEqual([json.resource, json.authorization_servers], [`${gateway.url}/${path}`, [gateway.url]]);
  }
  const { json, headers } = await send(`${gateway.url}/.well-known/oauth-authorization-server`);
  assert.deepEqual([json.issuer, json.code_challenge_methods_supported], [gateway.url, ["S256"]]);
  assert.equal(headers["access-control-allow-origin"], "*");
});

test("consent needs this device's token and our own page, and both answers carry state and iss", async () => {
  const flow = await gateway.authorization(desk);
  const { token: agentToken } = await desk.mint();
  for (const fields of [{ token: "wrong" }, { token: "" }, { token: agentToken }, { token: other.token, device: "other" }]) {
    assert.equal((await flow.answer(fields)).status, 401);
  }
  for (const origin of ["https://app.example", "null"]) assert.equal((await flow.answer({}, { origin })).status, 403);
  const answered = async (fields) => Object.fromEntries(new URL((await flow.answer(fields)).headers.location).searchParams);
  const always = { state: "a&b c", iss: gateway.url };
  assert.deepEqual(await answered({ action: "deny", token: "" }), { error: "access_denied", ...always });
  const { code, ...rest } = await answered({});
  assert.deepEqual(rest, always);
  assert.equal((await flow.redeem(code)).json.scope, "browser");
});

test("a bad request is explained, and never redirected", async () => {
  for (const [query, cause] of [
    [{ redirect_uri: `${REDIRECT}/more` }, /redirect_uri is not one/],
    [{ client_id: "made-up" }, /client_id is not one/],
    [{ code_challenge_method: "plain" }, /S256/],
    [{ code_challenge: "" }, /code_challenge is missing/],
    [{ resource: "https://elsewhere.example/mcp/desk" }, /invalid_target/],
  ]) {
    const flow = await gateway.authorization(desk, query);
    for (const { status, text, headers } of [await send(flow.page), await flow.answer()]) {
      assert.deepEqual([status, headers.location], [400, undefined]);
      assert.match(text, cause);
    }
  }
  assert.equal(failure(await gateway.register({ redirect_uris: ["javascript:alert(1)"] })), "400 invalid_redirect_uri");
  assert.equal(failure(await post(`${gateway.url}/register`, "[".repeat(9000))), "400 invalid_client_metadata");
  assert.equal((await gateway.register({ client_name: "x".repeat(20_000) })).status, 413);
});

test("a code works once, for its own client, verifier, redirect and device", async () => {
  const flow = await gateway.authorization(desk);
  const code = await flow.code();
  for (const wrong of [{ code_verifier: "x".repeat(43) }, { client_id: "another" }, { redirect_uri: `${REDIRECT}2` }, { code: "made-up" }]) {
    assert.equal(failure(await flow.redeem(code, wrong)), "400 invalid_grant");
  }
  assert.equal(failure(await flow.redeem(code, { resource: other.mcp })), "400 invalid_target");
  assert.equal(failure(await flow.refresh(code)), "400 invalid_grant");
  const { access_token, refresh_token } = (await flow.redeem(code, { resource: desk.mcp })).json;
  assert.equal(await desk.status(access_token), 200);
  assert.equal(await other.status(access_token), 401);
  assert.equal(await desk.status(access_token, { host: "localhost" }), 401);
  for (const token of [code, refresh_token]) assert.equal(await desk.status(token), 401);
  assert.equal(failure(await flow.redeem(code)), "400 invalid_grant");
  assert.equal(await desk.status(access_token), 401);
});

test("refresh tokens rotate, and reusing one ends the grant", async () => {
  const first = await signIn();
  const second = (await first.refresh(first.refresh_token)).json;
  const third = (await first.refresh(second.refresh_token)).json;
  assert.equal(await desk.status(third.access_token), 200);
  assert.equal(failure(await first.refresh(first.refresh_token)), "400 invalid_grant");
  assert.equal(await desk.status(third.access_token), 401);
  assert.equal(failure(await first.refresh(third.refresh_token)), "400 invalid_grant");
});

test("a client can give up its grant, and may leave the device to the owner", async () => {
  const flow = await gateway.authorization(desk, { resource: "", scope: "browser:read" });
  const { access_token, refresh_token, scope } = (await flow.redeem(await flow.code({ device: " desk " }))).json;
  assert.deepEqual([await desk.status(access_token), scope], [200, "browser:read"]);
  assert.equal((await submit(`${gateway.url}/revoke`, { token: refresh_token })).status, 200);
  assert.equal(await desk.status(access_token), 401);
});

test("either kind of grant is limited, listed, revocable, and good for MCP alone", async () => {
  const plain = await desk.mint({ name: "Script", toolset: "Core", readOnly: true });
  const oauth = await signIn({ toolset: "core", read_only: "on" });
  for (const [token, kind] of [[plain.token, "token"], [oauth.access_token, "oauth"]]) {
    const frame = echoed(await post(desk.mcp, toolCall("echo"), bearer(token)));
    const { id } = frame.caller.grant;
    assert.deepEqual([frame.caller.grant, frame.token], [{ id, readOnly: true, toolset: "core" }, undefined]);
    assert.equal((await post(`${desk.mcp}?tools=full`, toolCall("echo"), bearer(token))).status, 403);
    await assert.rejects(Socket.open(`${gateway.url}/ws/desk?token=${token}`), /401/);
    for (const path of ["/agents/desk/grants", "/devices", "/admin/api/devices"]) {
      assert.equal((await gateway.api("GET", path, token)).status, 401, path);
    }
    assert.equal((await submit(`${gateway.url}/agents`, { action: "login", device: "desk", token })).status, 401);

    const list = await desk.grants("GET");
    const listed = list.json.grants.find((grant) => grant.id === id);
    assert.deepEqual([listed.kind, typeof listed.lastUsedAt, list.text.includes("bmcp_")], [kind, "number", false]);
    assert.equal((await other.grants("DELETE", `/${id}`)).status, 404);
    assert.equal((await desk.grants("DELETE", `/${id}`)).status, 200);
    assert.equal(await desk.status(token), 401);
  }
  assert.equal(failure(await oauth.refresh(oauth.refresh_token)), "400 invalid_grant");
  assert.match((await desk.mint({ toolset: "nonesuch" })).error, /Unknown toolset/);
  assert.match((await desk.mint({ read_only: true })).error, /unknown field `read_only`/);
});

test("a metadata document stands in for registration", async () => {
  const client_id = "https://app.example/client.json";
  gateway.documents.set(client_id, () => Response.json({ client_id, client_name: "Described", redirect_uris: ["http://localhost/cb"] }));
  const flow = await gateway.authorization(desk, { client_id, redirect_uri: "http://localhost:4321/cb" });
  assert.match((await send(flow.page)).text, /Described.*app\.example.*localhost:4321/);
  assert.equal(await desk.status((await flow.redeem(await flow.code())).json.access_token), 200);
});

test("a private, redirected, oversize or borrowed document is refused", async () => {
  const refused = async (client_id) => assert.equal((await send((await gateway.authorization(desk, { client_id })).page)).status, 400, client_id);
  gateway.fetched.length = 0;
  for (const origin of ["http://app.example", "https://localhost", "https://127.0.0.1", "https://[::1]", "https://db.internal", "https://app.example:8443"]) {
    await refused(`${origin}/client.json`);
  }
  assert.deepEqual(gateway.fetched, []);

  const document = (client_id, more) => Response.json({ client_id, redirect_uris: [REDIRECT], ...more });
  const answers = Object.entries({
    "https://app.example/moved": () => new Response(null, { status: 302, headers: { location: "https://app.example/next" } }),
    "https://app.example/large": () => document("https://app.example/large", { padding: "x".repeat(20_000) }),
    "https://app.example/borrowed": () => document("https://trusted.example/client.json"),
    "https://app.example/page": () => new Response("<html>"),
  });
  for (const [url, answer] of answers) {
    gateway.documents.set(url, answer);
    await refused(url);
  }
  assert.deepEqual(gateway.fetched, answers.map(([url]) => url));
});

test("a self-hosted gateway does not connect to a name that resolves privately", async (t) => {
  let connections = 0;
  const server = createServer((socket) => (connections += 1) && socket.destroy()).listen(0, "127.0.0.1");
  t.after(() => server.close());
  await once(server, "listening");
  for (const host of ["localhost", "127.0.0.1"]) {
    const response = await fetchPublic({ url: `https://${host}:${server.address().port}/client.json` });
    assert.match(await response.text(), /not a public host/);
  }
  assert.equal(connections, 0);
  const special = ["10.1.2.3", "172.31.0.1", "169.254.0.1", "100.64.0.1", "0.0.0.0", "::1", "::ffff:10.0.0.1", "fd00::1", "2002:a00:1::", "x"];
  assert.deepEqual([...special, "172.32.0.1", "2600::1"].filter(isPublicAddress), ["172.32.0.1", "2600::1"]);
});
