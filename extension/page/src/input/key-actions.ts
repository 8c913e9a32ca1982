// The default action of each key.

import { isTextField, takesText } from '../act/elements';
import { mainPane, paneAround, scrollPane } from '../act/panes';
import type { Key } from '../protocol';
import { activate } from './activate';
import { type Direction, moveCaret, selectAll, type Unit } from './caret';
import { dismissTopLayer, stepNumber, stepRadio, stepSelect, submitImplicitly, typeAhead } from './controls';
import { breakLine, copy, format, insert, paste, remove, undo } from './edit';
import { activeElement, tabFrom, withFocusEvents } from './focus';

const BUTTONS = 'button, summary, input:is([type=button], [type=submit], [type=reset], [type=image], [type=file], [type=color])';
const LINE_PX = 40;

interface Motion {
  sign: 1 | -1;
  size: 'across' | 'line' | 'page' | 'end';
}

const MOTIONS = new Map<string, Motion>([
  ['ArrowLeft', { sign: -1, size: 'across' }],
  ['ArrowRight', { sign: 1, size: 'across' }],
  ['ArrowUp', { sign: -1, size: 'line' }],
  ['ArrowDown', { sign: 1, size: 'line' }],
  ['PageUp', { sign: -1, size: 'page' }],
  ['PageDown', { sign: 1, size: 'page' }],
  ['Home', { sign: -1, size: 'end' }],
  ['End', { sign: 1, size: 'end' }],
]);

export function modifierFlags({ modifiers }: Pick<Key, 'modifiers'>): Record<'altKey' | 'ctrlKey' | 'metaKey' | 'shiftKey', boolean> {
  return { altKey: modifiers.includes('alt'), ctrlKey: modifiers.includes('ctrl'), metaKey: modifiers.includes('meta'), shiftKey: modifiers.includes('shift') };
}

export function isPressedBySpace(element: Element): boolean {
  return element.matches(`${BUTTONS}, input:is([type=checkbox], [type=radio])`);
}

function page(target: Element, { sign, size }: Motion): void {
  const axis = size === 'across' ? 'x' : 'y';
  const pane = paneAround(target, axis) ?? mainPane(axis);
  const distance = sign * { across: LINE_PX, line: LINE_PX, page: pane.clientHeight * 0.875, end: pane.scrollHeight }[size];
  scrollPane(pane, axis === 'x' ? distance : 0, axis === 'y' ? distance : 0);
}

function caretUnit({ size }: Motion, key: Key): Unit {
  const { altKey, ctrlKey, metaKey } = modifierFlags(key);
  if (size === 'across') return metaKey ? 'lineboundary' : ctrlKey || altKey ? 'word' : 'character';
  if (size === 'line') return metaKey ? 'documentboundary' : 'line';
  return size === 'page' || ctrlKey || metaKey ? 'documentboundary' : 'lineboundary';
}

function move(target: Element, motion: Motion, key: Key): void {
  const { sign, size } = motion;
  const steps = { across: 1, line: 1, page: 10, end: Infinity }[size];
  if (target instanceof HTMLSelectElement) return stepSelect(target, sign * steps);
  if (target instanceof HTMLInputElement) {
    if (target.type === 'radio' && steps === 1) return stepRadio(target, sign);
    if (target.type === 'range') return stepNumber(target, (size === 'line' || size === 'page' ? -sign : sign) * steps);
    if (target.type === 'number' && size === 'line') return stepNumber(target, -sign);
  }
  const direction: Direction = sign < 0 ? 'backward' : 'forward';
  const inField = target instanceof HTMLInputElement && size === 'page';
  if (takesText(target) && !inField) moveCaret(target, direction, caretUnit(motion, key), key.modifiers.includes('shift'));
  else page(target, motion);
}

function enter(target: Element, key: Key): void {
  const flags = modifierFlags(key);
  if (target.matches(`${BUTTONS}, a[href], area[href]`)) activate(target, flags);
  else if (target instanceof HTMLInputElement) submitImplicitly(target);
  else if (!flags.ctrlKey && !flags.metaKey) breakLine(target, flags.shiftKey);
}

/** Control and Command both work, so that an agent need not know the person's system. */
function chord(target: Element, key: Key): void {
  const actions: Record<string, () => void> = {
    a: () => selectAll(target),
    z: () => undo(target, key.modifiers.includes('shift')),
    y: () => undo(target, true),
    c: () => copy(target, false),
    x: () => copy(target, true),
    v: () => paste(target),
    b: () => format(target, 'Bold'),
    i: () => format(target, 'Italic'),
    u: () => format(target, 'Underline'),
  };
  actions[key.key.toLowerCase()]?.();
}

function escape(target: Element): void {
  if (!(target instanceof HTMLInputElement && target.type === 'search' && target.value)) return withFocusEvents(() => dismissTopLayer(target));
  selectAll(target);
  insert(target, '');
}

function tab({ modifiers }: Key): void {
  if (modifiers.some((modifier) => modifier !== 'shift')) return;
  const next = tabFrom(activeElement(), modifiers.includes('shift'));
  if (next instanceof HTMLInputElement && isTextField(next) && next === activeElement()) next.select();
}

function typeText(target: Element, text: string, key: Key): void {
  if (takesText(target)) insert(target, text);
  else if (target instanceof HTMLSelectElement) typeAhead(target, text);
  else if (text === ' ' && !isPressedBySpace(target)) page(target, { sign: key.modifiers.includes('shift') ? -1 : 1, size: 'page' });
}

export function actOnKey(target: Element, key: Key): void {
  const { altKey, ctrlKey, metaKey } = modifierFlags(key);
  const motion = MOTIONS.get(key.key);
  if (motion) move(target, motion, key);
  else if (key.key === 'Enter') enter(target, key);
  else if (key.key === 'Escape') escape(target);
  else if (key.key === 'Tab') tab(key);
  else if (key.key === 'Backspace' || key.key === 'Delete') remove(target, key.key === 'Delete' ? 'forward' : 'backward', ctrlKey || altKey ? 'word' : 'character');
  else if (ctrlKey || metaKey) chord(target, key);
  else if (key.text) typeText(target, key.text, key);
}
