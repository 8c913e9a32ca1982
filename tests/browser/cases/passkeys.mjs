import assert from "node:assert/strict";
import { createHash, createPublicKey, generateKeyPairSync, verify } from "node:crypto";
import { until } from "../../support/until.mjs";

const PAGE = `<button onclick="enrol()">Enrol</button> <button onclick="signIn()">Sign in</button> <button onclick="window.open(location.href)">Popup</button>
<script>
  const text = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes)));
  const challenge = new Uint8Array([1, 2, 3]);
  const failed = (error) => report("answer", { error: error.name });
  const enrol = () => navigator.credentials.create({ publicKey: {
    challenge, rp: { name: "Shop" }, user: { id: new Uint8Array([7]), name: "ada", displayName: "Ada" },
    pubKeyCredParams: [{ type: "public-key", alg: -7 }], authenticatorSelection: { residentKey: "preferred", userVerification: "discouraged" },
  } }).then(({ rawId, response }) => report("answer", { id: text(rawId), key: text(response.getPublicKey()), via: response.getTransports() }), failed);
  const signIn = () => navigator.credentials.get({ publicKey: { challenge } }).then(({ rawId, response: r }) =>
    report("answer", { id: text(rawId), user: text(r.userHandle), data: text(r.authenticatorData), client: text(r.clientDataJSON), signature: text(r.signature) }), failed);
  setInterval(async () => window.opener && await PublicKeyCredential.isUserVerifyingPlatformAuthenticatorAvailable() && report("guarded"), 100);
</script>`;

const bytes = (text) => Buffer.from(text, "base64");
const isSignedBy = (key, { data, client, signature }) =>
  verify("sha256", Buffer.concat([bytes(data), createHash("sha256").update(bytes(client)).digest()]), key, bytes(signature));

/** Passkeys need a domain, which an IP address is not. */
const open = async (t) => (await t.ok("navigate", { url: t.site.crossSite(t.page(PAGE)) })).json.tab_id;
const webauthn = async (t, action, args) => (await t.ok("webauthn", { action, ...args })).json;

/** Presses a button, and gives what the page got from the authenticator with what the agent was told. */
async function ceremony(t, button, args) {
  const before = t.reports("answer").length;
  const clicked = await t.ok("click", { selector: `[onclick^=${button}]`, ...args });
  const answer = await until(() => t.reports("answer")[before], "the ceremony to end");
  return { ...answer, told: clicked.text + (await t.ok("execute", { code: "1", ...args })).text };
}

export default (test, { hasDebugger }) => {
  if (!hasDebugger) return;

  test("the guard answers passkey prompts, in popups too, and tells of an enrolment once", async (t) => {
    const tab_id = await open(t);
    const enrolled = await ceremony(t, "enrol");
    assert.equal(enrolled.told.match(/"localhost" enrolled a passkey in the virtual authenticator/g)?.length, 1, enrolled.told);
    await t.ok("reload");
    const signed = await ceremony(t, "signIn");
    assert.ok(isSignedBy(createPublicKey({ key: bytes(enrolled.key), format: "der", type: "spki" }), signed));
    assert.doesNotMatch(signed.told, /enrolled/);
    const [{ signCount, ...listed }] = (await webauthn(t, "list")).credentials;
    assert.deepEqual(listed, { credentialId: enrolled.id, rpId: "localhost", isResidentCredential: true, userHandle: "Bw==" });
    assert.equal(signCount, bytes(signed.data).readUInt32BE(33));
    await t.on("click", "Popup", { tab_id });
    await t.saw("guarded");
  });

  test("webauthn adds, removes and clears passkeys, and replaces the authenticator", async (t) => {
    await open(t);
    const { publicKey, privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    const private_key = privateKey.export({ format: "pem", type: "pkcs8" });
    const added = await webauthn(t, "add", { rp_id: "localhost", private_key, credential_id: "-_-_", user_handle: "YWRh", sign_count: 41 });
    assert.deepEqual([added.credentialId, added.generatedKey], ["+/+/", false]);
    const signed = await ceremony(t, "signIn");
    assert.ok(isSignedBy(publicKey, signed));
    assert.deepEqual([signed.id, signed.user, bytes(signed.data).readUInt32BE(33)], ["+/+/", "YWRh", 42]);
    assert.match(await t.fails("webauthn", { action: "add", rp_id: "localhost", private_key: "AAAA" }), /PKCS#8/);
    await webauthn(t, "remove", { credential_id: "-_-_" });
    assert.match(await t.fails("webauthn", { action: "remove", credential_id: "-_-_" }), /no passkey/);
    const made = await webauthn(t, "add", { rp_id: "http://localhost:1/login" });
    assert.equal((await ceremony(t, "signIn")).id, made.credentialId);
    assert.match(await t.fails("webauthn", { action: "enable", protocol: "u2f", has_resident_key: true }), /no resident keys/);
    assert.equal((await webauthn(t, "status")).credentials, 1);
    await webauthn(t, "clear");
    assert.equal((await ceremony(t, "signIn")).error, "NotAllowedError");
    await webauthn(t, "enable", { protocol: "u2f", transport: "nfc" });
    assert.deepEqual((await ceremony(t, "enrol")).via, ["nfc"]);
  });

  test("the guard stays out when disabled, turned off or under stealth", async (t) => {
    const code = "return PublicKeyCredential.isUserVerifyingPlatformAuthenticatorAvailable()";
    const isGuarded = async (args) => /true/.test((await t.ok("execute", { code, ...args })).text);
    await open(t);
    assert.equal(await isGuarded(), true);
    await webauthn(t, "disable");
    assert.equal(await isGuarded(), false);
    await open(t);
    try {
      await webauthn(t, "auto", { enabled: false });
      assert.equal(await isGuarded(), false);
      const { enabled, auto } = await webauthn(t, "status");
      assert.deepEqual([enabled, auto], [false, false]);
    } finally {
      await webauthn(t, "auto", { enabled: true });
    }
    assert.equal(await isGuarded({ stealth: true }), false);
    assert.equal(await isGuarded(), true);
  });
};
