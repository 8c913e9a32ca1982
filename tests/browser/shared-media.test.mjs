// What needs a person or a system voice. Browser flags stand in for the person, and a second extension for the voice.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after } from "node:test";
import { filmOf } from "../support/media.mjs";
import { makeTempDir, removeTempDir } from "../support/program.mjs";
import { until } from "../support/until.mjs";
import { testsOn } from "./suite.mjs";

const stateDir = realpathSync(makeTempDir());

/** Chromium names an unpacked extension after its path. */
function extensionId(path) {
  const digits = createHash("sha256").update(path).digest("hex").slice(0, 32);
  return Array.from(digits, (digit) => String.fromCharCode(97 + parseInt(digit, 16))).join("");
}

/** A voice that is given a URL to say, and posts to it what it was asked. */
function writeVoice(folder) {
  const voices = [["Test English", "en-US"], ["Test German", "de-DE"]].map(([voice_name, lang]) => ({ voice_name, lang, event_types: ["start", "end", "error"] }));
  const manifest = { manifest_version: 3, name: "Voice", version: "1", permissions: ["ttsEngine"], tts_engine: { voices }, background: { service_worker: "voice.js" } };
  mkdirSync(folder);
  writeFileSync(join(folder, "manifest.json"), JSON.stringify(manifest));
  writeFileSync(
    join(folder, "voice.js"),
    `chrome.ttsEngine.onStop.addListener(() => {});
    chrome.ttsEngine.onSpeak.addListener(async (url, options, send) => {
      if (url.endsWith("/broken")) return send({ type: "error", errorMessage: "broken" });
      send({ type: "start" });
      await fetch(url, { method: "POST", mode: "no-cors", body: JSON.stringify(options) });
      if (!url.endsWith("/endless")) send({ type: "end" });
    });`,
  );
  return folder;
}

const test = testsOn({
  stateDir,
  headed: true,
  env: { BROWSER_MCP_EXTRA_EXTENSION: writeVoice(join(stateDir, "voice")) },
  browserArgs: [
    "--auto-select-screen-capture-source",
    "--autoplay-policy=no-user-gesture-required",
    `--allowlisted-extension-id=${extensionId(join(stateDir, "browsers/chromium/extension"))}`,
  ],
});
after(() => removeTempDir(stateDir));

test("speak uses the voice asked for, and says whether it was heard", async (t) => {
  await t.open("Page");
  await until(async () => (await t.ok("speak", { action: "voices" })).json.voices.some(({ name }) => name === "Test German"), "the voices");
  const { json } = await t.ok("speak", { text: `${t.site.origin}/said`, voice: "test german", rate: 1.5, volume: 0.5 });
  assert.deepEqual(json, { ok: true, heard: true, captioned: true, recorded: false, speaking: false, voice: "Test German" });
  const { voiceName, rate, volume } = JSON.parse(t.site.requests.find(({ path }) => path === "/said").body);
  assert.deepEqual([voiceName, rate, volume], ["Test German", 1.5, 0.5]);
  assert.equal((await t.ok("speak", { text: `${t.site.origin}/broken`, voice: "Test" })).json.heard, false);
  assert.match(await t.fails("speak", { text: "Hello", voice: "Nobody" }), /No voice has "Nobody"/);

  const isSpeaking = async () => (await t.ok("speak", { action: "status" })).json.speaking;
  assert.equal((await t.ok("speak", { text: `${t.site.origin}/endless`, voice: "Test", block: false })).json.speaking, true);
  await until(isSpeaking, "the speech");
  await t.ok("speak", { action: "stop" });
  await until(async () => !(await isSpeaking()), "silence");
});

test("include_audio records a tab's own sound", async (t) => {
  await t.open(`<script>
    const sound = new AudioContext();
    const tone = sound.createOscillator();
    tone.connect(sound.destination);
    tone.start();
  </script>`);
  await t.ok("record", { action: "start", include_audio: true });
  // Silence takes a few hundred bytes a second, and a white page next to nothing.
  await until(async () => (await t.ok("record")).json.size_bytes > 25_000, "the sound");
  assert.ok((await (await filmOf(t.stack, (await t.ok("record", { action: "stop" })).json)).loudSeconds()) > 0);
});

for (const action of ["screen", "window"]) {
  test(`${action} records what the person shares in the picker`, async (t) => {
    await t.open(`<body style="background: #0f0">`);
    await t.ok("screenshot");
    assert.equal((await t.ok("record", { action })).json.via, "picker");
    await until(async () => (await t.ok("record")).json.frames > 3, "frames");
    const { json } = await t.ok("record", { action: "stop" });
    assert.equal(json.mode, action);
    assert.ok((await (await filmOf(t.stack, json)).colours()).includes("green"));
  });
}
