// What the vault's tests share.
import assert from "node:assert/strict";

export const USER = "zoe@example.com";
/** Needs escaping in every format, and keeps the letters `same` in all of them. */
export const PASSWORD = 'sésame <&> "open" 100%\\+';

/** Reports what its fields receive, as `u` and `p`. Their names give nothing away. */
export const LOGIN = `<form method=post action=/session oninput="report(event.target.id, event.target.value)">
  <label>Who <input id=u name=u></label><label>Secret <input id=p name=x7 type=password></label><button>Enter</button></form>`;

export const store = (t, more) => t.ok("vault", { action: "set", origin: t.site.origin, name: "work", username: USER, password: PASSWORD, ...more });

/** Checks that a call is refused, directly and as a step of a batch. */
export async function refusedTwice(t, tool, args, why) {
  assert.match(await t.fails(tool, args), why);
  assert.match(await t.fails("batch", { steps: [{ tool, args }] }), why);
}
