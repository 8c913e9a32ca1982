// Finds a point that really hits an element, scrolling it clear if need be.

import { isDisabled } from '../dom/state';
import { flatContains } from '../dom/tree';
import { isVisible } from '../dom/visible';
import { notReady, refused } from '../errors';
import { resolve } from '../ids';
import type { ActOps, Point } from '../protocol';
import { brief, describe } from '../read/describe';
import { closest, controlOf, isFrame, isInteractive, labelsOf, lineage, viewportSize } from './elements';
import { frameSpace } from './frame-space';
import { arm, disarm, watchHover } from './guard';
import { boundsOf, boxesOf, elementAt, findPoint, onScreen, type Search, shareOfViewport } from './hit';
import { isAnimated, isMoving, notePosition } from './motion';
import { pagePane, scrollsAlong } from './panes';
import { holdChooserOf } from './upload';
import { setTarget } from './watch';

/** Where in its pane to try a target that sticky bars cover in the middle. */
const PLACES = [0.5, 0.7, 0.3, 0.85, 0.15, 0.95, 0.05];

function isPinned(element: Element): boolean {
  return /fixed|sticky/.test(getComputedStyle(element).position);
}

/** Names the whole banner or dialog that the covering element is a part of. */
export function inTheWay(target: Element, cover: Element): Error {
  if (flatContains(cover, target)) {
    const why = closest(target, '[inert]') ? 'it is inert' : getComputedStyle(target).pointerEvents === 'none' ? 'it takes no pointer events' : undefined;
    return notReady(`${brief(target)} cannot be reached: ${why ?? `it is clipped or covered by ${brief(cover)}`}.`);
  }
  const around = lineage(cover).filter((node) => !flatContains(node, target));
  const layer = around.find((node) => node.matches('dialog, [role=dialog], [role=alertdialog]')) ?? around.findLast(isPinned) ?? cover;
  return notReady(`${brief(target)} is covered by ${brief(layer)}.`);
}

export function scrollToMiddle(element: Element): void {
  const boxed = lineage(element).find((node) => node.getClientRects().length > 0) ?? element;
  boxed.scrollIntoView({ block: 'center', inline: 'nearest', behavior: 'instant' });
}

/** Scrolls a pane so that `where()` comes to several places in it, and back again unless `attempt` succeeds. */
function tryPane(pane: Element, where: () => Point, attempt: () => boolean): boolean {
  const position = () => ({ left: pane.scrollLeft, top: pane.scrollTop });
  const home = position();
  const area = pane === pagePane() ? { x: 0, y: 0, ...viewportSize() } : boundsOf(pane);
  for (const place of PLACES) {
    const { x, y } = where();
    const { left, top } = position();
    pane.scrollBy({ left: x - area.x - area.width * place, top: y - area.y - area.height * place, behavior: 'instant' });
    if ((pane.scrollLeft !== left || pane.scrollTop !== top) && attempt()) return true;
  }
  pane.scrollTo({ ...home, behavior: 'instant' });
  return false;
}

/** Tries each pane around the element alone, then the innermost with the page, for when both have sticky bars. */
function tryPlaces(element: Element, where: () => Point, attempt: () => boolean): boolean {
  const panes = lineage(element).slice(1).filter((node) => scrollsAlong(node, 'y') || scrollsAlong(node, 'x'));
  if ([...panes, pagePane()].some((pane) => tryPane(pane, where, attempt))) return true;
  return panes.slice(0, 1).some((pane) => tryPane(pane, where, () => tryPane(pagePane(), where, attempt)));
}

/** No scrolling gets anything out from under a veil over the whole viewport. */
function isVeil(cover: Element | undefined, target: Element): boolean {
  return lineage(cover ?? null).some((node) => !flatContains(node, target) && isPinned(node) && shareOfViewport(node) > 0.95);
}

function middleOf(element: Element): Point {
  const { x, y, width, height } = boundsOf(element);
  return { x: x + width / 2, y: y + height / 2 };
}

function search(target: Element, surface: Element, scroll: boolean): Search {
  let found = findPoint(target, surface);
  const look = () => (found = findPoint(target, surface)).point !== undefined;
  if (!scroll || (found.point && !found.nested)) return found;
  scrollToMiddle(surface);
  if (look() || isVeil(found.cover, target)) return found;
  const middle = found;
  return tryPlaces(surface, () => middleOf(surface), look) ? found : middle;
}

