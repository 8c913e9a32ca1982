// The caret and the selection.

import { isEditor, isTextField, type TextField } from '../act/elements';
import type { Point } from '../protocol';
import { setValue } from './commit';

export type Direction = 'backward' | 'forward';
export type Unit = 'character' | 'word' | 'line' | 'lineboundary' | 'documentboundary';

export function graphemes(text: string): string[] {
  return 'Segmenter' in Intl ? Array.from(new Intl.Segmenter().segment(text), ({ segment }) => segment) : Array.from(text);
}

function step(value: string, from: number, back: boolean, unit: Unit): number {
  const startOfLine = (offset: number) => (offset === 0 ? 0 : value.lastIndexOf('\n', offset - 1) + 1);
  const endOfLine = (offset: number) => `${value}\n`.indexOf('\n', offset);
  const near = back ? value.slice(Math.max(0, from - 200), from) : value.slice(from, from + 200);
  const by = (piece = '') => from + (back ? -piece.length : piece.length);
  switch (unit) {
    case 'character':
      return by(graphemes(near).at(back ? -1 : 0));
    case 'word':
      return by((back ? /[\p{L}\p{N}_]*[^\p{L}\p{N}_]*$/u : /^[^\p{L}\p{N}_]*[\p{L}\p{N}_]*/u).exec(near)?.[0]);
    case 'lineboundary':
      return back ? startOfLine(from) : endOfLine(from);
    case 'documentboundary':
      return back ? 0 : value.length;
    case 'line': {
      const neighbour = back ? startOfLine(from) - 1 : endOfLine(from) + 1;
      if (neighbour < 0 || neighbour > value.length) return back ? 0 : value.length;
      return Math.min(startOfLine(neighbour) + from - startOfLine(from), endOfLine(neighbour));
    }
  }
}

export function moveCaret(element: Element, direction: Direction, unit: Unit, extend: boolean): void {
  if (!isTextField(element) || element.selectionStart === null || element.selectionEnd === null) {
    return getSelection()?.modify(extend ? 'extend' : 'move', direction, unit);
  }
  const { selectionStart: start, selectionEnd: end, value } = element;
  const back = direction === 'backward';
  const [anchor, head] = element.selectionDirection === 'backward' ? [end, start] : [start, end];
  const collapses = !extend && start !== end && unit === 'character';
  const to = collapses ? (back ? start : end) : step(value, head, back, unit);
  const from = extend ? anchor : to;
  element.setSelectionRange(Math.min(from, to), Math.max(from, to), to < from ? 'backward' : 'forward');
}

export function selectAll(element: Element): void {
  if (isTextField(element)) element.select();
  else getSelection()?.selectAllChildren(isEditor(element) ? element : (document.body ?? element));
}

function fieldCaretToEnd(field: TextField): void {
  const { value } = field;
  if (field.selectionStart !== null) return field.setSelectionRange(value.length, value.length);
  if (value === '') return;
  // Email and number fields have no selection interface, but a new value puts the caret at its end.
  setValue(field, '');
  setValue(field, value);
  getSelection()?.modify('move', 'forward', 'documentboundary');
}

export function caretToEnd(element: Element): void {
  if (isTextField(element)) return fieldCaretToEnd(element);
  let last = element;
  while (last.lastChild instanceof HTMLElement && last.lastChild.isContentEditable && !last.lastChild.matches('br, img, hr')) last = last.lastChild;
  getSelection()?.collapse(last, last.childNodes.length - (last.lastChild instanceof HTMLBRElement ? 1 : 0));
}

export function caretAt({ x, y }: Point): { node: Node; offset: number } | undefined {
  const position = document.caretPositionFromPoint?.(x, y);
  if (position) return { node: position.offsetNode, offset: position.offset };
  const range = document.caretRangeFromPoint?.(x, y);
  return range ? { node: range.startContainer, offset: range.startOffset } : undefined;
}

/** What a press does to the selection: one places the caret, two take a word, three a line. */
export function selectAt(element: Element, point: Point, count: number): void {
  const caret = caretAt(point);
  if (isTextField(element)) {
    if (caret?.node === element && element.selectionStart !== null) element.setSelectionRange(caret.offset, caret.offset);
    else caretToEnd(element);
  } else if (caret && element.contains(caret.node)) {
    getSelection()?.collapse(caret.node, caret.offset);
  } else {
    return;
  }
  if (count < 2) return;
  const unit = count === 2 ? 'word' : 'lineboundary';
  if (count === 2) moveCaret(element, 'forward', 'character', false);
  moveCaret(element, 'backward', unit, false);
  moveCaret(element, 'forward', unit, true);
}
