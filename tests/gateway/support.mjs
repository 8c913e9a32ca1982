// A built gateway whose only way out is a mock, and the requests of its admin, an owner and an OAuth client.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { startGateway } from "../../scripts/gateway.mjs";
import { Socket, post, rpc, send } from "../relay/harness.mjs";

export const ADMIN_TOKEN = "the-admin-token";
export const REDIRECT = "https://app.example/callback";
export const bearer = (token) => ({ authorization: `Bearer ${token}` });

export function submit(url, fields, headers = {}) {
  const body = `${new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined))}`;
  return send(url, { method: "POST", body, headers: { "content-type": "application/x-www-form-urlencoded", ...headers } });
}

export async function start({ vars, dataDir, withBucket } = {}) {
  /** From URL to a function that answers it. */
  const documents = new Map();
  const fetched = [];
  const outbound = ({ url }) => {
    fetched.push(url);
    return documents.get(url)?.() ?? new Response("", { status: 404 });
  };
  const { url, stop, bucket } = await startGateway({ dataDir, withBucket, outbound, vars: { ADMIN_TOKEN, RATE_LIMIT_MAX: "100000", ...vars } });
  const api = (method, path, token, body) => send(`${url}${path}`, { method, headers: bearer(token), body: JSON.stringify(body) });
  const admin = (method, path = "", body) => api(method, `/admin/api/devices${path}`, ADMIN_TOKEN, body);

  function device(id, token) {
    const mcp = `${url}/mcp/${id}`;
    const grants = (method, path = "", body) => api(method, `/agents/${id}/grants${path}`, token, body);
    return {
      id,
      token,
      mcp,
      grants,
      mint: async (terms = {}) => (await grants("POST", "", terms)).json,
      connect: async () => (await Socket.open(`${url}/ws/${id}?token=${encodeURIComponent(token)}`)).register({ deviceId: id }),
      status: async (presented = token, headers) => (await post(mcp, rpc("ping"), { ...bearer(presented), ...headers })).status,
    };
  }

  async function addDevice(id, token) {
    const { status, json } = await admin("POST", "", { deviceId: id, token });
    assert.equal(status, 200);
    return device(id, json.token);
  }

  const register = (metadata) => post(`${url}/register`, { client_name: "App", redirect_uris: [REDIRECT], ...metadata });

  /** One authorization request. `query` goes over a correct one. */
  async function authorization(target, query = {}) {
    const verifier = randomBytes(32).toString("base64url");
    const asked = {
      response_type: "code",
      client_id: (await register()).json.client_id,
      redirect_uri: REDIRECT,
      code_challenge: createHash("sha256").update(verifier).digest("base64url"),
      code_challenge_method: "S256",
      state: "a&b c",
      resource: target.mcp,
      ...query,
    };
    const page = `${url}/authorize?${new URLSearchParams(asked)}`;
    const { client_id, redirect_uri } = asked;
    const token = (fields) => submit(`${url}/token`, { client_id, ...fields });
    const answer = (fields, headers) => submit(page, { action: "allow", token: target.token, ...fields }, headers);
    return {
      page,
      answer,
      code: async (fields) => new URL((await answer(fields)).headers.location).searchParams.get("code"),
      redeem: (code, fields) => token({ grant_type: "authorization_code", code, code_verifier: verifier, redirect_uri, ...fields }),
      refresh: (refresh_token, fields) => token({ grant_type: "refresh_token", refresh_token, ...fields }),
    };
  }

  return { url, stop, bucket, documents, fetched, api, admin, device, addDevice, register, authorization };
}
