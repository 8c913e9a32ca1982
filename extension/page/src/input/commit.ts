// The `change` event of a text field, sent once for each round of editing.

import type { TextField } from '../act/elements';

let edited: { field: TextField; before: string } | undefined;

function forget(): void {
  edited?.field.removeEventListener('change', forget);
  edited = undefined;
}

/** Call before an edit. */
export function markEdited(field: TextField): void {
  if (edited?.field === field) return;
  commitEdit();
  edited = { field, before: field.value };
  field.addEventListener('change', forget);
}

/** The browser does not know that `change` was sent, and would send its own when the field is left. */
function swallowRepeat(field: TextField): void {
  const root = field.getRootNode();
  const { value } = field;
  const stop = () => {
    root.removeEventListener('change', onChange, true);
    field.removeEventListener('input', stop);
  };
  const onChange = (event: Event) => {
    if (event.target !== field || !event.isTrusted) return;
    stop();
    if (field.value === value) event.stopImmediatePropagation();
  };
  root.addEventListener('change', onChange, true);
  field.addEventListener('input', stop);
}

export function commitEdit(): void {
  if (!edited) return;
  const { field, before } = edited;
  forget();
  if (field.value === before || !field.isConnected) return;
  field.dispatchEvent(new Event('change', { bubbles: true }));
  swallowRepeat(field);
}

/** Tells the page of a value that was picked, not typed. */
export function announceValue(control: Element): void {
  control.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  control.dispatchEvent(new Event('change', { bubbles: true }));
}

/** Goes past a framework's own `value` property, which would hide the change from its listeners. */
export function setValue(field: TextField, value: string): void {
  const prototype = field instanceof HTMLInputElement ? HTMLInputElement.prototype : HTMLTextAreaElement.prototype;
  Reflect.set(prototype, 'value', value, field);
}
