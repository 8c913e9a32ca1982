// What an action changed, as lines.
import { inPass } from '../dom/pass';
import { takesValue } from '../dom/state';
import { deepActiveElement } from '../dom/tree';
import { acceptEdit, expectEdit } from '../ids';
import type { Line } from '../protocol';
import type { Entry } from './flow';
import { lineOf, lineWithId, readPage } from './page';

export interface Baseline {
  readonly entries: Entry[];
  readonly focused: Element | null;
}

export interface Changes {
  added: Line[];
  removed: Line[];
}

export function baseline(): Baseline {
  return inPass(() => {
    // Keys go to the focused field without naming it.
    const focused = deepActiveElement();
    if (focused && takesValue(focused)) expectEdit(focused);
    return { entries: readPage({}).entries, focused };
  });
}

/** What a line says, apart from where the focus is. */
function meaningOf({ line, el }: Entry, target: Element | undefined): string {
  const own = el !== undefined && el === target;
  const states = line.states?.filter((state) => state !== 'focused' && state !== 'scrollable' && !(own && state === 'filled'));
  return [line.kind, line.role, line.text, line.cells, states, own ? '' : line.value, line.options].join('\n');
}

/** Pairs off entries with equal keys, and gives the positions left over on each side. */
function unpaired(old: number[], now: number[], oldKey: (at: number) => string, newKey: (at: number) => string): [number[], number[]] {
  const waiting = new Map<string, number[]>();
  for (const at of old.toReversed()) {
    const key = oldKey(at);
    const same = waiting.get(key);
    if (same) same.push(at);
    else waiting.set(key, [at]);
  }
  const added = now.filter((at) => waiting.get(newKey(at))?.pop() === undefined);
  return [[...waiting.values()].flat().sort((a, b) => a - b), added];
}

function difference(before: Entry[], after: Entry[], target: Element | undefined): { added: Entry[]; removed: Entry[] } {
  const same = (a: Entry | undefined, b: Entry | undefined) => a && b && (a === b || meaningOf(a, target) === meaningOf(b, target));
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  while (start < shorter && same(before[start], after[start])) start += 1;
  let end = 0;
  while (end < shorter - start && same(before.at(-1 - end), after.at(-1 - end))) end += 1;

  const untouched = new Set(before.slice(start, before.length - end));
  const kept = new Set(after.slice(start, after.length - end).filter((entry) => untouched.has(entry)));
  const positions = (entries: Entry[]) => entries.flatMap((entry, at) => (at < start || at >= entries.length - end || kept.has(entry) ? [] : at));
  const alone = (entries: Entry[]) => (at: number) => {
    const entry = entries[at];
    return entry ? meaningOf(entry, target) : '';
  };
  // Matching with the neighbours first picks, among many `Delete` buttons, the one in the new row.
  let [old, now] = [positions(before), positions(after)];
  for (const offsets of [[-1, 0, 1], [-1, 0], [0]]) {
    const keyIn = (entries: Entry[]) => (at: number) => offsets.map((offset) => alone(entries)(at + offset)).join('\0');
    [old, now] = unpaired(old, now, keyIn(before), keyIn(after));
  }
  return { removed: old.flatMap((at) => before[at] ?? []), added: now.flatMap((at) => after[at] ?? []) };
}

/** `ignore` is asked about the elements that a line was read from. A control that changed is only among the added. */
export function changesSince(since: Baseline, options: { target?: Element; ignore: (node: Node) => boolean }): Changes {
  return inPass(() => {
    const { target, ignore } = options;
    const acted = target ?? deepActiveElement();
    if (acted) acceptEdit(acted);
    // A key may have passed the focus on.
    if (!target && since.focused && takesValue(since.focused)) acceptEdit(since.focused);
    const { added, removed } = difference(since.entries, readPage({ around: acted }).entries, target);
    const isBareRow = ({ line, el }: Entry) => !el && line.cells?.every((cell) => cell === '');
    const counts = (entry: Entry) => !isBareRow(entry) && !entry.from.some((el) => ignore(el));
    const stillThere = new Set(added.map((entry) => entry.el));
    return {
      added: added.filter(counts).map(lineWithId),
      removed: removed.filter((entry) => counts(entry) && !(entry.el && stillThere.has(entry.el))).map(lineOf),
    };
  });
}
