// The flat tree: the page as it is drawn, through shadow roots and slots.
import { perPass } from './pass';
import { firstChildOf, firstElementOf, isElement, isShadowRoot, nextOf, openRootOf, parentOf, queryAll, tagOf } from './safe';

export const OVERLAY_TAG = 'browser-mcp-overlay';

/** Besides custom elements, only these can hold a shadow root of the page's. */
const HOSTS = new Set('article aside blockquote body div footer h1 h2 h3 h4 h5 h6 header main nav p section span'.split(' '));

const closedRootOf: (el: Element) => ShadowRoot | null | undefined =
  typeof chrome !== 'undefined' && chrome.dom?.openOrClosedShadowRoot
    ? perPass((el: Element) => (el instanceof HTMLElement ? (chrome.dom.openOrClosedShadowRoot(el) ?? null) : null))
    : (el) => (el as Element & { openOrClosedShadowRoot?: ShadowRoot | null }).openOrClosedShadowRoot;

export function shadowRootOf(el: Element): ShadowRoot | null {
  const tag = tagOf(el);
  if (!HOSTS.has(tag) && (!tag.includes('-') || tag === OVERLAY_TAG)) return null;
  return openRootOf(el) ?? closedRootOf(el) ?? null;
}

const isSlot = (el: Element): el is HTMLSlotElement => tagOf(el) === 'slot' && 'assignedNodes' in el;

/** `assignedSlot` is null under a closed root, so the slots are asked instead. */
const slotsByNode = perPass((root: ShadowRoot) => {
  const slots = new Map<Node, Element>();
  for (const slot of queryAll(root, 'slot').filter(isSlot)) {
    for (const node of slot.assignedNodes()) slots.set(node, slot);
  }
  return slots;
});

export function flatParent(node: Node): Element | null {
  const parent = parentOf(node);
  if (!parent) return null;
  if (!isElement(parent)) return isShadowRoot(parent) ? parent.host : null;
  const root = shadowRootOf(parent);
  return (root && slotsByNode(root).get(node)) ?? parent;
}

export function flatChildren(node: Node): Node[] {
  let holder = node;
  if (isElement(node)) {
    const assigned = isSlot(node) ? node.assignedNodes() : undefined;
    if (assigned?.length) return assigned;
    holder = shadowRootOf(node) ?? node;
  }
  const children: Node[] = [];
  for (let child = firstChildOf(holder); child; child = nextOf(child)) children.push(child);
  return children;
}

export const holdsOnlyText = (el: Element): boolean => firstElementOf(el) === null && shadowRootOf(el) === null;

/** Whether `inner` is `outer` or is drawn within it. */
export function flatContains(outer: Node, inner: Node | null): boolean {
  for (let node = inner; node; node = flatParent(node)) if (node === outer) return true;
  return false;
}

/** The element itself or its nearest ancestor that passes the test. */
export function flatClosest(el: Element | null, test: (el: Element) => boolean): Element | null {
  for (let at = el; at; at = flatParent(at)) if (test(at)) return at;
  return null;
}

/** Makes a reader that gives the first answer of an element or its ancestors, asking each once in a pass. */
export function inherited<T>(read: (el: Element) => T | undefined): (el: Element | null) => T | null {
  const answers = perPass<void, Map<Element, T | null>>(() => new Map());
  return (el) => {
    const known = answers();
    const asked: Element[] = [];
    let answer: T | null | undefined;
    for (let at = el; at; at = flatParent(at)) {
      answer = known.get(at);
      if (answer !== undefined) break;
      asked.push(at);
      answer = read(at);
      if (answer !== undefined) break;
    }
    for (const at of asked) known.set(at, answer ?? null);
    return answer ?? null;
  };
}

export function deepActiveElement(): Element | null {
  let active = document.activeElement;
  while (active) {
    const inner = shadowRootOf(active)?.activeElement;
    if (!inner) break;
    active = inner;
  }
  return active;
}

/** The document and every shadow root in it. */
export function allRoots(): (Document | ShadowRoot)[] {
  const roots: (Document | ShadowRoot)[] = [document];
  for (const root of roots) {
    for (const el of queryAll(root, '*')) {
      const inner = shadowRootOf(el);
      if (inner) roots.push(inner);
    }
  }
  return roots;
}

const rootsNow = perPass<void, (Document | ShadowRoot)[]>(allRoots);

/** Matches in the document, then in each shadow root. */
export function deepQuery(selector: string): Element[] {
  return rootsNow().flatMap((root) => queryAll(root, selector)).filter((el) => tagOf(el) !== OVERLAY_TAG);
}
