import type { Box } from '../protocol';

/** Scroll bars take less than this. */
const SLACK = 24;

/** The part of the viewport that is on the screen, after a pinch or on a phone whose page is wider than it. */
export function zoomedView(): Box | undefined {
  if (window !== window.top || !visualViewport) return undefined;
  const { offsetLeft: x, offsetTop: y, width, height } = visualViewport;
  return x > 0 || y > 0 || width < innerWidth - SLACK ? { x, y, width, height } : undefined;
}
