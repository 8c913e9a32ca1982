// Which pane scrolls, and where it stands.

import { deepQuery } from '../dom/tree';
import { isFrame, lineage, viewportSize } from './elements';
import { elementAt, shareOfViewport } from './hit';

export type Axis = 'x' | 'y';

export function pagePane(): Element {
  return document.scrollingElement ?? document.documentElement;
}

export function rangeOf(pane: Element, axis: Axis): number {
  return Math.max(0, axis === 'y' ? pane.scrollHeight - pane.clientHeight : pane.scrollWidth - pane.clientWidth);
}

function overflowOf(element: Element, axis: Axis): string {
  return getComputedStyle(element)[axis === 'y' ? 'overflowY' : 'overflowX'];
}

/** The body's overflow is the viewport's, unless the root has one of its own. */
function standsForViewport(element: Element): boolean {
  return element === document.documentElement || (element === document.body && getComputedStyle(document.documentElement).overflow === 'visible');
}

/** Whether this is a pane other than the page that a person could scroll. */
export function scrollsAlong(element: Element, axis: Axis): boolean {
  return rangeOf(element, axis) > 1 && /auto|scroll|overlay/.test(overflowOf(element, axis)) && !standsForViewport(element);
}

function pageScrolls(axis: Axis): boolean {
  const locked = [document.documentElement, document.body].some((root) => root && standsForViewport(root) && /hidden|clip/.test(overflowOf(root, axis)));
  return !locked && rangeOf(pagePane(), axis) > 1;
}

export function paneAround(element: Element, axis: Axis): Element | undefined {
  return lineage(element).find((node) => scrollsAlong(node, axis));
}

function largest(elements: Element[]): Element | undefined {
  const sized = elements.map((element) => ({ element, share: shareOfViewport(element) })).filter(({ share }) => share > 0);
  return sized.toSorted((a, b) => b.share - a.share)[0]?.element;
}

/** An open dialog's pane, else the page, else the largest pane or frame. */
export function mainPane(axis: Axis): Element {
  const { width, height } = viewportSize();
  const middle = elementAt({ x: width / 2, y: height / 2 });
  const dialog = lineage(middle ?? null).find((node) => node.matches('dialog, [role=dialog], [aria-modal=true]'));
  const inDialog = dialog && middle && (paneAround(middle, axis) ?? largest(Array.from(dialog.querySelectorAll('*')).filter((node) => scrollsAlong(node, axis))));
  if (inDialog) return inDialog;
  // An application's shell often overflows by a margin or so, while its content scrolls in a pane.
  if (pageScrolls(axis) && rangeOf(pagePane(), axis) > 50) return pagePane();
  return largest(deepQuery('*').filter((node) => scrollsAlong(node, axis) || (isFrame(node) && shareOfViewport(node) > 0.3))) ?? pagePane();
}

/** Counted from the top or left, even where the pane starts at the other end. */
export function positionOf(pane: Element, axis: Axis): number {
  const offset = axis === 'y' ? pane.scrollTop : pane.scrollLeft;
  const { direction, flexDirection, display } = getComputedStyle(pane);
  const reversed = display.includes('flex') && flexDirection === (axis === 'y' ? 'column-reverse' : 'row-reverse');
  return offset < 0 || reversed || (axis === 'x' && direction === 'rtl') ? rangeOf(pane, axis) + offset : offset;
}

export function scrollPane(pane: Element, left: number, top: number): void {
  const before = `${pane.scrollLeft} ${pane.scrollTop}`;
  pane.scrollBy({ left, top, behavior: 'instant' });
  // The browser sends scroll events with frames, which a hidden tab does not draw.
  if (!document.hidden || before === `${pane.scrollLeft} ${pane.scrollTop}`) return;
  const isPage = pane === pagePane();
  (isPage ? document : pane).dispatchEvent(new Event('scroll', { bubbles: isPage }));
}
