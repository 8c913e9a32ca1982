// An element as a line, before it has an id.
import { perPass } from '../dom/pass';
import { attr, hasAttr, isField, isInput, isSelect, matches, parentOf, isElement, tagOf } from '../dom/safe';
import { isDisabled, isEditor, isReadOnly, isSecret, isTextField } from '../dom/state';
import { clip, collapse, preformatted } from '../dom/text';
import { deepActiveElement } from '../dom/tree';
import type { Line } from '../protocol';
import { VALUE_ROLES, labelOf } from './control';
import { leadingText, visibleText } from './plain';
import { words } from './role';

const MAX_VALUE = 2000;
const MAX_OPTIONS = 20;
const CHECKABLE = words('checkbox radio switch menuitemcheckbox menuitemradio');
/** Types whose format the role does not tell. */
const TELLING_TYPES = words('date time datetime-local month week color');

export const focusedElement = perPass<void, Element | null>(deepActiveElement);

export function checkedState(el: Element, role: string): string | undefined {
  if (isInput(el) && (el.type === 'checkbox' || el.type === 'radio')) {
    return el.type === 'checkbox' && el.indeterminate ? 'mixed' : String(el.checked);
  }
  if (!CHECKABLE.has(role) && !hasAttr(el, 'aria-checked')) return undefined;
  const written = attr(el, 'aria-checked');
  return written === 'true' || written === 'mixed' ? written : 'false';
}

function expandedState(el: Element): string | undefined {
  const details = tagOf(el) === 'summary' ? parentOf(el) : null;
  if (details && isElement(details)) return String(hasAttr(details, 'open'));
  const written = attr(el, 'aria-expanded');
  return written === 'true' || written === 'false' ? written : undefined;
}

const isOn = (value: string | null): boolean => value !== null && value !== '' && value !== 'false';

export function statesOf(el: Element, role: string): string[] {
  const states: string[] = [];
  const field = isField(el);
  if (isSecret(el)) states.push('password', ...(field && el.value ? ['filled'] : []));
  else if (field && TELLING_TYPES.has(el.type)) states.push(`type=${el.type}`);
  const checked = checkedState(el, role);
  if (checked) states.push(`checked=${checked}`);
  const expanded = expandedState(el);
  if (expanded) states.push(`expanded=${expanded}`);
  const pressed = attr(el, 'aria-pressed');
  if (pressed === 'true' || pressed === 'false' || pressed === 'mixed') states.push(`pressed=${pressed}`);
  if (attr(el, 'aria-selected') === 'true' || (role === 'option' && matches(el, 'option:checked'))) states.push('selected');
  if (isOn(attr(el, 'aria-current'))) states.push('current');
  if (isDisabled(el)) states.push('disabled');
  if (role !== 'link') {
    const sort = attr(el, 'aria-sort');
    if (sort === 'ascending' || sort === 'descending') states.push(`sort=${sort}`);
    if (isReadOnly(el)) states.push('readonly');
    if ((field && el.required) || attr(el, 'aria-required') === 'true') states.push('required');
    // An empty required field is not at fault yet.
    const refused = field && el.willValidate && !el.validity.valid && !el.validity.valueMissing;
    if (refused || isOn(attr(el, 'aria-invalid'))) states.push('invalid');
    if (field && hasAttr(el, 'multiple')) states.push('multiple');
    if (attr(el, 'draggable') === 'true') states.push('draggable');
  }
  if (el === focusedElement() && tagOf(el) !== 'body') states.push('focused');
  return states;
}

/** The value as a person sees it. */
export function shownValue(el: Element, role: string): string {
  if (isSecret(el)) return '';
  if (isSelect(el)) return Array.from(el.selectedOptions, (option) => option.label).join(', ');
  if (isTextField(el)) return el.value;
  if (isInput(el)) {
    if (el.type === 'file') return Array.from(el.files ?? [], (file) => file.name).join(', ');
    return el.type === 'range' || el.type === 'color' ? (attr(el, 'aria-valuetext') ?? el.value) : '';
  }
  if (role === 'link' || role === 'button') return '';
  const stated = attr(el, 'aria-valuetext') ?? attr(el, 'aria-valuenow') ?? (matches(el, 'progress,meter') ? attr(el, 'value') : null);
  if (stated === null && isEditor(el)) return visibleText(el, MAX_VALUE);
  return stated ?? (VALUE_ROLES.has(role) ? leadingText(el, MAX_VALUE) : '');
}

/** The first options of a select, or of those that pass a test. */
export function optionsOf(list: HTMLSelectElement, passes: (label: string) => boolean = () => true): string[] {
  const options = Array.from(list.options).filter((option) => !option.hidden);
  const listed = options.filter((option) => passes(option.label)).slice(0, MAX_OPTIONS).map((option) => clip(collapse(option.label), 60));
  return listed.length > 0 && listed.length < options.length ? [...listed, `… ${options.length - listed.length} more`] : listed;
}

export function controlLine(el: Element, role: string): Line {
  const line: Line = { kind: 'control', role, text: labelOf(el) };
  const states = statesOf(el, role);
  if (states.length) line.states = states;
  // Code means something else without its line breaks and indentation.
  const tidy = tagOf(el) === 'textarea' || isEditor(el) ? preformatted : collapse;
  const value = clip(tidy(shownValue(el, role).slice(0, 2 * MAX_VALUE)), MAX_VALUE);
  if (value) line.value = value;
  if (isSelect(el)) line.options = optionsOf(el);
  return line;
}

/** The absolute target of a link. */
export function hrefOf(el: Element): string | undefined {
  const written = attr(el, 'href') ?? attr(el, 'xlink:href');
  if (written === null) return undefined;
  try {
    return new URL(written, el.baseURI).href;
  } catch {
    return collapse(written);
  }
}
