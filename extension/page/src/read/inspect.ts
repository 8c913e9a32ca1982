// `get` and `is`: single facts about one element.
import { attr, isField, isInput, isSelect, isTextArea, matches, rawTextOf, rectOf } from '../dom/safe';
import { isDisabled, isEditor, isReadOnly, isSecret, takesValue } from '../dom/state';
import { wellFormed } from '../dom/text';
import { deepActiveElement } from '../dom/tree';
import { isVisible, lookOf } from '../dom/visible';
import { OpError } from '../errors';
import type { ReadOps } from '../protocol';
import { brief } from './describe';
import { holdsSecret, html } from './extract';
import { checkedState, shownValue } from './line';
import { visibleText } from './plain';
import { roleOf } from './role';
import { boxOf } from './snapshot';

const WITHHELD = { value: null, note: 'Password values are never shown.' };
const USUAL_STYLES = (
  'display visibility opacity position top right bottom left z-index width height min-width max-width min-height max-height ' +
  'box-sizing margin padding border border-radius outline overflow-x overflow-y float color background-color background-image ' +
  'font-family font-size font-weight font-style line-height letter-spacing text-align text-decoration-line text-transform ' +
  'text-overflow white-space vertical-align flex-direction flex-wrap flex-grow flex-shrink justify-content align-items gap ' +
  'grid-template-columns grid-template-rows transform transition animation-name box-shadow filter cursor pointer-events user-select'
).split(' ');

/** The drawn text, or the source text of an element that is not drawn. */
export function textOf(el: Element): string {
  if (isSecret(el)) return '';
  if (isTextArea(el)) return wellFormed(el.value);
  if (lookOf(el) && !matches(el, 'option')) return wellFormed(visibleText(el));
  const holdsField = Element.prototype.querySelector.call(el, 'textarea');
  return holdsField && isSecret(holdsField) ? '' : wellFormed(rawTextOf(el).trim());
}

function valueOf(el: Element): Record<string, unknown> {
  if (isSecret(el)) return WITHHELD;
  if (isSelect(el) && el.multiple) return { value: Array.from(el.selectedOptions, (option) => wellFormed(option.value)) };
  if (isEditor(el)) return { value: textOf(el) };
  if (isField(el) && !(isInput(el) && el.type === 'file')) return { value: wellFormed(el.value) };
  if (el instanceof HTMLOutputElement || el instanceof HTMLOptionElement || el instanceof HTMLButtonElement) return { value: wellFormed(el.value) };
  return { value: wellFormed(shownValue(el, roleOf(el))) || (isField(el) ? '' : null) };
}

function stylesOf(el: Element, property: string | undefined): Record<string, unknown> {
  const style = getComputedStyle(el);
  if (!property) return { styles: Object.fromEntries(USUAL_STYLES.map((name) => [name, wellFormed(style.getPropertyValue(name))])) };
  const name = property.startsWith('--') ? property : property.replace(/(?<=[a-z])[A-Z]/g, '-$&').toLowerCase();
  if (!CSS.supports(name, 'initial')) throw OpError.refused(`${JSON.stringify(property)} is not a CSS property`);
  return { value: wellFormed(style.getPropertyValue(name)) };
}

export function get(el: Element, args: Parameters<ReadOps['get']>[0]): Record<string, unknown> {
  switch (args.property) {
    case 'text':
      return { text: textOf(el) };
    case 'html':
      return { html: html(el) };
    case 'value':
      return valueOf(el);
    case 'attribute': {
      const name = args.attr?.trim();
      if (!name) throw OpError.refused('reading an attribute needs its name in attr');
      const value = attr(el, name);
      return holdsSecret(el, name) ? WITHHELD : { value: value && wellFormed(value) };
    }
    case 'box':
      return { box: boxOf(rectOf(el)) };
    case 'styles':
      return stylesOf(el, args.styleProperty?.trim());
    default:
      throw OpError.refused(`unknown property ${JSON.stringify(args.property)}`);
  }
}

function isChecked(el: Element): boolean {
  const box = el instanceof HTMLLabelElement ? (el.control ?? el) : el;
  const state = checkedState(box, roleOf(box)) ?? attr(box, 'aria-pressed');
  if (state === null) throw OpError.refused(`${brief(el)} is not a checkbox, radio or switch`);
  return state === 'true';
}

const CHECKS = new Map<string, (el: Element) => boolean>([
  ['visible', isVisible],
  ['hidden', (el) => !isVisible(el)],
  ['enabled', (el) => !isDisabled(el)],
  ['disabled', isDisabled],
  ['checked', isChecked],
  ['unchecked', (el) => !isChecked(el)],
  ['editable', (el) => takesValue(el) && !isDisabled(el) && !isReadOnly(el)],
  ['readonly', isReadOnly],
  ['focused', (el) => el === deepActiveElement()],
  ['selected', (el) => matches(el, 'option:checked,[aria-selected=true]')],
  ['expanded', (el) => matches(el, 'details[open],details[open] > summary,[aria-expanded=true]')],
  ['required', (el) => matches(el, ':required,[aria-required=true]')],
]);

export function is(el: Element, check: string): boolean {
  const test = CHECKS.get(check.trim().toLowerCase());
  if (!test) throw OpError.refused(`unknown check ${JSON.stringify(check)}; the checks are ${[...CHECKS.keys()].join(', ')}`);
  return test(el);
}
