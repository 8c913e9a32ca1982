// The editing that a browser does for real keys only. `execCommand` keeps the undo history and sends `input` itself.

import { editContextOf, isEditor, isTextField, type TextField } from '../act/elements';
import { pageTransfer } from '../act/probe-link';
import { refused } from '../errors';
import { moveCaret } from './caret';
import { markEdited, setValue } from './commit';
import { withFocusEvents } from './focus';

/** Past this, `execCommand` takes seconds in a text area, as it lays out every line. */
export const LONG_TEXT = 2000;

declare const TextUpdateEvent: new (type: string, init: object) => Event;

function isWritable(element: Element): boolean {
  return isTextField(element) ? !element.readOnly && !element.disabled : isEditor(element);
}

function inputEvent(type: string, inputType: string, data: string | null): InputEvent {
  return new InputEvent(type, { bubbles: true, composed: true, cancelable: type === 'beforeinput', inputType, data });
}

function command(name: string, value?: string): boolean {
  // Some browsers send a `beforeinput` of their own for a command, and the page has had ours.
  const swallow = (event: Event) => event.stopImmediatePropagation();
  window.addEventListener('beforeinput', swallow, true);
  const done = document.execCommand(name, false, value);
  window.removeEventListener('beforeinput', swallow, true);
  return done;
}

function splice(field: TextField, text: string, inputType: string): void {
  const { value, maxLength } = field;
  const start = field.selectionStart ?? value.length;
  const end = field.selectionEnd ?? value.length;
  const fitted = maxLength < 0 ? text : text.slice(0, Math.max(0, maxLength - value.length + end - start)).replace(/[\uD800-\uDBFF]$/, '');
  if (fitted === '' && start === end) return;
  setValue(field, value.slice(0, start) + fitted + value.slice(end));
  if (field.selectionStart !== null) field.setSelectionRange(start + fitted.length, start + fitted.length);
  field.dispatchEvent(inputEvent('input', inputType, fitted || null));
}

function edit(element: Element, inputType: string, data: string | null, apply: () => void): void {
  if (!isWritable(element)) return;
  if (isTextField(element)) markEdited(element);
  withFocusEvents(() => element.dispatchEvent(inputEvent('beforeinput', inputType, data)) && apply());
}

/** Replaces the selection of an EditContext, or when there is none `reach` characters beside the caret. */
function updateContext(element: Element, text: string, reach = 0): boolean {
  const context = editContextOf(element);
  if (!context) return false;
  const ends = [context.selectionStart, context.selectionEnd + (context.selectionStart === context.selectionEnd ? reach : 0)];
  const start = Math.max(0, Math.min(...ends));
  const end = Math.min(context.text.length, Math.max(...ends));
  const caret = start + text.length;
  context.updateText(start, end, text);
  context.updateSelection(caret, caret);
  context.dispatchEvent(new TextUpdateEvent('textupdate', { updateRangeStart: start, updateRangeEnd: end, text, selectionStart: caret, selectionEnd: caret }));
  return true;
}

export function insert(element: Element, text: string, inputType = 'insertText'): void {
  if (text === '') return remove(element, 'backward', 'selection');
  edit(element, inputType, text, () => {
    if (updateContext(element, text)) return;
    const direct = isTextField(element) && text.length > LONG_TEXT && element.selectionStart !== null;
    if ((direct || !command('insertText', text)) && isTextField(element)) splice(element, text, inputType);
  });
}

export function breakLine(element: Element, soft: boolean): void {
  const kind = soft || isTextField(element) ? 'insertLineBreak' : 'insertParagraph';
  edit(element, kind, null, () => {
    if (!editContextOf(element) && !command(kind) && isTextField(element)) splice(element, '\n', kind);
  });
}

export function remove(element: Element, direction: 'backward' | 'forward', unit: 'selection' | 'character' | 'word'): void {
  const inputType = `delete${unit === 'word' ? 'Word' : 'Content'}${direction === 'backward' ? 'Backward' : 'Forward'}`;
  const collapsed = () => selectedText(element) === '';
  if (unit === 'selection' && collapsed() && !editContextOf(element)) return;
  edit(element, inputType, null, () => {
    if (updateContext(element, '', unit === 'selection' ? 0 : direction === 'backward' ? -1 : 1)) return;
    if (unit === 'word' && collapsed()) moveCaret(element, direction, 'word', true);
    if (command(direction === 'backward' ? 'delete' : 'forwardDelete') || !isTextField(element)) return;
    if (collapsed()) moveCaret(element, direction, 'character', true);
    splice(element, '', inputType);
  });
}

export function undo(element: Element, again: boolean): void {
  edit(element, again ? 'historyRedo' : 'historyUndo', null, () => void command(again ? 'redo' : 'undo'));
}

export function format(element: Element, style: 'Bold' | 'Italic' | 'Underline'): void {
  if (isEditor(element)) edit(element, `format${style}`, null, () => void command(style));
}

function selectedText(element: Element): string {
  if (!isTextField(element)) return String(getSelection() ?? '');
  // Email and number fields do not tell their selection.
  return element.selectionStart === null ? element.value : element.value.slice(element.selectionStart, element.selectionEnd ?? undefined);
}

function clipboardEvent(type: string, clipboardData: DataTransfer): ClipboardEvent {
  // Firefox takes the data as text, the others as a DataTransfer.
  const init = { bubbles: true, cancelable: true, composed: true, clipboardData, dataType: 'text/plain', data: clipboardData.getData('text/plain') };
  return new ClipboardEvent(type, init);
}

/** True when the page took the text itself. */
export function offerPaste(element: Element, text: string, isStandIn = false): boolean {
  let bubbled = false;
  const note = () => (bubbled = true);
  window.addEventListener('paste', note);
  const prevented = !element.dispatchEvent(clipboardEvent('paste', pageTransfer([], text)));
  window.removeEventListener('paste', note);
  // A terminal takes the text and only stops the event, since what lands in its hidden field does not matter to it.
  return prevented || (isStandIn && !bubbled);
}

/** The person's clipboard is neither read nor overwritten: copying and pasting stay within the document. */
let clipboard: string | undefined;

export function copy(element: Element, cut: boolean): void {
  if (element.matches('input[type=password]')) return;
  const event = clipboardEvent(cut ? 'cut' : 'copy', pageTransfer([]));
  const byBrowser = element.dispatchEvent(event);
  clipboard = (byBrowser ? selectedText(element) : event.clipboardData?.getData('text/plain')) || clipboard;
  if (byBrowser && cut) remove(element, 'backward', 'selection');
}

export function paste(element: Element): void {
  if (clipboard === undefined) throw refused('Nothing was copied in this page, and scripted keys cannot read the system clipboard. Type the text instead.');
  if (!offerPaste(element, clipboard)) insert(element, clipboard, 'insertFromPaste');
}
