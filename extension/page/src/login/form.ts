// Finds the fields of the step of a login that the page is showing.

import { boxesAround } from '../act/fields';
import { labelsOf } from '../dom/labels';
import { isDisabled, isSecret } from '../dom/state';
import { deepActiveElement, deepQuery, flatClosest, flatContains } from '../dom/tree';
import { isVisible } from '../dom/visible';

type Input = HTMLInputElement;

export interface Form {
  username?: Input | undefined;
  password?: Input | undefined;
  totp?: Input | undefined;
  ambiguous?: boolean;
}

const TYPES = new Set(['text', 'email', 'tel', 'number', 'password']);
const USER = /user|login|log-in|e-?mail|account|identifier|sign.?in|benutzer|usuario|utilisateur/i;
const CODE = /(?<![a-z])t?otp|2fa|mfa|one.?time|two.?(?:factor|step)|authenticator|verification|(?<![a-z])(?:code|token)(?![a-z])/i;
const OTHER_CODE = /zip|post|promo|coupon|discount|gift|country|area|invit|referr|recovery|backup|captcha|company|tenant|cv[cv]/i;
const NOT_LOGIN = /search|newsletter|subscri|captcha/i;

export const isLoginInput = (element: Element): element is Input => element instanceof HTMLInputElement && TYPES.has(element.type);

const says = (input: Input, token: string): boolean => (input.getAttribute('autocomplete') ?? '').toLowerCase().split(/\s+/).includes(token);

function wording(input: Input): string {
  const texts = [input.name, input.id, input.placeholder, input.getAttribute('aria-label'), ...labelsOf(input).map((label) => label.textContent)];
  return texts.join(' ').replace(/([a-z])([A-Z])/g, '$1 $2');
}

/** Pages park decoys, and the fields of a later step, where nobody sees them. */
function isOffered(input: Input): boolean {
  if (isDisabled(input) || !isVisible(input) || flatClosest(input, (node) => node.matches('[inert]'))) return false;
  const { width, height, right, bottom } = input.getBoundingClientRect();
  const isParked = input.tabIndex < 0 && (input.getAttribute('aria-hidden') === 'true' || getComputedStyle(input).opacity === '0');
  return !isParked && width > 4 && height > 4 && (right + scrollX > 0 || document.dir === 'rtl') && bottom + scrollY > -innerHeight;
}

function takesCode(input: Input): boolean {
  if (input.type === 'email' || says(input, 'username') || says(input, 'current-password')) return false;
  if (input.maxLength === 1 && boxesAround(input).length >= 6) return true;
  const words = wording(input);
  // Password fields borrow this token to keep autofill out.
  if (says(input, 'one-time-code') && !/password/i.test(words)) return true;
  return CODE.test(words) && !OTHER_CODE.test(words);
}

/** Narrows by each test in turn, except where none would be left. */
function prefer(inputs: Input[], ...tests: ((input: Input) => boolean)[]): Input[] {
  return tests.reduce((left, test) => (left.some(test) ? left.filter(test) : left), inputs);
}

export function findForm(): Form {
  const all = deepQuery('input').filter(isLoginInput).filter(isOffered);
  const modal = deepQuery('dialog:modal').at(-1);
  const inputs = modal ? all.filter((input) => flatContains(modal, input)) : all;
  const codes = inputs.filter(takesCode);
  const passwords = inputs.filter((input) => !codes.includes(input) && isSecret(input));
  const texts = inputs.filter((input) => !codes.includes(input) && !passwords.includes(input) && !input.readOnly && !NOT_LOGIN.test(wording(input)));
  const looksLikeUser = (input: Input) => says(input, 'username') || says(input, 'email') || input.type === 'email' || USER.test(wording(input));
  const active = deepActiveElement();
  const isInUse = (input: Input) => input.form !== null && active !== null && flatContains(input.form, active);

  const [password, rival] = prefer(
    passwords,
    (input) => says(input, 'current-password'),
    (input) => !says(input, 'new-password'),
    (input) => passwords.filter((other) => other.form === input.form).length === 1,
    isInUse,
  );
  if (rival) return { ambiguous: true };
  if (!password) {
    const [totp] = prefer(codes, (input) => says(input, 'one-time-code'));
    return totp ? { totp } : { username: prefer(texts.filter(looksLikeUser), (input) => says(input, 'username'), isInUse)[0] };
  }
  // Shadow roots come after the document in `inputs`, so what precedes the password is told by where it is drawn.
  const { bottom } = password.getBoundingClientRect();
  const before = texts.filter((input) => input.form === password.form && input.getBoundingClientRect().top < bottom);
  const username = prefer(before, (input) => says(input, 'username'), looksLikeUser).at(-1);
  return { username, password, totp: codes.find((input) => input.form === password.form) };
}
