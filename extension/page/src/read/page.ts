// Reads the whole page, from memory where it is large.
import { topElement } from '../dom/safe';
import { idOf } from '../ids';
import type { Line } from '../protocol';
import type { Entry } from './flow';
import { Memo } from './memo';
import { type Walked, walk } from './walk';

/** Up to this many elements, reading everything again costs a few milliseconds and misses nothing. */
const LARGE_PAGE = 600;

let memo: Memo | undefined;
let lastVisited = 0;

/** Must run in a pass. `fresh` trusts no earlier walk. `around` is read again in any case. */
export function readPage(options: { fresh?: boolean; around?: Element | null; enough?: number }): Walked {
  const root = topElement();
  if (!root) return { entries: [], visited: 0, cut: false };
  const large = lastVisited > LARGE_PAGE || Element.prototype.getElementsByTagName.call(root, '*').length > LARGE_PAGE;
  if (!large) memo?.stop();
  if (memo?.stopped) memo = undefined;
  const fresh = options.fresh || !memo;
  if (large) memo ??= new Memo();
  memo?.refresh();
  if (options.around) memo?.restyleAround(options.around);
  const walked = walk(root, { memo, fresh, enough: options.enough });
  // It has been told of blocks that were read only in part.
  if (walked.cut) memo?.stop();
  if (fresh) lastVisited = walked.visited;
  return walked;
}

/** The line to send, without empty fields. */
export function lineOf({ line }: Entry): Line {
  const sent = { ...line };
  if (!sent.depth) delete sent.depth;
  if (!sent.states?.length) delete sent.states;
  return sent;
}

export function lineWithId(entry: Entry): Line {
  const line = lineOf(entry);
  if (entry.el) line.id = idOf(entry.el);
  return line;
}
