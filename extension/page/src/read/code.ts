// Blocks of code, whose white space matters.
import { attr, queryAllIn, queryIn, rawTextOf, tagOf } from '../dom/safe';
import { isEditor } from '../dom/state';
import { shadowRootOf } from '../dom/tree';
import { type Look, isInline, isPlainlyVisible, showsText } from '../dom/visible';
import { visibleText } from './plain';

const MORE_THAN_COLOURING = ':not(code,span,b,i,em,strong),[style],[onclick],[tabindex],[role],[contenteditable],[aria-hidden],[inert]';

export function isCode(el: Element, tag: string, look: Look): boolean {
  if (tag === 'pre') return true;
  return (tag === 'code' || tag === 'div') && !isInline(look.display) && look.style.whiteSpace === 'pre' && /\S\s*\n| {2}\S/.test(rawTextOf(el));
}

/** Buttons that float over the code, editors and line numbers are no part of it. */
export const codeText = (el: Element): string =>
  visibleText(el, Infinity, (inner) => tagOf(inner) === 'button' || isEditor(inner) || attr(inner, 'aria-hidden') === 'true');

/** The text of code that is only coloured, which spares reading the styles of its many tokens. */
export function plainCode(el: Element, look: Look): string | undefined {
  if (!(el instanceof HTMLElement) || !showsText(look) || shadowRootOf(el) || queryIn(el, MORE_THAN_COLOURING)) return undefined;
  return queryAllIn(el, '*').every(isPlainlyVisible) ? el.innerText : undefined;
}
