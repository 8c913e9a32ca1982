import { isElement, isSelect, isText, rawTextOf, tagOf } from '../dom/safe';
import { collapse } from '../dom/text';
import { type Look, MAX_DEPTH, drawnChildren, isInline, lookOf, lookWithin, showsText } from '../dom/visible';

export const keepsSpaces = (look: Look): boolean => /^(?:pre|break-spaces)/.test(look.style.whiteSpace);

/** The text that is drawn, a block a line, through shadow roots. Reading stops soon after `enough` characters. */
export function visibleText(root: Element, enough = Infinity): string {
  const parts: string[] = [];
  let length = 0;
  let gap = '';
  let lineStart = true;

  function write(text: string): void {
    const piece = lineStart ? text : gap + text;
    parts.push(piece);
    length += piece.length;
    lineStart = text.endsWith('\n');
    gap = '';
  }

  function separate(by: string): void {
    if (by === '\n' || gap === '' || gap === ' ') gap = by;
  }

  function writeText(data: string, look: Look): void {
    if (/[\n\t]| {2}|^ /.test(data) && keepsSpaces(look)) return write(data);
    const text = data.replace(/[ \t\r\n\f]+/g, ' ');
    if (text.startsWith(' ')) separate(' ');
    const core = text.replace(/^ | $/g, '');
    if (core && showsText(look)) write(core);
    if (text.endsWith(' ')) separate(' ');
  }

  function read(el: Element, look: Look): void {
    if (tagOf(el) === 'br') {
      if (gap !== '\n') gap = '';
      return write('\n');
    }
    const { display } = look;
    const edge = isInline(display) ? '' : display === 'table-cell' ? '\t' : display.startsWith('inline') ? ' ' : '\n';
    if (edge) separate(edge);
    if (isSelect(el)) writeText(Array.from(el.selectedOptions, (option) => option.label).join(', '), look);
    else if (look.depth > MAX_DEPTH) writeText(rawTextOf(el), look);
    else {
      for (const child of drawnChildren(el, look)) {
        if (length > enough) break;
        if (isText(child)) writeText(child.data, look);
        else if (isElement(child)) {
          const inner = lookWithin(child, look);
          if (inner) read(child, inner);
        }
      }
    }
    if (edge) separate(edge);
  }

  const look = lookOf(root);
  if (look) read(root, look);
  return parts.join('').trimEnd();
}

/** The start of the drawn text, on one line. */
export const leadingText = (el: Element, enough: number): string => collapse(visibleText(el, enough));
