// Where an element stands: the row that it serves, and the text around it.
import { perPass } from '../dom/pass';
import { attr, isElement, isPageRoot, isText, matches, nextElementOf, previousElementOf, queryAllIn, queryIn, rawTextOf, tagOf } from '../dom/safe';
import { isEditor, isSecret, isTextField } from '../dom/state';
import { collapse, hasLetters } from '../dom/text';
import { flatChildren, flatParent, inherited, shadowRootOf } from '../dom/tree';
import { words } from './role';
import { withoutCounts } from './wording';

const ROW_TAGS = words('li tr article');
const ROW_ROLES = words('row listitem article treeitem');
/** Their text tells of a state or an action, not of which row this is. */
const UNTELLING_TAGS = words('button select textarea script style svg time output');
const UNTELLING_ROLES = words('button status timer alert menu tooltip');
const TIME_SINCE = /\bago$|^(?:just )?now$/i;
/** As in an empty counter, `[ ]:`. */
const ONLY_PUNCTUATION = /^[\s()[\]*:.,|]*$/;
const MAX_PIECES = 12;
const MAX_CLIMB = 12;
const MAX_ROW_TEXT = 4000;

export const textIn = perPass((el: Element): string => {
  const root = shadowRootOf(el);
  return root ? rawTextOf(root) + rawTextOf(el) : rawTextOf(el);
});

/** The first runs of text in an element. They come from the DOM alone, so that a hover changes nothing. */
function collectPieces(root: Element, wanted: number): string[] {
  const pieces: string[] = [];
  const pending = flatChildren(root).reverse();
  for (let node = pending.pop(); node && pieces.length < wanted; node = pending.pop()) {
    if (isText(node)) {
      let run = node.data;
      // Frameworks split one phrase into several text nodes, with comments between.
      for (let next = pending.at(-1); next && !isElement(next) && next.parentNode === node.parentNode; next = pending.at(-1)) {
        if (isText(next)) run += next.data;
        pending.pop();
      }
      const piece = collapse(run.slice(0, 400));
      if (!ONLY_PUNCTUATION.test(piece) && !TIME_SINCE.test(piece)) pieces.push(piece);
    } else if (isElement(node) && !UNTELLING_TAGS.has(tagOf(node)) && !UNTELLING_ROLES.has(attr(node, 'role') ?? '') && !isEditor(node)) {
      const alt = tagOf(node) === 'img' && attr(node, 'alt');
      if (alt) pieces.push(alt);
      for (const child of flatChildren(node).reverse()) pending.push(child);
    }
  }
  return pieces;
}

export const piecesOf = perPass((row: Element): string[] => {
  const pieces = collectPieces(row, MAX_PIECES);
  if (pieces.some(hasLetters)) return pieces;
  // A row of fields is known by the first of them, if it has more to it than that field.
  const [first, second] = queryAllIn(row, 'input,textarea,select,button');
  return first && second && isTextField(first) && !isSecret(first) ? [...pieces, first.value] : pieces;
});

export function siblingsOf(row: Element): Element[] {
  const parent = flatParent(row);
  return parent ? flatChildren(parent).filter(isElement) : [row];
}

const pieceCounts = perPass((list: Element) => {
  const counts = new Map<string, number>();
  for (const row of flatChildren(list).filter(isElement)) {
    for (const piece of new Set(piecesOf(row))) counts.set(piece, (counts.get(piece) ?? 0) + 1);
  }
  return counts;
});

/** What tells a row from its siblings: its text up to the first words that are its alone. */
export const keyOf = perPass((row: Element): string[] => {
  const pieces = piecesOf(row);
  const list = pieces.length > 1 ? flatParent(row) : null;
  const end = list ? pieces.findIndex((piece) => hasLetters(piece) && pieceCounts(list).get(piece) === 1) : -1;
  return end < 0 ? pieces : pieces.slice(0, end + 1);
});

/** Whether a row still shows this key. Text may have come between its pieces, as a badge does. */
export function showsKey(row: Element, key: string[]): boolean {
  let found = 0;
  for (const piece of piecesOf(row)) if (piece === key[found]) found += 1;
  return found === key.length;
}

const firstClass = (el: Element): string | undefined => attr(el, 'class')?.trim().split(' ', 1)[0];

/** An ancestor that may be a row, with the neighbours made like it. A marked row needs none. */
interface Candidate {
  el: Element;
  marked: boolean;
  alike: Element[];
}

const candidateAt = perPass((el: Element): Candidate | null => {
  const tag = tagOf(el);
  if (ROW_TAGS.has(tag) || ROW_ROLES.has(attr(el, 'role') ?? '')) return { el, marked: true, alike: [] };
  if (tag === 'td' || tag === 'th') return null;
  const alike = [previousElementOf(el), nextElementOf(el)].filter(
    (other): other is Element => other !== null && tagOf(other) === tag && firstClass(other) === firstClass(el) && textIn(other).length < MAX_ROW_TEXT,
  );
  return alike.length ? { el, marked: false, alike } : null;
});

const parentAt = perPass(flatParent);

/** The nearest repeated element that says what `el` is about. */
export function rowAround(el: Element): Element | null {
  let at: Element | null = el;
  let own: string | undefined;
  const holdsTwin = (other: Element) => {
    own ??= textIn(el).trim();
    return own ? textIn(other).includes(own) : shadowRootOf(other) !== null || queryIn(other, CSS.escape(tagOf(el))) !== null;
  };
  for (let climbed = 0; at && climbed < MAX_CLIMB; climbed += 1, at = parentAt(at)) {
    const candidate = candidateAt(at);
    if (!candidate || !(candidate.marked || (at !== el && candidate.alike.some(holdsTwin)))) continue;
    const pieces = piecesOf(at);
    // A list item that only wraps the control says nothing more about it.
    if (pieces.length > 1 || (pieces.length === 1 && (at === el || pieces[0] !== collapse(textIn(el))))) return at;
  }
  return null;
}

const titleAround = inherited((el) => {
  const label = attr(el, 'aria-label');
  if (label) return label;
  const heading = queryIn(el, 'h1,h2,h3,h4,h5,h6,legend,caption');
  if (heading) return withoutCounts(collapse(textIn(heading).slice(0, 200)));
  return matches(el, 'dialog,[role=dialog],[role=alertdialog]') ? 'dialog' : undefined;
});

const textAround = inherited((el) => {
  const [piece] = isPageRoot(el) ? [''] : collectPieces(el, 1);
  return piece && withoutCounts(piece);
});

/** The heading and nearest text that an element stands under. */
export function areaOf(el: Element): string {
  const parent = parentAt(el);
  return `${titleAround(parent) ?? ''}\n${textAround(parent) ?? ''}`;
}
