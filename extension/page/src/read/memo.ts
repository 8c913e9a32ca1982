// On a large page, remembers each block's lines between walks and forgets those that may have changed.
import { isElement, isShadowRoot, nextElementOf, tagOf, topElement } from '../dom/safe';
import { OVERLAY_TAG, flatParent, shadowRootOf } from '../dom/tree';
import type { Entry } from './flow';

const WATCHED = { subtree: true, childList: true, characterData: true, attributes: true };
/** Styles react to these without a mutation. */
const STYLE_EVENTS = ['pointerover', 'pointerout', 'focusin', 'focusout', 'change', 'toggle', 'transitionend', 'animationend'];
/** Such a reaction is looked for in the largest ancestor with no more elements than this. */
const NEIGHBOURHOOD = 300;
const SIBLINGS_RESTYLED = 3;
/** An unused memo stops watching, so that it costs the page nothing once the agent has left. */
const IDLE_MS = 120_000;

function isSmall(el: Element): boolean {
  return Element.prototype.getElementsByTagName.call(el, '*').item(NEIGHBOURHOOD) === null;
}

export class Memo {
  stopped = false;
  private readonly blocks = new WeakMap<Element, Entry[]>();
  private readonly changed = new WeakSet<Element>();
  private readonly roots = new WeakSet<ShadowRoot>();
  private readonly observer = new MutationObserver((records) => this.note(records));
  private readonly listening = new AbortController();
  private usedAt = Date.now();

  constructor() {
    this.observer.observe(document, WATCHED);
    const options = { capture: true, passive: true, signal: this.listening.signal };
    for (const type of STYLE_EVENTS) addEventListener(type, (event) => this.noteEvent(event), options);
    for (const type of ['resize', 'hashchange']) addEventListener(type, () => this.restyle(topElement()), options);
  }

  /** Catches up before a walk. */
  refresh(): void {
    this.usedAt = Date.now();
    this.note(this.observer.takeRecords());
  }

  stop(): void {
    this.stopped = true;
    this.observer.disconnect();
    this.listening.abort();
  }

  blockAt(el: Element): Entry[] | undefined {
    return this.blocks.get(el);
  }

  remember(el: Element, entries: Entry[]): void {
    this.blocks.set(el, entries);
    this.watchShadow(el);
  }

  forget(el: Element): void {
    this.blocks.delete(el);
    this.watchShadow(el);
  }

  /** Whether everything in the element must be read again. The walk that asks does so. */
  takeChanged(el: Element): boolean {
    return this.changed.delete(el);
  }

  restyleAround(el: Element): void {
    if (!isSmall(el)) return;
    let top = el;
    for (let parent = flatParent(top); parent && isSmall(parent); parent = flatParent(top)) top = parent;
    this.restyle(top);
  }

  private watchShadow(el: Element): void {
    const root = shadowRootOf(el);
    if (!root || this.roots.has(root)) return;
    this.roots.add(root);
    this.observer.observe(root, WATCHED);
  }

  private isIdle(): boolean {
    if (Date.now() - this.usedAt > IDLE_MS) this.stop();
    return this.stopped;
  }

  private forgetUpwards(el: Element | null): void {
    for (let at = el; at; at = flatParent(at)) this.blocks.delete(at);
  }

  private restyle(el: Element | null): void {
    if (!el) return;
    this.changed.add(el);
    this.forgetUpwards(el);
  }

  private noteEvent(event: Event): void {
    const [target] = event.composedPath();
    if (!this.isIdle() && target instanceof Element) this.restyleAround(target);
  }

  private note(records: MutationRecord[]): void {
    if (this.isIdle()) return;
    for (const { type, target, addedNodes, removedNodes } of records) {
      const el = isElement(target) ? target : isShadowRoot(target) ? target.host : flatParent(target);
      if (el && tagOf(el) === OVERLAY_TAG) continue;
      const moved = [...addedNodes, ...removedNodes].filter(isElement);
      if (!el || [el, ...moved].some((one) => tagOf(one) === 'style' || tagOf(one) === 'link')) this.restyle(topElement());
      else if (type === 'attributes') {
        this.restyle(el);
        // A style sheet may show a panel by the state of the control before it.
        let next = nextElementOf(el);
        for (let count = 0; next && count < SIBLINGS_RESTYLED && isSmall(next); count += 1, next = nextElementOf(next)) this.restyle(next);
      } else {
        for (const one of moved) this.changed.add(one);
        // A shadow host's children are drawn in its slots, whose blocks are not among their DOM ancestors.
        if (shadowRootOf(el)) this.restyle(el);
        else this.forgetUpwards(el);
      }
    }
  }
}
