// What the vault asks of a page. A value goes into one element, whatever has the focus by then.

import { scrollToMiddle } from '../act/aim';
import { boxesAround, fieldOf } from '../act/fields';
import { findPoint } from '../act/hit';
import { inPass } from '../dom/pass';
import { isDisabled, isSecret, keepSecret } from '../dom/state';
import { deepQuery } from '../dom/tree';
import { isVisible } from '../dom/visible';
import { notReady, refused } from '../errors';
import { idOf, resolve } from '../ids';
import { setValue } from '../input/commit';
import { moveFocus } from '../input/focus';
import { turns } from '../probe/channel';
import type { Id } from '../protocol';
import { brief } from '../read/describe';
import { findForm, isLoginInput } from './form';

type Part = 'username' | 'password' | 'totp';

export interface LoginOps {
  loginForm(): { origin: string; ambiguous: boolean } & Record<Part, Id | null>;
  /** Checks that the element can take that part, and gives the document's origin. */
  loginField(args: { id: Id; part: Part }): string;
  fillLogin(args: { id: Id; part: Part; origin: string; text: string }): Promise<void>;
  /** Names this document, and the openers that can reach it, in a way that outlasts a reload of the extension. */
  documentMarks(): string[];
  showsPassword(): boolean;
}

const MASK = '-webkit-text-security';
const MOST_OPENERS = 8;
const codeFields = new WeakSet<Element>();

function inputFor(id: Id, part: Part): HTMLInputElement {
  const element = resolve(id);
  const input = fieldOf(element);
  if (!input || !isLoginInput(input)) throw refused(`${brief(element)} is not a login field.`);
  // Anywhere else, such as in a search box, the page would show it or pass it on.
  if (part === 'password' && (!isSecret(input) || codeFields.has(input))) throw refused(`${brief(input)} is not a password field, so the password was not put there.`);
  if (isDisabled(input)) throw notReady(`${brief(input)} is disabled.`);
  if (!isVisible(input)) throw notReady(`${brief(input)} is not visible.`);
  return input;
}

function put(input: HTMLInputElement, text: string): void {
  moveFocus(input);
  const init = { bubbles: true, composed: true };
  input.dispatchEvent(new KeyboardEvent('keydown', { ...init, key: 'Unidentified' }));
  setValue(input, text);
  input.dispatchEvent(new InputEvent('input', { ...init, inputType: 'insertReplacementText', data: text }));
  input.dispatchEvent(new KeyboardEvent('keyup', { ...init, key: 'Unidentified' }));
  input.dispatchEvent(new Event('change', { bubbles: true }));
}

/** A code may be spread over several boxes. */
function shares(input: HTMLInputElement, code: string): [HTMLInputElement, string][] {
  const boxes = boxesAround(input);
  const size = code.length / boxes.length;
  if (boxes.length < 2 || !Number.isInteger(size) || input.maxLength >= code.length) return [[input, code]];
  return boxes.map((box, index) => [box, code.slice(index * size, (index + 1) * size)]);
}

function markOf(view: Window | null): string[] {
  try {
    return view ? [String(view.performance.timeOrigin)] : [];
  } catch {
    // A window of another origin cannot reach this document either.
    return [];
  }
}

export const loginOps: LoginOps = {
  loginForm: () =>
    inPass(() => {
      const { username, password, totp, ambiguous = false } = findForm();
      const id = (input?: Element) => (input ? idOf(input) : null);
      return { origin: window.origin, ambiguous, username: id(username), password: id(password), totp: id(totp) };
    }),

  loginField({ id, part }) {
    inputFor(id, part);
    return window.origin;
  },

  async fillLogin({ id, part, origin, text }) {
    if (window.origin !== origin) throw refused(`The field no longer belongs to ${origin}.`);
    const input = inputFor(id, part);
    if (!findPoint(input, input).point) scrollToMiddle(input);
    const writes: [HTMLInputElement, string][] = part === 'totp' ? shares(input, text) : [[input, text]];
    for (const [field, share] of writes) {
      if (part === 'totp' && !isSecret(field)) codeFields.add(field);
      if (part !== 'username') keepSecret(field);
      // A show-password button then reveals nothing to a screenshot or a recording.
      if (part === 'password') field.style.setProperty(MASK, 'disc', 'important');
      put(field, share);
      await turns(2);
    }
    // A page may reformat a username, and clears a code once it has read it.
    const isLost = part === 'password' ? input.value !== text : part === 'username' && input.value === '';
    if (isLost && input.isConnected) throw refused(`The page did not keep the ${part} in ${brief(input)}.`);
  },

  documentMarks() {
    const marks = new Set<string>();
    let view: Window | null = window;
    for (let step = 0; view && step < MOST_OPENERS; step++) {
      for (const mark of [...markOf(view), ...markOf(view.top)]) marks.add(mark);
      view = (view.top?.opener ?? null) as Window | null;
    }
    return [...marks];
  },

  showsPassword: () =>
    inPass(() => {
      const isClear = (input: HTMLInputElement) => input.type !== 'password' && !/disc|circle|square/.test(getComputedStyle(input).getPropertyValue(MASK));
      return deepQuery('input').filter(isLoginInput).some((input) => input.value !== '' && isSecret(input) && !codeFields.has(input) && isClear(input) && isVisible(input));
    }),
};
