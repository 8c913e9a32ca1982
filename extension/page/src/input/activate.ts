// Synthetic clicks. They carry no user activation, so a tab that one should open is left to the engine.

import { closest, lineage } from '../act/elements';
import { takeBlockedUrl } from '../act/probe-link';
import { formAddress, formTarget, linkOf } from '../act/departure';
import { opensNewTab } from '../probe/targets';
import { withFocusEvents } from './focus';

let opens: string | undefined;

export function openInTab(url: string | undefined): boolean {
  if (!url || !/^https?:/.test(url)) return false;
  opens = url;
  return true;
}

export function takeOpens(): { opens?: string } {
  const url = opens ?? takeBlockedUrl();
  opens = undefined;
  return url ? { opens: url } : {};
}

function divertSubmit(event: Event): void {
  if (event.defaultPrevented || !(event instanceof SubmitEvent) || !opensNewTab(formTarget(event))) return;
  if (openInTab(formAddress(event))) event.preventDefault();
}

/** Runs something that may submit a form into a new tab. */
export function submitting(run: () => void): void {
  window.addEventListener('submit', divertSubmit);
  withFocusEvents(run);
  window.removeEventListener('submit', divertSubmit);
}

export function dispatchClick(target: Element, click: MouseEvent): void {
  const link = linkOf(closest(target, 'a[href], area[href]'));
  const path: EventTarget[] = link && !link.download && (opensNewTab(link.target) || click.ctrlKey || click.metaKey) ? [...lineage(target), document, window] : [];
  // Added last at every stop, this runs after the page has had its say, wherever it ends the event's journey.
  const divert = (event: Event) => {
    const last = event.cancelBubble || event.currentTarget === window;
    if (event === click && last && !event.defaultPrevented && openInTab(linkOf(closest(target, 'a[href], area[href]'))?.url)) event.preventDefault();
  };
  for (const stop of path) stop.addEventListener('click', divert);
  submitting(() => target.dispatchEvent(click));
  for (const stop of path) stop.removeEventListener('click', divert);
}

/** The click that a key makes. */
export function activate(element: Element, modifiers: EventModifierInit = {}): void {
  if (element.matches(':disabled')) return;
  dispatchClick(element, new PointerEvent('click', { ...modifiers, bubbles: true, cancelable: true, composed: true, view: window, pointerId: -1 }));
}
