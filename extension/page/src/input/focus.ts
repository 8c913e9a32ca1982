// Moving the focus, with the events that a browser leaves out while its tab is not the focused one.

import { isEditor, isFrame, lineage } from '../act/elements';
import { deepActiveElement, deepQuery, flatChildren, flatContains, shadowRootOf } from '../dom/tree';
import { commitEdit } from './commit';

const FOCUSABLE = 'a[href], area[href], button, input:not([type=hidden]), select, textarea, iframe, details > summary:first-of-type, audio[controls], video[controls], [tabindex]';

export function activeElement(): Element | null {
  const active = deepActiveElement();
  return !active || active === document.body ? null : active;
}

function announce(element: Element, types: [string, string], relatedTarget: Element | null): void {
  element.dispatchEvent(new FocusEvent(types[0], { composed: true, relatedTarget, view: window }));
  element.dispatchEvent(new FocusEvent(types[1], { composed: true, relatedTarget, view: window, bubbles: true }));
}

/** Runs something that may move the focus, by us or by the page's handlers. Calls must not nest. */
export function withFocusEvents<T>(run: () => T): T {
  const before = activeElement();
  let heard = false;
  const hear = (event: Event) => (heard ||= event.isTrusted);
  const roots = [window, before?.getRootNode() ?? window];
  for (const root of roots) for (const type of ['focus', 'blur']) root.addEventListener(type, hear, true);
  const result = run();
  for (const root of roots) for (const type of ['focus', 'blur']) root.removeEventListener(type, hear, true);
  const after = activeElement();
  if (after === before || heard) return result;
  commitEdit();
  if (before?.isConnected) announce(before, ['blur', 'focusout'], after);
  if (after && after === activeElement()) announce(after, ['focus', 'focusin'], before);
  return result;
}

export function moveFocus(element: Element | null): void {
  const before = activeElement();
  if (element === before) return;
  commitEdit();
  withFocusEvents(() => (element ? (element as HTMLElement).focus?.({ preventScroll: true }) : (before as HTMLElement).blur?.()));
}

export function hasFocus(element: Element): boolean {
  const active = activeElement() ?? document.body;
  return active !== null && flatContains(element, active);
}

function isEditingHost(element: Element): boolean {
  return isEditor(element) && !element.parentElement?.isContentEditable;
}

function isFocusable(element: Element): boolean {
  if (isEditingHost(element)) return true;
  return element.matches(FOCUSABLE) && !element.matches(':disabled') && !(element.localName === 'a' && isEditor(element));
}

/** What a press on this element focuses. */
export function focusableAround(element: Element): Element | null {
  return lineage(element).find((node) => isFocusable(node) || shadowRootOf(node)?.delegatesFocus) ?? null;
}

export function radioGroup(radio: HTMLInputElement): HTMLInputElement[] {
  if (!radio.name) return [radio];
  const all = (radio.getRootNode() as ParentNode).querySelectorAll<HTMLInputElement>('input[type=radio]');
  return Array.from(all).filter((other) => other.name === radio.name && other.form === radio.form && !other.matches(':disabled'));
}

function tabIndexOf(element: Element): number {
  return Number.parseInt(element.getAttribute('tabindex') ?? '', 10) || 0;
}

function isTabStop(element: Element, from: Element | null): boolean {
  if (!isFocusable(element) || tabIndexOf(element) < 0 || shadowRootOf(element)?.delegatesFocus) return false;
  if (element.getClientRects().length === 0 || getComputedStyle(element).visibility !== 'visible') return false;
  if (!(element instanceof HTMLInputElement && element.type === 'radio')) return true;
  const group = radioGroup(element);
  return !group.some((radio) => radio === from || (radio.checked && radio !== element));
}

/** Tab stops, and `from`, in order. Each shadow host and slot orders its own content. */
function tabOrder(scope: Element, from: Element | null): Element[] {
  const entries: { index: number; stops: Element[] }[] = [];
  const visit = (parent: Element) => {
    for (const child of flatChildren(parent)) {
      if (!(child instanceof Element) || child.hasAttribute('inert')) continue;
      const stops = child === from || isTabStop(child, from) ? [child] : [];
      const ownsScope = child instanceof HTMLSlotElement || Boolean(shadowRootOf(child));
      if (ownsScope && (tabIndexOf(child) >= 0 || (from && flatContains(child, from)))) stops.push(...tabOrder(child, from));
      if (stops.length > 0) entries.push({ index: tabIndexOf(child) > 0 ? tabIndexOf(child) : Number.MAX_SAFE_INTEGER, stops });
      if (!ownsScope) visit(child);
    }
  };
  visit(scope);
  return entries.toSorted((a, b) => a.index - b.index).flatMap(({ stops }) => stops);
}

export function findAll(selector: string): Element[] {
  try {
    return deepQuery(selector);
  } catch {
    // An older browser that does not know a selector has nothing that would match it.
    return [];
  }
}

/** Moves on as Tab does, going round at the end, since there is no address bar to move to. */
export function tabFrom(from: Element | null, backwards: boolean): Element | undefined {
  const order = tabOrder(findAll('dialog:modal').at(-1) ?? document.documentElement, from);
  if (backwards) order.reverse();
  const start = from ? order.indexOf(from) : -1;
  for (const next of [...order.slice(start + 1), ...order.slice(0, Math.max(start, 0))]) {
    moveFocus(next);
    if (activeElement() === from) continue;
    if (!isFrame(next)) next.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
    return next;
  }
  moveFocus(null);
  return undefined;
}
