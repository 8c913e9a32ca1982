// Judges what a field kept of the text that was entered. No message here quotes that text, which may be a secret.

import { isSecret } from '../dom/state';
import { clip } from '../dom/text';
import { refused } from '../errors';
import { activeElement } from '../input/focus';
import { brief } from '../read/describe';
import { editContextOf, isTextField, lineage } from './elements';
import { boxesAround, editorBehind, isCodeEditor, isPicker } from './fields';

const LONGEST_KEPT = 200;

export interface Entry {
  field: HTMLElement;
  name: string;
  secret: boolean;
  text: string;
  replace: boolean;
  before: string;
  /** The whole value to expect, where the caret's place is known. */
  expected: string | undefined;
  boxes: { input: HTMLInputElement; before: string }[];
  /** The widget around the field, where entered text may turn into a tag. */
  surroundings: Element | undefined;
  surroundingsBefore: string;
}

interface Outcome {
  kept?: string;
  note?: string;
}

function holdsValue(field: Element): field is HTMLInputElement | HTMLTextAreaElement {
  return (isTextField(field) || isPicker(field)) && !editorBehind(field);
}

function contentOf(field: HTMLElement): string {
  if (holdsValue(field)) return field.value;
  const shown = editorBehind(field) ?? field;
  return (shown instanceof HTMLElement ? shown.innerText : '') || (editContextOf(field)?.text ?? '');
}

/** Editors have their own ideas of spaces and blank lines. */
function unspaced(text: string): string {
  return text.normalize().replace(/[\s\u200B\uFEFF]+/g, '');
}

function linesOf(text: string): string[] {
  return text.split('\n').map(unspaced).filter(Boolean);
}

function essence(text: string): string {
  return text.normalize('NFKD').toLowerCase().replace(/[^\p{L}\p{N}]+/gu, '');
}

function shorten(text: string): string {
  return text.length > LONGEST_KEPT ? `${clip(text, LONGEST_KEPT)} (${text.length} characters)` : text;
}

export function startEntry(field: HTMLElement, given: string, replace: boolean): Entry {
  const text = given.replace(/\r\n?/g, '\n');
  const before = contentOf(field);
  const around = holdsValue(field) && field.selectionStart !== null ? before.slice(0, field.selectionStart) + text + before.slice(field.selectionEnd ?? 0) : undefined;
  const surroundings = lineage(field).slice(1, 4).at(-1);
  return {
    field,
    name: brief(field),
    secret: isSecret(field),
    text,
    replace,
    before,
    expected: replace ? text : around,
    boxes: boxesAround(field).map((input) => ({ input, before: input.value })),
    surroundings,
    surroundingsBefore: surroundings?.textContent ?? '',
  };
}

function differs({ secret }: Entry, value: string, note?: string): Outcome {
  if (secret) return { note: note ?? 'The field kept something other than what was entered.' };
  return { kept: shorten(value), ...(note && { note }) };
}

function rejected({ name, secret, text }: Entry, value: string): Error {
  const state = value.trim() === '' ? 'it is empty' : secret ? 'its value is not what was entered' : `it holds ${JSON.stringify(shorten(value))}`;
  return refused(`${name} ${text === '' ? 'could not be cleared' : 'rejected the text'}: ${state}.`);
}

function spread(entry: Entry): Outcome | undefined {
  const { boxes, field, text } = entry;
  const filled = boxes.filter(({ input }) => input.value !== '');
  const joined = filled.map(({ input }) => input.value).join('');
  const passedOn = filled.some(({ input, before }) => input !== field && input.value !== before);
  if (filled.length < 2 || !(passedOn || essence(joined) === essence(text))) return undefined;
  return differs(entry, joined, `The text was spread over ${filled.length} fields.`);
}

function becameTag({ surroundings, surroundingsBefore, text }: Entry): boolean {
  const first = essence(text.split(/[,;\n]/)[0] ?? '');
  const times = (within: string) => essence(within).split(first).length;
  return first !== '' && /[,;\s]/.test(text) && times(surroundings?.textContent ?? '') > times(surroundingsBefore);
}

