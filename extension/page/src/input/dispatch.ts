import { lineage } from '../act/elements';

/**
 * Dispatches an event and, once the page has had its say without cancelling it, cancels the browser's own default
 * action if `takeOver` says so. Browsers differ in which of those they run for a synthetic event.
 * False when the page cancelled it.
 */
export function dispatchTakingOver(target: Element, event: Event, takeOver: () => boolean = () => true): boolean {
  let taken = false;
  // Added last at every stop, this runs after the page's listeners wherever the event's journey ends.
  const lastWord = (heard: Event) => {
    const ends = heard.cancelBubble || (heard.currentTarget === window && heard.eventPhase === Event.BUBBLING_PHASE);
    if (heard !== event || !ends || heard.defaultPrevented || !takeOver()) return;
    taken = true;
    heard.preventDefault();
  };
  const path: EventTarget[] = [...lineage(target), document, window];
  for (const stop of path) stop.addEventListener(event.type, lastWord);
  const allowed = target.dispatchEvent(event);
  for (const stop of path) stop.removeEventListener(event.type, lastWord);
  return allowed || taken;
}
