// A tab in its owner's hands: at the desk, and on a phone through the real gateway.
import { describe } from "node:test";
import { testsOn } from "../browser/suite.mjs";
import deskCases from "./handoff/desk.mjs";
import phoneCases from "./handoff/phone.mjs";
import { withOwner } from "./handoff/support.mjs";

describe("with the debugger", () => {
  const test = withOwner(testsOn({ devtools: true }));
  deskCases(test);
  phoneCases(test, { hasDebugger: true });
});

describe("with the scripting driver", () => {
  phoneCases(withOwner(testsOn({ devtools: true, browser: "scripting" })), { hasDebugger: false });
});