function judgeValue(entry: Entry, field: HTMLInputElement | HTMLTextAreaElement): Outcome {
  const { text, before, expected, replace } = entry;
  const { value } = field;
  if (expected === undefined ? value !== before && value.includes(text) : value === expected) return {};
  const overBoxes = spread(entry);
  if (overBoxes) return overBoxes;
  if (text === '') {
    if (value === before && /[^0]/.test(essence(value))) throw rejected(entry, value);
    return differs(entry, value);
  }
  // A slider takes the nearest value that it has.
  if (field instanceof HTMLInputElement && field.type === 'range' && (value !== before || Number(text) > Number(field.max || 100) || Number(text) < Number(field.min))) return differs(entry, value);
  const emptied = value === '' || (essence(value) === '' && essence(text) !== '');
  if (emptied && becameTag(entry)) return { note: 'The page took the text out of the field and shows it beside it.' };
  const sameAnyway = replace && (essence(value) === essence(text) || Number(value) === Number(text) || (value.length === field.maxLength && text.startsWith(value)));
  if (emptied || (value === before && !sameAnyway)) throw rejected(entry, value);
  const cut = expected?.startsWith(value) && value.length === field.maxLength;
  return differs(entry, value, cut ? `The field takes at most ${field.maxLength} characters.` : undefined);
}

/** A code editor draws only the lines near the caret, among line numbers and the like. */
function judgeCode(entry: Entry, field: HTMLElement, content: string): Outcome {
  const { text, before, replace } = entry;
  const [now, was, wanted] = [unspaced(content), unspaced(before), unspaced(text)];
  const oldLine = linesOf(before).find((line) => /\D{3}/.test(line) && !wanted.includes(line));
  const shown = linesOf(text).slice(-3).every((line) => now.includes(line));
  if (shown && (replace ? !oldLine || !now.includes(oldLine) : now !== was)) return {};
  const unseen = document.hidden || editorBehind(field)?.querySelector('canvas');
  if (now === was && !unseen) throw rejected(entry, content);
  if (!unseen) return differs(entry, content, 'This is the part that the editor shows.');
  return { note: 'The editor does not show all its text to scripts just now, so the entry is not confirmed. A screenshot shows it.' };
}

function judgeEditor(entry: Entry, field: HTMLElement): Outcome {
  const { text, before, replace } = entry;
  const content = contentOf(field).trim();
  const [now, was, wanted] = [content, before, text].map((each) => linesOf(each).join('\n')) as [string, string, string];
  if (replace ? now === wanted : (now !== was || wanted === '') && now.includes(wanted)) return {};
  if (isCodeEditor(field)) return judgeCode(entry, field, content);
  const sameAnyway = replace && essence(content) === essence(text);
  if ((now === was && !sameAnyway) || (now === '' && !field.querySelector('img'))) throw rejected(entry, content);
  return differs(entry, content);
}

/** A field that was rendered anew has handed the focus to its successor. */
function successorOf({ field }: Entry): HTMLElement | undefined {
  const active = activeElement();
  const same = (name: string) => active?.getAttribute(name) === field.getAttribute(name);
  if (active instanceof HTMLElement && active.localName === field.localName && ['id', 'name', 'type', 'aria-label', 'placeholder'].every(same)) return active;
  return (field.id && document.getElementById(field.id)) || undefined;
}

export function readBack(entry: Entry): Outcome {
  const field = entry.field.isConnected ? entry.field : successorOf(entry);
  if (field) return holdsValue(field) ? judgeValue(entry, field) : judgeEditor(entry, field);
  // A removed field still holds what it was given, as when a complete code submits itself.
  const last = entry.field;
  const outcome = isTextField(last) ? judgeValue(entry, last) : {};
  return { ...outcome, note: 'The page removed the field after the text was entered.' };
}
