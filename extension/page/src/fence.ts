// Helps the engine keep pictures and input out of frames that the owner's policy bars.

import { frameSpace } from './act/frame-space';
import { elementAt } from './act/hit';
import { deepQuery } from './dom/tree';
import { refused } from './errors';
import { idOf } from './ids';
import type { Id, Point } from './protocol';

/** Longer than any call, so that one which was cut short leaves nothing behind. */
const VEIL_MS = 60_000;
const HOLDERS = 'iframe,frame,object,embed';

let veil: { kept: Set<Element>; styles: Map<HTMLElement, string | null>; timer: ReturnType<typeof setTimeout> } | undefined;

const holders = () => deepQuery(HOLDERS) as HTMLElement[];
const allHidden = (kept: Set<Element>) => holders().every((holder) => kept.has(holder) || getComputedStyle(holder).opacity === '0');

/** Gives whether the veil held until now. */
function unveil(): boolean {
  if (!veil) return false;
  const held = allHidden(veil.kept);
  clearTimeout(veil.timer);
  for (const [holder, style] of veil.styles) {
    // A page's CSP may forbid setting the attribute, but never this.
    holder.style.cssText = style ?? '';
    if (style === null) holder.removeAttribute('style');
  }
  veil = undefined;
  return held;
}

export const fenceOps = {
  /** The frame element at a point, and that point within it. */
  frameAt(point: Point): [Id, Point] | null {
    const hit = elementAt(point);
    return hit?.matches(HOLDERS) ? [idOf(hit), frameSpace(hit).inward(point)] : null;
  },
  /** Hides every frame but those of `keep`. Opacity changes neither the layout nor the focus. */
  veil({ keep }: { keep: Id[] }): null {
    unveil();
    const kept = new Set<Element>(holders().filter((holder) => keep.includes(idOf(holder))));
    veil = { kept, styles: new Map(), timer: setTimeout(unveil, VEIL_MS) };
    for (const holder of holders().filter((one) => !kept.has(one))) {
      veil.styles.set(holder, holder.hasAttribute('style') ? holder.style.cssText : null);
      holder.style.setProperty('transition', 'none', 'important');
      holder.style.setProperty('opacity', '0', 'important');
    }
    if (allHidden(kept)) return null;
    unveil();
    throw refused("A frame that the owner's policy does not allow could not be left out of the picture.");
  },
  unveil,
};
