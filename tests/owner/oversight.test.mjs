// Approvals, Stop, the popup and the activity log, with the test as both agent and owner.
import { testsOn } from "../browser/suite.mjs";
import activity from "./oversight/activity.mjs";
import approvals from "./oversight/approvals.mjs";
import binding from "./oversight/binding.mjs";
import { overseerOf } from "./oversight/overseer.mjs";
import stopping from "./oversight/stopping.mjs";

const add = testsOn({ devtools: true });

function test(name, ...rest) {
  const run = rest.pop();
  add(name, ...rest, async (t) => {
    const owner = overseerOf(t);
    try {
      await run(t, owner);
    } finally {
      await owner.leave();
    }
  });
}

for (const cases of [approvals, binding, activity, stopping]) cases(test);
