import { idOf, resolve } from '../ids';
import type { ActOps, Point } from '../protocol';
import { brief } from '../read/describe';
import { scrollToMiddle } from './aim';
import { isFrame, viewportSize } from './elements';
import { frameSpace } from './frame-space';
import { boundsOf, elementAt, onScreen } from './hit';
import { mainPane, pagePane, paneAround, positionOf, rangeOf, scrollPane } from './panes';
import { expectReaction } from './watch';

/** Scroll listeners and intersection observers hear of it with the next frame. */
const FRAME_MS = 50;

function middleOf(element: Element): Point {
  const { x, y, width, height } = onScreen(boundsOf(element)) ?? { x: 0, y: 0, ...viewportSize() };
  return { x: x + width / 2, y: y + height / 2 };
}

/** Maps, canvases and some editors scroll themselves by the wheel. True when the page took it. */
function turnWheel({ x, y }: Point, deltaX: number, deltaY: number): boolean {
  const init = { bubbles: true, cancelable: true, composed: true, view: window, clientX: x, clientY: y, deltaX, deltaY };
  return elementAt({ x, y })?.dispatchEvent(new WheelEvent('wheel', init)) === false;
}

export const scroll: ActOps['scroll'] = ({ id, point, dx, dy }) => {
  const axis = Math.abs(dx) > Math.abs(dy) ? 'x' : 'y';
  const start = id === undefined || id === null ? point && elementAt(point) : resolve(id);
  const own = start && (isFrame(start) ? start : paneAround(start, axis));
  const pane = own || (start && rangeOf(pagePane(), axis) > 1 ? pagePane() : mainPane(axis));
  if (isFrame(pane)) {
    if (!onScreen(boundsOf(pane))) scrollToMiddle(pane);
    return { frame: idOf(pane), inner: frameSpace(pane).inward(point && pane === start ? point : middleOf(pane)) };
  }
  const before = positionOf(pane, axis);
  const wheel = !own && (start || rangeOf(pane, axis) <= 1) && turnWheel(point ?? middleOf(start ?? pane), dx, dy);
  if (!wheel) scrollPane(pane, dx, dy);
  expectReaction(FRAME_MS);
  const position = positionOf(pane, axis);
  return {
    pane: pane === pagePane() ? 'page' : brief(pane),
    moved: Math.round(Math.abs(position - before)),
    position: Math.round(position),
    end: rangeOf(pane, axis),
    ...(wheel && { wheel }),
  };
};
