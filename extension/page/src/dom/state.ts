import { labelsOf } from './labels';
import { perPass } from './pass';
import { attr, hasAttr, isField, isInput, isSelect, isTextArea, matches, rawTextOf, tagOf } from './safe';
import { flatParent, inherited } from './tree';

const NOT_TYPED = new Set(['button', 'checkbox', 'color', 'file', 'hidden', 'image', 'radio', 'range', 'reset', 'submit']);
const PASSWORD_NAME = /(?:pass_?word|passwd|passphrase|passcode|(?:^|[^a-z])(?:pwd|pass))[-_\]\d]*(?:confirm(?:ation)?|input|field)?$/i;
const PASSWORD_LABEL = /^\W*(?:(?:your|new|old|current|confirm|repeat|enter|master)\s+)*pass(?:word|phrase|code)\W*$/i;

const passwordFields = new WeakSet<Node>();

// A show-password toggle changes the type, and the field stays secret.
const typeChanges = new MutationObserver(rememberPasswordFields);
function rememberPasswordFields(records: MutationRecord[]): void {
  for (const record of records) if (record.oldValue?.toLowerCase() === 'password') passwordFields.add(record.target);
}
typeChanges.observe(document, { subtree: true, attributeFilter: ['type'], attributeOldValue: true });

const holdsPassword = perPass((el: HTMLInputElement | HTMLTextAreaElement): boolean => {
  if (el.type === 'password') passwordFields.add(el);
  rememberPasswordFields(typeChanges.takeRecords());
  if (passwordFields.has(el)) return true;
  if (el.type !== 'hidden' && NOT_TYPED.has(el.type)) return false;
  // It may have been revealed before this script came, or swapped for a text field.
  const labels = [attr(el, 'aria-label'), el.placeholder, ...labelsOf(el).map(rawTextOf)];
  return (
    /(?:current|new)-password/i.test(attr(el, 'autocomplete') ?? '') ||
    PASSWORD_NAME.test(el.name) ||
    PASSWORD_NAME.test(el.id) ||
    labels.some((label) => PASSWORD_LABEL.test(label ?? '')) ||
    /disc|circle|square/.test(getComputedStyle(el).getPropertyValue('-webkit-text-security'))
  );
});

export const keepSecret = (el: Element): void => void passwordFields.add(el);

export const isSecret = (el: Element): boolean => (isInput(el) || isTextArea(el)) && holdsPassword(el);

// A disabled fieldset leaves its links and text alone, and `:disabled` covers its fields.
const disabledAround = inherited((el) => attr(el, 'aria-disabled') === 'true' || (tagOf(el) === 'button' && hasAttr(el, 'disabled')) || undefined);

/** Natively, through a fieldset, or by `aria-disabled` on it or around it. */
export const isDisabled = (el: Element): boolean => matches(el, ':disabled') || disabledAround(el) === true;

export function isReadOnly(el: Element): boolean {
  return attr(el, 'aria-readonly') === 'true' || (isTextField(el) && hasAttr(el, 'readonly'));
}

/** An input or text area that holds typed text. */
export function isTextField(el: Element): el is HTMLInputElement | HTMLTextAreaElement {
  return isTextArea(el) || (isInput(el) && !NOT_TYPED.has(el.type));
}

const isEditable = (el: Element | null): boolean => el instanceof HTMLElement && el.isContentEditable === true;

/** The outermost element of an editable region. */
export function isEditor(el: Element): boolean {
  if (tagOf(el) === 'body' && document.designMode === 'on') return true;
  return hasAttr(el, 'contenteditable') && !isField(el) && isEditable(el) && !isEditable(flatParent(el));
}

/** Whether the agent enters a value here, as opposed to pressing it. */
export const takesValue = (el: Element): boolean => isTextField(el) || isSelect(el) || isEditor(el);
