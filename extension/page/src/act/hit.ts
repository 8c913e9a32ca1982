// What lies at a point, and which point reaches an element.

import { flatChildren, flatContains, OVERLAY_TAG, shadowRootOf } from '../dom/tree';
import { zoomedView } from '../dom/viewport';
import type { Box, Point } from '../protocol';
import { isInteractive, labelsOf, lineage, viewportSize } from './elements';

/** Fractions of a box to try, the middle first. */
const SPOTS = [0.5, 0.25, 0.75, 0.08, 0.92].flatMap((y) => [0.5, 0.25, 0.75, 0.08, 0.92].map((x) => ({ x, y })));
const MOST_BOXES = 12;

function topmost(root: Document | ShadowRoot, { x, y }: Point): Element | undefined {
  const hit = root.elementFromPoint(x, y);
  return hit?.localName === OVERLAY_TAG ? root.elementsFromPoint(x, y).find((element) => element.localName !== OVERLAY_TAG) : (hit ?? undefined);
}

/** Text that a host slots into its shadow tree is hit as the host, though events start at the slot. */
function slotAt(host: Element, root: ShadowRoot, { x, y }: Point): Element | undefined {
  const holds = (node: Node) => node instanceof Text && node.parentNode === host && textBoxes(node).some((box) => x >= box.left && x < box.right && y >= box.top && y < box.bottom);
  return Array.from(root.querySelectorAll('slot')).find((slot) => slot.assignedNodes().some(holds));
}

export function elementAt(point: Point): Element | undefined {
  let hit = topmost(document, point);
  while (hit) {
    const root = shadowRootOf(hit);
    if (!root) break;
    const inner = topmost(root, point);
    if (!inner || inner === hit || !flatContains(hit, inner)) return slotAt(hit, root, point) ?? hit;
    hit = inner;
  }
  return hit;
}

function textBoxes(text: Text): DOMRect[] {
  const range = document.createRange();
  range.selectNode(text);
  return Array.from(range.getClientRects());
}

/** Browsers without `currentCSSZoom` give the boxes of zoomed elements in their own, unzoomed pixels. */
function legacyZoom(element: Element): number {
  if ('currentCSSZoom' in document.documentElement) return 1;
  return lineage(element).reduce((zoom, node) => zoom * (Number(getComputedStyle(node).zoom) || 1), 1);
}

function scaled({ x, y, width, height }: Box, factor: number): Box {
  return { x: x * factor, y: y * factor, width: width * factor, height: height * factor };
}

/** A box for each line of the element. One with no area of its own is stood for by its content. */
export function boxesOf(element: Element): Box[] {
  const hasArea = (box: Box) => box.width > 0 && box.height > 0;
  const zoom = legacyZoom(element);
  const own = Array.from(element.getClientRects()).filter(hasArea);
  if (own.length > 0) return own.slice(0, MOST_BOXES).map((box) => scaled(box, zoom));
  const boxes: Box[] = [];
  for (const child of flatChildren(element)) {
    if (child instanceof Element) boxes.push(...boxesOf(child));
    else if (child instanceof Text) boxes.push(...textBoxes(child).filter(hasArea).map((box) => scaled(box, zoom)));
    if (boxes.length >= MOST_BOXES) break;
  }
  return boxes;
}

export function boundsOf(element: Element): Box {
  const box = element.getBoundingClientRect();
  return box.width > 0 && box.height > 0 ? scaled(box, legacyZoom(element)) : (boxesOf(element)[0] ?? scaled(box, 1));
}

export function intersection(a: Box, b: Box): Box | undefined {
  const x = Math.max(a.x, b.x);
  const y = Math.max(a.y, b.y);
  const width = Math.min(a.x + a.width, b.x + b.width) - x;
  const height = Math.min(a.y + a.height, b.y + b.height) - y;
  return width > 0 && height > 0 ? { x, y, width, height } : undefined;
}

