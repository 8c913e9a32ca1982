// Watches the press that follows `aim`. If the page has shifted and it is about to land on something else,
// it is swallowed before the page hears of it.

import { OVERLAY_TAG, shadowRootOf } from '../dom/tree';
import { listen } from '../probe/channel';
import type { Point, Settled } from '../protocol';
import { brief } from '../read/describe';
import { isFrame } from './elements';
import { boundsOf, elementAt, reach } from './hit';
import { forgetPosition } from './motion';

const PRESS_EVENTS = ['pointerdown', 'touchstart', 'mousedown', 'pointerup', 'touchend', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'];
/** If the engine never comes back, the page is the person's again after this. */
const EXPIRY_MS = 10_000;

interface Guard {
  target: Element;
  until: number;
  press?: Point & { origin: Point };
  released?: true;
  missed?: string;
}

let guard: Guard | undefined;
let hover: { seen: boolean; stop: () => void } | undefined;

function landing(event: Event): Element | undefined {
  const [first] = event.composedPath();
  if (!(first instanceof Element)) return undefined;
  return (event instanceof MouseEvent && shadowRootOf(first) && elementAt({ x: event.clientX, y: event.clientY })) || first;
}

/** The press itself shifted a plain control away, as when leaving a field shows a message above it. */
function slippedAway({ target, press }: Guard, event: MouseEvent): boolean {
  if (!press || event.clientX !== press.x || event.clientY !== press.y || event.button !== 0 || !target.isConnected) return false;
  if (!target.matches('button, a[href], input, summary') || target.matches('[aria-haspopup], [aria-expanded], [type=range]')) return false;
  const { x, y, width, height } = boundsOf(target);
  return width > 0 && height > 0 && Math.abs(x - press.origin.x) + Math.abs(y - press.origin.y) > 2;
}

function judge(current: Guard, event: MouseEvent, hit: Element): void {
  if (!current.press) {
    current.press = { x: event.clientX, y: event.clientY, origin: boundsOf(current.target) };
    if (reach(hit, current.target)) forgetPosition();
    else current.missed = brief(hit);
  } else if (!current.released && event.type.endsWith('up')) {
    current.released = true;
    if (!reach(hit, current.target) && slippedAway(current, event)) current.missed = brief(hit);
  }
}

function onPress(event: Event): void {
  if (!guard || performance.now() > guard.until) return disarm();
  const hit = landing(event);
  if (!hit || hit.localName === OVERLAY_TAG) return;
  // A click that a script of the page makes has no press before it, and no count.
  const scripted = !event.isTrusted && event.type === 'click' && (event as MouseEvent).detail === 0;
  if (scripted) return;
  if (!guard.missed && event instanceof MouseEvent) judge(guard, event, hit);
  if (!guard.missed) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

export function disarm(): void {
  guard = undefined;
  for (const type of PRESS_EVENTS) window.removeEventListener(type, onPress, true);
}

export function arm(target: Element): void {
  disarm();
  // A press on a frame goes to the document inside it.
  if (isFrame(target)) return;
  guard = { target, until: performance.now() + EXPIRY_MS };
  for (const type of PRESS_EVENTS) window.addEventListener(type, onPress, { capture: true, passive: false });
}

export function pressOutcome(): Pick<Settled, 'missed' | 'slipped' | 'unpressed'> {
  if (guard?.missed) return { missed: guard.missed, ...(guard.released && { slipped: true }) };
  return guard && !guard.press ? { unpressed: true } : {};
}

export function watchHover(target: Element | undefined): void {
  hover?.stop();
  hover = undefined;
  if (!target) return;
  const onMove = (event: Event) => {
    const hit = event.isTrusted ? landing(event) : undefined;
    if (!hit || !reach(hit, target)) return;
    watched.seen = true;
    watched.stop();
  };
  const watched = { seen: false, stop: listen({ pointerover: onMove, pointermove: onMove }) };
  hover = watched;
}

export function hovered(): boolean {
  return hover?.seen ?? false;
}
