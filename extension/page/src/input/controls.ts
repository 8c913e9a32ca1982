// What keys and presses do to native controls.

import { boundsOf } from '../act/hit';
import type { Point } from '../protocol';
import { activate, submitting } from './activate';
import { announceValue, commitEdit, setValue } from './commit';
import { findAll, moveFocus, radioGroup } from './focus';

const BLOCKS_SUBMISSION = /^(text|search|url|tel|email|password|date|month|week|time|datetime-local|number)$/;
const AUTO_POPOVERS = '[popover]:not([popover=manual]):popover-open';

/** Enter in a field presses the form's default button, or with none submits a form that has just this field. */
export function submitImplicitly(input: HTMLInputElement): void {
  commitEdit();
  const { form } = input;
  if (!form) return;
  const controls = Array.from((form.getRootNode() as ParentNode).querySelectorAll<HTMLInputElement>('input, button')).filter((control) => control.form === form);
  const button = controls.find(({ type }) => type === 'submit' || type === 'image');
  if (button) activate(button);
  else if (controls.filter(({ type }) => BLOCKS_SUBMISSION.test(type)).length <= 1) submitting(() => HTMLFormElement.prototype.requestSubmit.call(form));
}

/** Escape closes the topmost popover, else the topmost modal dialog. */
export function dismissTopLayer(focused: Element): void {
  const popover = findAll(AUTO_POPOVERS).at(-1);
  if (popover instanceof HTMLElement) return popover.hidePopover();
  const dialog = focused.closest('dialog:modal') ?? findAll('dialog:modal').at(-1);
  if (!(dialog instanceof HTMLDialogElement) || dialog.getAttribute('closedby') === 'none') return;
  if (dialog.dispatchEvent(new Event('cancel', { cancelable: true }))) dialog.close();
}

/** A press outside a popover closes it, unless it is on the button that toggles it. */
export function lightDismiss(path: Element[]): void {
  if (!document.querySelector('[popover]') && path[0]?.getRootNode() === document) return;
  for (const popover of findAll(AUTO_POPOVERS).toReversed()) {
    const belongs = (node: Element) => node === popover || (node as Partial<HTMLButtonElement>).popoverTargetElement === popover;
    if (path.some(belongs)) return;
    (popover as HTMLElement).hidePopover();
  }
}

export function pickOption(list: HTMLSelectElement, option: HTMLOptionElement | undefined): void {
  if (!option || option.matches(':disabled') || (option.selected && list.selectedOptions.length === 1)) return;
  list.selectedIndex = option.index;
  announceValue(list);
}

export function stepSelect(list: HTMLSelectElement, by: number): void {
  const enabled = Array.from(list.options).filter((option) => !option.matches(':disabled') && !option.hidden);
  const ahead = by > 0 ? enabled.filter(({ index }) => index > list.selectedIndex) : enabled.filter(({ index }) => index < list.selectedIndex).toReversed();
  pickOption(list, ahead[Math.min(Math.abs(by), ahead.length) - 1]);
}

let typed = { text: '', at: 0 };

/** Letters typed in quick succession pick the option that starts with them. */
export function typeAhead(list: HTMLSelectElement, letter: string): void {
  const now = performance.now();
  typed = { text: (now - typed.at < 1000 ? typed.text : '') + letter.toLowerCase(), at: now };
  const options = Array.from(list.options);
  const start = Math.max(0, list.selectedIndex + (typed.text.length === 1 ? 1 : 0));
  const fits = (option: HTMLOptionElement) => !option.matches(':disabled') && option.text.toLowerCase().startsWith(typed.text);
  pickOption(list, [...options.slice(start), ...options.slice(0, start)].find(fits));
}

export function stepRadio(radio: HTMLInputElement, by: number): void {
  const group = radioGroup(radio);
  const next = group.at((group.indexOf(radio) + by) % group.length);
  if (!next || next === radio) return;
  moveFocus(next);
  activate(next);
}

function limitsOf(range: HTMLInputElement): { min: number; max: number } {
  return { min: Number(range.min || 0), max: Number(range.max || 100) };
}

/** Steps a number or range input. An infinite step goes to a range's end. */
export function stepNumber(input: HTMLInputElement, by: number): void {
  if (input.readOnly) return;
  const before = input.value;
  if (!Number.isFinite(by)) setValue(input, String(limitsOf(input)[by > 0 ? 'max' : 'min']));
  else if (input.step === 'any') setValue(input, String(Number(before) + by));
  else if (by > 0) input.stepUp(by);
  else input.stepDown(-by);
  if (input.value !== before) announceValue(input);
}

const THUMB_PX = 16;

export function slideTo(range: HTMLInputElement, point: Point): void {
  const { x, y, width, height } = boundsOf(range);
  const along = height > width ? (point.y - y - THUMB_PX / 2) / (height - THUMB_PX) : (point.x - x - THUMB_PX / 2) / (width - THUMB_PX);
  const fraction = getComputedStyle(range).direction === 'rtl' ? 1 - along : along;
  const { min, max } = limitsOf(range);
  const before = range.value;
  setValue(range, String(min + (max - min) * Math.min(1, Math.max(0, fraction))));
  if (range.value !== before) range.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
}