export function onScreen(box: Box): Box | undefined {
  return intersection(box, zoomedView() ?? { x: 0, y: 0, ...viewportSize() });
}

export function shareOfViewport(element: Element): number {
  const box = onScreen(boundsOf(element));
  const { width, height } = viewportSize();
  return box ? (box.width * box.height) / (width * height) : 0;
}

/** A placeholder or a drawn tick that lies over an input, inside a wrapper little larger than a control. */
function decorates(hit: Element, input: Element): boolean {
  if (!(input instanceof HTMLInputElement)) return false;
  const wrapper = lineage(input).slice(1, 4).find((node) => flatContains(node, hit));
  if (!wrapper || wrapper === document.body || wrapper.querySelectorAll('input:not([type=hidden]), button').length > 1) return false;
  const between = lineage(hit);
  if (between.slice(0, between.indexOf(wrapper)).some(isInteractive)) return false;
  const box = boundsOf(input);
  const drawnByOthers = box.width < 8 || box.height < 8 || getComputedStyle(input).opacity === '0';
  return drawnByOthers && boundsOf(wrapper).height <= 80;
}

/** Whether a press on `hit` acts on `target`. `nested` is a press on another control inside it. */
export function reach(hit: Element, target: Element): 'direct' | 'nested' | undefined {
  const chain = lineage(hit);
  const labels: Element[] = labelsOf(target);
  const index = chain.findIndex((node) => node === target || labels.includes(node));
  if (index >= 0) {
    if (!chain.slice(0, index).some((node) => isInteractive(node) && !(chain[index] !== target && flatContains(node, target)))) return 'direct';
    return chain[index] === target ? 'nested' : undefined;
  }
  // An icon or a caption often leaves pointer events to the control around it.
  if (!isInteractive(target) && getComputedStyle(target).pointerEvents === 'none') {
    const control = lineage(target).find(isInteractive);
    if (control && reach(hit, control) === 'direct') return 'direct';
  }
  return decorates(hit, target) ? 'direct' : undefined;
}

export interface Search {
  point?: Point;
  /** The point is on another control inside the target, for want of a better one. */
  nested?: true;
  /** What was found in place of the target. */
  cover?: Element;
}

/** The part of a box that the panes around it show. Positioned elements can escape them, so this is only a first guess. */
function clipped(box: Box, element: Element): Box | undefined {
  let shown = onScreen(box);
  for (const pane of lineage(element).slice(1, -2)) {
    if (shown && getComputedStyle(pane).overflow !== 'visible') shown = intersection(shown, boundsOf(pane));
  }
  return shown;
}

function spotIn(box: Box, spot: Point): Point {
  // Mouse events carry whole pixels in some browsers, so a whole point is tested where one fits.
  const place = (start: number, size: number, fraction: number) => {
    const exact = start + size * fraction;
    return size >= 4 ? Math.max(Math.floor(exact), Math.ceil(start)) : exact;
  };
  return { x: place(box.x, box.width, spot.x), y: place(box.y, box.height, spot.y) };
}

export function findPoint(target: Element, surface: Element): Search {
  const search: Search = {};
  // Its own words are worth a try where other controls take up most of it.
  const words = flatChildren(surface).filter((node): node is Text => node instanceof Text && node.data.trim() !== '');
  for (const box of [...boxesOf(surface), ...words.slice(0, 3).flatMap(textBoxes).slice(0, 3)]) {
    const shown = clipped(box, surface);
    const area = shown ?? onScreen(box);
    if (!area) continue;
    for (const spot of shown ? SPOTS : SPOTS.slice(0, 1)) {
      const point = spotIn(area, spot);
      const hit = elementAt(point);
      const how = hit && reach(hit, target);
      if (how === 'direct') return { point };
      if (how === 'nested' && !search.point) Object.assign(search, { point, nested: true });
      if (hit && !how && shown) search.cover ??= hit;
    }
  }
  return search;
}
