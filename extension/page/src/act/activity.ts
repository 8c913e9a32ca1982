// Tells what an action is still doing to the DOM from what the page does anyway.

import { allRoots, flatContains, OVERLAY_TAG } from '../dom/tree';
import { isVisible } from '../dom/visible';
import { ask } from '../probe/channel';
import { animatedContent } from './motion';

/** New elements are often measured and placed in the next frame. */
const AFTER_NEW_ELEMENTS_MS = 20;
/** A change with no known cause may be one of a series. */
const AFTER_UNEXPLAINED_MS = 50;
/** Unexplained changes this long after the action's last known work are the page's own. */
const ECHO_MS = 400;
/** A node that changes this often with no known cause is a clock, a feed or an animation. */
const RESTLESS_AFTER = 3;
const LOADING = '[aria-busy=true], [role=progressbar]:not([aria-valuenow]), progress:not([value])';

function elementOf(node: Node): Element | null {
  return node instanceof Element ? node : node instanceof ShadowRoot ? node.host : node.parentElement;
}

function isOurs({ target, addedNodes, removedNodes }: MutationRecord): boolean {
  const nodes = [...addedNodes, ...removedNodes];
  const isOverlay = (node: Node) => node instanceof Element && node.localName === OVERLAY_TAG;
  return Boolean(elementOf(target)?.closest(OVERLAY_TAG)) || (nodes.length > 0 && nodes.every(isOverlay));
}

function changesDigitsOnly(record: MutationRecord): boolean {
  if (record.type === 'attributes') return false;
  const shape = (nodes: NodeList) => Array.from(nodes, (node) => (node instanceof Text ? node.data : '\0')).join('');
  const [before, after] = record.type === 'childList' ? [shape(record.removedNodes), shape(record.addedNodes)] : [record.oldValue ?? '', record.target.nodeValue ?? ''];
  return !after.includes('\0') && /\d/.test(after) && before.replace(/[\d.,]+/g, '') === after.replace(/[\d.,]+/g, '');
}

function isCodeToLoad(node: Element): boolean {
  if (node instanceof HTMLLinkElement) return node.rel === 'stylesheet' && node.href !== '' && !node.sheet;
  return node instanceof HTMLScriptElement && /^(module|.*javascript|)$/.test(node.type) && node.src !== '' && !node.noModule;
}

export class Activity {
  changed = false;
  addedElements = false;
  readonly #roots = allRoots();
  readonly #earlierAnimations = new Set(this.#animations());
  readonly #fieldsBefore = this.#fieldStates();
  readonly #observer = new MutationObserver((records) => this.#take(records));
  readonly #unexplained = new Map<Element, number>();
  /** Elements that have only ever had their digits changed, and not by the action. False for any other. */
  readonly #ticking = new Map<Element, boolean>();
  readonly #loadingCode = new Set<Element>();
  readonly #indicators = new Set<Element>();
  #quietAt = 0;
  #lastWork = performance.now();

  constructor() {
    for (const root of this.#roots) {
      this.#observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true, characterDataOldValue: true });
    }
  }

  #animations(): Animation[] {
    return this.#roots.flatMap((root) => root.getAnimations());
  }

  /** Values and ticks change with no mutation. */
  #fieldStates(): Map<Element, string> {
    const fields = this.#roots.flatMap((root) => Array.from(root.querySelectorAll<HTMLInputElement>('input, textarea, select')));
    return new Map(fields.map((field) => [field, `${field.checked} ${field.value}`]));
  }

  #take(all: MutationRecord[]): void {
    const records = all.filter((record) => !isOurs(record));
    if (records.length === 0) return;
    this.changed = true;
    const caused = ask({ ask: 'caused' }) === true;
    if (caused) this.noteWork();
    const touched = new Set<Element>();
    for (const record of records) {
      const element = elementOf(record.target);
      if (!element) continue;
      touched.add(element);
      if (record.type !== 'attributes') this.#ticking.set(element, !caused && this.#ticking.get(element) !== false && changesDigitsOnly(record));
      if (caused && record.attributeName === 'aria-busy') this.#indicators.add(element);
      for (const node of record.addedNodes) if (node instanceof Element) this.#onAdded(node, caused);
    }
    if (caused) return;
    for (const element of touched) {
      const times = (this.#unexplained.get(element) ?? 0) + 1;
      this.#unexplained.set(element, times);
      if (times < RESTLESS_AFTER && !this.#ticking.get(element) && performance.now() - this.#lastWork < ECHO_MS) this.expect(AFTER_UNEXPLAINED_MS);
    }
  }

  #onAdded(element: Element, caused: boolean): void {
    this.addedElements = true;
    if (!caused) return;
    this.expect(AFTER_NEW_ELEMENTS_MS);
    const indicator = element.matches(LOADING) ? element : element.querySelector(LOADING);
    if (indicator) this.#indicators.add(indicator);
    if (!isCodeToLoad(element)) return;
    this.#loadingCode.add(element);
    const done = () => {
      this.#loadingCode.delete(element);
      this.noteWork();
      this.expect(AFTER_UNEXPLAINED_MS);
    };
    for (const type of ['load', 'error']) element.addEventListener(type, done, { once: true });
  }

  /** The action is known to be at work now. */
  noteWork(): void {
    this.#lastWork = performance.now();
  }

  /** Gives the page this long to go on. */
  expect(ms: number): void {
    this.#quietAt = Math.max(this.#quietAt, performance.now() + ms);
  }

  busy(target: Element | undefined): string | undefined {
    this.#take(this.#observer.takeRecords());
    if (Array.from(this.#loadingCode).some((element) => element.isConnected)) return 'a script that is loading';
    if (Array.from(this.#indicators).some((element) => element.isConnected && element.matches(LOADING) && isVisible(element))) return 'a loading indicator';
    for (const animation of this.#animations()) {
      const animated = this.#earlierAnimations.has(animation) ? undefined : animatedContent(animation);
      // A control's own hover and press effects change nothing that could be reported.
      if (!animated || (target && flatContains(target, animated)) || (!this.changed && animated.matches('a, button, label'))) continue;
      this.changed = true;
      this.noteWork();
      return 'an animation';
    }
    return performance.now() < this.#quietAt ? 'changes to the page' : undefined;
  }

  fieldsChanged(except: Element | undefined): boolean {
    return Array.from(this.#fieldStates()).some(([field, state]) => field !== except && this.#fieldsBefore.get(field) !== state);
  }

  clocks(): Set<Element> {
    const isClock = (element: Element) => (this.#unexplained.get(element) ?? 0) > 1 || /\d:\d\d/.test(element.textContent ?? '');
    return new Set(Array.from(this.#ticking.keys()).filter((element) => this.#ticking.get(element) && isClock(element)));
  }

  stop(): void {
    this.#observer.disconnect();
  }
}
