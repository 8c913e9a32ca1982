import { inPass } from '../dom/pass';
import { isElement, isInput, isSelect, isText, rawTextOf, tagOf } from '../dom/safe';
import { collapse } from '../dom/text';
import { type Look, MAX_DEPTH, drawnChildren, isInline, lookOf, lookWithin, showsText } from '../dom/visible';

export const keepsSpaces = (look: Look): boolean => /^(?:pre|break-spaces)/.test(look.style.whiteSpace);

/** A run of text, with the space or break before it, and the element that holds it. */
export interface Run {
  text: string;
  owner: Element;
}

/** The edge of an inline box, which parts words but not a word and its punctuation. */
const EDGE = 'edge';
/** From weakest to strongest. */
const GAPS = ['', EDGE, ' ', '\t', '\n'];

type Skip = (el: Element) => boolean;

function collectRuns(root: Element, enough: number, skip?: Skip): Run[] {
  const runs: Run[] = [];
  let length = 0;
  let gap = '';
  let lineStart = true;

  function write(text: string, owner: Element): void {
    const hugs = gap === EDGE && (/^[.,;:!?)\]’]/.test(text) || /[([‘“]$/.test(runs.at(-1)?.text ?? ''));
    const piece = lineStart || hugs ? text : (gap === EDGE ? ' ' : gap) + text;
    runs.push({ text: piece, owner });
    length += piece.length;
    lineStart = text.endsWith('\n');
    gap = '';
  }

  function separate(by: string): void {
    if (GAPS.indexOf(by) > GAPS.indexOf(gap)) gap = by;
  }

  function writeText(data: string, owner: Element, look: Look): void {
    if (!look.shown) return separate(' ');
    if (/[\n\t]| {2}|^ /.test(data) && keepsSpaces(look)) return write(data, owner);
    const text = data.replace(/[ \t\r\n\f]+/g, ' ');
    if (text.startsWith(' ')) separate(' ');
    const core = text.replace(/^ | $/g, '');
    if (core && showsText(look)) write(core, owner);
    if (text.endsWith(' ')) separate(' ');
  }

  function read(el: Element, look: Look): void {
    if (tagOf(el) === 'br') {
      if (gap !== '\n') gap = '';
      return write('\n', el);
    }
    const { display } = look;
    const edge = isInline(display) ? '' : display === 'table-cell' ? '\t' : display.startsWith('inline') ? EDGE : '\n';
    if (edge) separate(edge);
    if (isSelect(el)) writeText(Array.from(el.selectedOptions, (option) => option.label).join(', '), el, look);
    else if (isInput(el)) writeText(['button', 'submit', 'reset'].includes(el.type) ? el.value : '', el, look);
    else if (look.depth > MAX_DEPTH) writeText(rawTextOf(el), el, look);
    else {
      for (const child of drawnChildren(el, look)) {
        if (length > enough) break;
        if (isText(child)) writeText(child.data, el, look);
        else if (isElement(child) && !skip?.(child)) {
          const inner = lookWithin(child, look);
          if (inner) read(child, inner);
        }
      }
    }
    if (edge) separate(edge);
  }

  const look = lookOf(root);
  if (look) read(root, look);
  return runs;
}

/** The text that is drawn, through shadow roots. Reading stops soon after `enough` characters. */
export const textRuns = (root: Element, enough = Infinity, skip?: Skip): Run[] => inPass(() => collectRuns(root, enough, skip));

/** The drawn text, a block a line. */
export const visibleText = (root: Element, enough = Infinity, skip?: Skip): string =>
  textRuns(root, enough, skip).map((run) => run.text).join('').trimEnd();

/** The start of the drawn text, on one line. */
export const leadingText = (el: Element, enough: number): string => collapse(visibleText(el, enough));
