import { runCases } from "./suite.mjs";

await runCases("chromium");
