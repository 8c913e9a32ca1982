import { labelsOf } from './labels';
import { perPass } from './pass';
import { attr, hasAttr, hasAttrs, isConnected, isElement, isField, isInput, isPageRoot, isText, rectOf, tagOf } from './safe';
import { OVERLAY_TAG, flatChildren, flatClosest, flatParent } from './tree';

/** Readers recurse, and take what lies deeper than this as plain text. HTML parsers stop at 512. */
export const MAX_DEPTH = 700;

/** How an element is drawn, given how its ancestors are. */
export interface Look {
  style: CSSStyleDeclaration;
  display: string;
  /** Its own text and box are drawn. Where they are not, a descendant's still may be. */
  shown: boolean;
  /** Within a box of no size that clips: which positioned descendants get out. */
  escape?: 'absolute' | 'fixed';
  /** Its contents are not drawn, apart from the summary of a `<details>`. */
  folded: boolean;
  /** It clips or scrolls what overflows it. */
  clips: boolean;
  depth: number;
  /** Filled in by `showsText`. */
  legible?: boolean;
}

const NEVER_DRAWN = new Set([
  ...'head script style template noscript datalist defs symbol clipPath mask pattern title desc metadata annotation'.split(' '),
  OVERLAY_TAG,
]);
/** What these hold is a fallback or a value, not text on the page. */
const OPAQUE = new Set('iframe frame video audio textarea select input img progress meter embed'.split(' '));

export const styleOf = perPass((el: Element) => getComputedStyle(el));

/** Animations stall in a hidden tab, so something that is fading in counts as there. */
function isFadingIn(el: Element): boolean {
  return Element.prototype.getAnimations.call(el).some(({ playState, effect }) => {
    const last = effect instanceof KeyframeEffect ? effect.getKeyframes().findLast((frame) => 'opacity' in frame) : undefined;
    return playState === 'running' && last !== undefined && Number(last['opacity']) > 0;
  });
}

function clipsToNothing(el: Element, style: CSSStyleDeclaration): boolean {
  if (isPageRoot(el)) return false;
  const { width, height } = rectOf(el);
  return (width === 0 && style.overflowX !== 'visible') || (height === 0 && style.overflowY !== 'visible');
}

const PLAINLY = { opacityProperty: true, visibilityProperty: true, checkOpacity: true, checkVisibilityCSS: true };
const { checkVisibility } = Element.prototype as Partial<Element>;

/** One quick question that settles the usual case. False only means that the styles must be read. */
export const isPlainlyVisible = (el: Element): boolean => checkVisibility?.call(el, PLAINLY) === true;

function readLook(el: Element, parent: Look | undefined): Look | null {
  const tag = tagOf(el);
  if (NEVER_DRAWN.has(tag)) return null;
  const style = getComputedStyle(el);
  const { display } = style;
  if (display === 'none' || display === '') return null;
  const plain = isPlainlyVisible(el);
  // A transparent field usually lies over the drawing that stands for it.
  if (!plain && style.opacity === '0' && !isField(el) && !isFadingIn(el)) return null;
  let escape = parent?.escape;
  if (escape) {
    const { position } = style;
    if (position === 'fixed' || position === escape) escape = undefined;
    else if (position !== 'static') escape = 'fixed';
  }
  const boxed = display !== 'inline' && display !== 'contents';
  const clips = boxed && style.overflow !== 'visible';
  if (clips && !escape && !isField(el) && clipsToNothing(el, style)) escape = style.position === 'static' ? 'absolute' : 'fixed';
  const folded = (tag === 'details' && !hasAttr(el, 'open')) || (boxed && style.contentVisibility === 'hidden');
  const shown = !escape && (plain || style.visibility === 'visible');
  // Links and bare inline tags are a page's most numerous elements, and take their size from the text around them.
  const legible = shown && !boxed && parent?.legible && (tag === 'a' ? !hasAttr(el, 'style') : !hasAttrs(el)) ? true : undefined;
  return { style, display, shown, escape, folded, clips, depth: (parent?.depth ?? 0) + 1, legible };
}