/** What can be pressed for the element: itself, and for a styled input its labels, the better one first. */
function surfacesOf(target: Element): Element[] {
  // A transparent control can be pressed, and often appears once the pointer is over it.
  const shown = (element: Element) => boxesOf(element).length > 0 && (isVisible(element) || element.checkVisibility?.({ visibilityProperty: true }));
  const { width, height } = boundsOf(target);
  const labels = labelsOf(target).filter(shown);
  if (!shown(target)) return labels;
  return width < 4 || height < 4 ? [...labels, target] : [target, ...labels];
}

export function pointOn(target: Element, scroll: boolean): Point {
  const surfaces = surfacesOf(target);
  const [first] = surfaces;
  if (!first) throw notReady(`${brief(target)} is not visible.`);
  if (isMoving(first)) throw notReady(`${brief(target)} is still moving.`);
  let cover: Element | undefined;
  for (const surface of surfaces) {
    const found = search(target, surface, scroll);
    notePosition(first);
    if (found.point) return found.point;
    cover ??= found.cover;
  }
  if (!isVisible(target)) throw notReady(`${brief(target)} is not visible.`);
  throw cover ? inTheWay(target, cover) : notReady(`${brief(target)} is outside the viewport${scroll ? ', and scrolling does not bring it in' : ''}.`);
}

export const aim: ActOps['aim'] = ({ id, purpose, scroll = true }) => {
  disarm();
  const target = resolve(id);
  const list = target instanceof HTMLOptionElement ? target.closest('select') : null;
  if (list && !list.multiple && list.size <= 1 && boxesOf(target).length === 0) throw refused(`${brief(target)} is a choice of ${brief(list)}. Use select on that.`);
  const control = lineage(controlOf(target)).find(isInteractive) ?? target;
  if (purpose === 'click' && (isDisabled(target) || isDisabled(control))) throw notReady(`${brief(target)} is disabled.`);
  const point = pointOn(target, scroll);
  setTarget(target);
  watchHover(target);
  if (purpose === 'click') {
    arm(target);
    holdChooserOf(target);
  }
  return { ...point, line: describe(target) };
};

export const reveal: ActOps['reveal'] = ({ id }) => {
  const target = resolve(id);
  const [surface] = surfacesOf(target);
  if (!surface) throw notReady(`${brief(target)} is not visible.`);
  const before = boundsOf(surface);
  const shown = onScreen(before);
  const whole = shown && shown.width >= before.width - 1 && shown.height >= before.height - 1;
  if (whole) surface.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  if (!whole || !findPoint(target, surface).point) scrollToMiddle(surface);
  return boundsOf(surface);
};

export const through: ActOps['through'] = ({ id, scroll = true, x, y }) => {
  const frame = resolve(id);
  if (boxesOf(frame).length === 0 || !isVisible(frame)) throw notReady(`The frame that holds the element, ${brief(frame)}, is not visible.`);
  if (isAnimated(frame)) throw notReady(`The frame that holds the element, ${brief(frame)}, is still moving.`);
  const where = () => frameSpace(frame).outward({ x, y });
  const clear = () => elementAt(where()) === frame;
  if (scroll && !clear()) {
    scrollToMiddle(frame);
    if (!clear() && !isVeil(elementAt(where()), frame)) tryPlaces(frame, where, clear);
  }
  const point = where();
  const hit = elementAt(point);
  if (hit === frame) return point;
  throw hit ? inTheWay(frame, hit) : notReady(`The element lies in a part of ${brief(frame)} that is outside the viewport.`);
};

export const boxThrough: ActOps['boxThrough'] = ({ id, box, scroll }) => {
  const frame = resolve(id);
  const map = () => {
    const { outward } = frameSpace(frame);
    const [start, end] = [outward(box), outward({ x: box.x + box.width, y: box.y + box.height })];
    return { x: Math.min(start.x, end.x), y: Math.min(start.y, end.y), width: Math.abs(end.x - start.x), height: Math.abs(end.y - start.y) };
  };
  const { x, y, width, height } = map();
  if (scroll && (x < 0 || y < 0 || x + width > innerWidth || y + height > innerHeight)) scrollToMiddle(frame);
  return map();
};

export const at: ActOps['at'] = ({ x, y }) => {
  const hit = x >= 0 && y >= 0 && x < innerWidth && y < innerHeight ? (elementAt({ x, y }) ?? document.documentElement) : undefined;
  if (!hit) throw refused(`The point (${x}, ${y}) is outside the viewport, which is ${innerWidth} by ${innerHeight}.`);
  if (isFrame(hit)) return { line: describe(hit), inner: frameSpace(hit).inward({ x, y }) };
  holdChooserOf(hit);
  return { line: describe(lineage(hit).find(isInteractive) ?? hit) };
};
