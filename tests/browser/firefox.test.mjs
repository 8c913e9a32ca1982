import { runCases } from "./suite.mjs";

await runCases("firefox");
