// Turns touches on the picture into taps and scrolls. Places and distances are fractions of the picture.

/** A finger that moves less than this many pixels is tapping. */
const SLOP = 8;

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{tap(at: Point): void, scroll(at: Point, by: Point): void}} Listener
 */

/** @type {(stage: HTMLElement, picture: HTMLElement, listener: Listener) => void} */
export function followGestures(stage, picture, listener) {
  /** @type {{id: number, start: Point, last: Point, at: Point, moved: boolean} | undefined} */
  let touch;

  /** @type {(event: MouseEvent) => Point} */
  function placeOf({ clientX, clientY }) {
    const box = picture.getBoundingClientRect();
    return { x: (clientX - box.x) / box.width, y: (clientY - box.y) / box.height };
  }

  /**
   * A zoomed picture pans to its edge before the page scrolls.
   * @type {(at: Point, dx: number, dy: number) => void}
   */
  function move(at, dx, dy) {
    const { scrollLeft, scrollTop } = stage;
    stage.scrollBy(dx, dy);
    if (stage.scrollLeft !== scrollLeft || stage.scrollTop !== scrollTop) {
      // A swipe is never quite straight, and its drift must not hold the page back.
      if (Math.abs(dx) > Math.abs(dy) ? stage.scrollLeft !== scrollLeft : stage.scrollTop !== scrollTop) return;
    }
    listener.scroll(at, { x: dx / picture.clientWidth, y: dy / picture.clientHeight });
  }

  picture.addEventListener("pointerdown", (event) => {
    const start = { x: event.clientX, y: event.clientY };
    // A second finger is a pinch, which is the phone's own business.
    touch = event.isPrimary ? { id: event.pointerId, start, last: start, at: placeOf(event), moved: false } : undefined;
    picture.setPointerCapture(event.pointerId);
  });
  picture.addEventListener("pointermove", ({ pointerId, clientX: x, clientY: y }) => {
    if (touch?.id !== pointerId) return;
    touch.moved ||= Math.hypot(x - touch.start.x, y - touch.start.y) > SLOP;
    if (!touch.moved) return;
    move(touch.at, touch.last.x - x, touch.last.y - y);
    touch.last = { x, y };
  });
  picture.addEventListener("pointerup", ({ pointerId }) => {
    if (touch?.id === pointerId && !touch.moved) listener.tap(touch.at);
    touch = undefined;
  });
  picture.addEventListener("pointercancel", () => (touch = undefined));
  picture.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      move(placeOf(event), event.deltaX, event.deltaY);
    },
    { passive: false },
  );
}
