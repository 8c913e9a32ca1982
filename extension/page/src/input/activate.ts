// Synthetic clicks. They carry no user activation, so a tab that one should open is left to the engine.

import { closest } from '../act/elements';
import { takeBlockedUrl } from '../act/probe-link';
import { formAddress, formTarget, linkOf } from '../act/departure';
import { opensNewTab } from '../probe/targets';
import { dispatchTakingOver } from './dispatch';
import { withFocusEvents } from './focus';

let opens: string | undefined;

function openInTab(url: string | undefined): boolean {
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

/** Sends a `click`, or the `auxclick` of another button. */
export function dispatchClick(target: Element, click: MouseEvent): void {
  const divert = () => {
    if (click.button > 1) return true;
    const link = linkOf(closest(target, 'a[href], area[href]'));
    if (!link || link.download) return false;
    return (opensNewTab(link.target) || click.button === 1 || click.ctrlKey || click.metaKey) && openInTab(link.url);
  };
  submitting(() => dispatchTakingOver(target, click, divert));
}

/** The click that a key makes. */
export function activate(element: Element, modifiers: EventModifierInit = {}): void {
  if (element.matches(':disabled')) return;
  dispatchClick(element, new PointerEvent('click', { ...modifiers, bubbles: true, cancelable: true, composed: true, view: window, pointerId: -1 }));
}
