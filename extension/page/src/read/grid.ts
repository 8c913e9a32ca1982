// Tables as rows of text.
import { attr } from '../dom/safe';
import { collapse } from '../dom/text';
import { isWithheld, lookOf } from '../dom/visible';
import type { Entry } from './flow';
import { iconHint } from './hint';
import { leadingText } from './plain';
import { roleOf } from './role';
import { alignCells, isCell, partsOf } from './table';
import { walk } from './walk';

function said({ line }: Entry): string {
  const checked = line.states?.find((state) => state.startsWith('checked='));
  if (checked) return checked === 'checked=false' ? '[ ]' : '[x]';
  if (line.role === 'textbox' || line.role === 'combobox' || line.role === 'spinbutton') return line.value ?? '';
  return line.cells?.join(' ') ?? (line.kind === 'group' ? '' : line.text);
}

function cellText(cell: Element): string {
  const { entries } = walk(cell, { inCell: true });
  // Links split a sentence into lines, and its punctuation is lost between them.
  const onlyLinks = entries.some((entry) => entry.el) && entries.every(({ el, line }) => !el || line.role === 'link');
  const text = (onlyLinks && leadingText(cell, Infinity)) || collapse(entries.map(said).join(' '));
  return entries.length ? text : collapse(attr(cell, 'aria-label') ?? '') || iconHint(cell);
}

const isRead = (el: Element): boolean => lookOf(el)?.shown === true && !isWithheld(el);

export function rowsOf(table: Element): string[][] {
  const rows = partsOf(table, (el) => roleOf(el) === 'row').filter(isRead);
  return alignCells(rows.map((row) => partsOf(row, isCell).filter(isRead)), cellText).filter((cells) => cells.length > 0);
}