/** The children that the element lets be drawn. */
export function drawnChildren(el: Element, look: Look): Node[] {
  const tag = tagOf(el);
  if (OPAQUE.has(tag)) return [];
  if (!look.folded) return flatChildren(el);
  return tag === 'details' ? flatChildren(el).filter((child) => isElement(child) && tagOf(child) === 'summary').slice(0, 1) : [];
}

const looks = perPass<void, Map<Element, Look | null>>(() => new Map());

/** The look of one of the parent's drawn children. Null when neither it nor anything in it is drawn. */
export function lookWithin(el: Element, parent: Look | undefined): Look | null {
  const known = looks();
  let look = known.get(el);
  if (look === undefined) {
    look = readLook(el, parent);
    known.set(el, look);
  }
  return look;
}

/** The look of any element, worked out from the top of the page. */
export function lookOf(el: Element): Look | null {
  const known = looks();
  const own = known.get(el);
  if (own !== undefined) return own;
  const chain: Element[] = [];
  let above: Element | null = el;
  for (; above && !known.has(above); above = flatParent(above)) chain.push(above);
  let look = above ? known.get(above) : undefined;
  for (const at of chain.reverse()) {
    if (look && above && (look.folded || OPAQUE.has(tagOf(above))) && !drawnChildren(above, look).includes(at)) look = null;
    if (look !== null) look = readLook(at, look);
    known.set(at, look);
    above = at;
  }
  return look ?? null;
}

/** Whether the text directly in an element can be read. */
export const showsText = (look: Look): boolean => (look.legible ??= look.shown && look.style.fontSize !== '0px');

export const isInline = (display: string): boolean => display === 'inline' || display === 'contents' || display.startsWith('ruby') || display === 'math';

/** The page marks it as no part of what there is to read or use. */
export const isWithheld = (el: Element): boolean => hasAttrs(el) && (attr(el, 'aria-hidden') === 'true' || hasAttr(el, 'inert'));

/** Whether it, or something that overflows it, covers any area. */
export function hasArea(el: Element): boolean {
  // Offsets are several times quicker to read than boxes.
  if (el instanceof HTMLElement && el.offsetWidth > 0 && el.offsetHeight > 0) return true;
  const pending: Node[] = [el];
  for (let node = pending.pop(); node; node = pending.pop()) {
    let box: DOMRect | undefined;
    if (isElement(node)) box = rectOf(node);
    else if (isText(node)) {
      const range = new Range();
      range.selectNodeContents(node);
      box = range.getBoundingClientRect();
    }
    if (box && box.width > 0 && box.height > 0) return true;
    for (const child of flatChildren(node)) pending.push(child);
  }
  return false;
}

const isDrawn = (el: Element): boolean => lookOf(el)?.shown === true && hasArea(el);

/** The label that is drawn in place of a checkbox, radio or file input which is itself hidden or tiny. */
export const standInFor = perPass((el: Element): Element | null => {
  if (!isInput(el) || !['checkbox', 'radio', 'file'].includes(el.type)) return null;
  const box = rectOf(el);
  if (box.width > 2 && box.height > 2 && box.right + scrollX > 0 && lookOf(el)?.shown) return null;
  return labelsOf(el).find(isDrawn) ?? null;
});

/** Whether a person could see it, perhaps after scrolling. A styled input is seen through its label. */
export const isVisible = perPass((el: Element): boolean => {
  if (!isConnected(el)) return false;
  const tag = tagOf(el);
  if (tag === 'option' || tag === 'optgroup') {
    const select = flatClosest(el, (at) => tagOf(at) === 'select');
    return select !== null && isDrawn(select) && styleOf(el).display !== 'none';
  }
  if (isPageRoot(el)) return lookOf(el) !== null;
  return isDrawn(el) || standInFor(el) !== null;
});
