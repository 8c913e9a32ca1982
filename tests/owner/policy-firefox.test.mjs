// The rules for frames under the scripting driver. No test can play Firefox's owner, so a file sets the policy.
import { fileURLToPath } from "node:url";
import { testsOn } from "../browser/suite.mjs";
import frames from "./policy/frames.mjs";

const add = testsOn({ browser: "firefox", policy: fileURLToPath(new URL("policy/no-localhost.toml", import.meta.url)) });

frames((name, run) => add(`firefox: ${name}`, run), { hasDebugger: false });
