// The one element that holds everything drawn over a page.
// Nodes are built one by one and styled through the CSSOM, which no CSP or Trusted Types policy forbids.

import { topElement } from '../dom/safe';
import { OVERLAY_TAG } from '../dom/tree';
import { refused } from '../errors';

const HTML = 'http://www.w3.org/1999/xhtml';
const SVG = 'http://www.w3.org/2000/svg';
/** From the bottom up. */
const LAYERS = ['paint', 'highlight', 'labels', 'caption', 'cursor'] as const;

export type Layer = (typeof LAYERS)[number];
export type Drawing = HTMLElement | SVGElement;
type Styles = Record<string, string>;

export const FONT = 'system-ui, sans-serif';
export const px = (length: number): string => `${length}px`;

let stage: { host: HTMLElement; sheet: HTMLElement; stop: AbortController } | undefined;
const drawings = new Map<Drawing, Layer>();

export function styled<T extends Drawing>(node: T, styles: Styles, priority = ''): T {
  for (const [name, value] of Object.entries(styles)) node.style.setProperty(name, value, priority);
  return node;
}

const create = (namespace: string, tag: string): Element => Document.prototype.createElementNS.call(document, namespace, tag);

export function block(styles: Styles, text = ''): HTMLElement {
  const node = styled(create(HTML, 'div') as HTMLElement, { position: 'absolute', 'box-sizing': 'border-box', ...styles });
  node.textContent = text;
  return node;
}

export function vector(tag: string, attributes: Record<string, string | number>): SVGElement {
  const node = create(SVG, tag) as SVGElement;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  return node;
}

/** A surface for vectors, whose units are the viewport's pixels. */
export function surface(styles: Styles, ...parts: SVGElement[]): SVGElement {
  const node = styled(vector('svg', { width: 1, height: 1 }), { position: 'absolute', left: '0', top: '0', overflow: 'visible', ...styles });
  node.append(...parts);
  return node;
}

/** Puts the overlay last in the top layer, above any modal dialog, and back in a page that threw it out. */
function raise(): void {
  const root = topElement();
  if (!stage || !root) return;
  const { host, sheet } = stage;
  if (host.parentNode !== root) root.append(host);
  styled(sheet, { zoom: String(1 / (parseFloat(getComputedStyle(root).zoom) || 1)) });
  if (!('showPopover' in sheet)) return;
  if (sheet.matches(':popover-open')) sheet.hidePopover();
  sheet.showPopover();
}

function build(root: Element): NonNullable<typeof stage> {
  const host = styled(create(HTML, OVERLAY_TAG) as HTMLElement, { all: 'initial', display: 'contents' }, 'important');
  host.setAttribute('aria-hidden', 'true');
  // The popover is within the shadow root, where the page's `::backdrop` and `[popover]` rules do not reach.
  const sheet = block({
    position: 'fixed',
    inset: '0',
    width: 'auto',
    height: 'auto',
    margin: '0',
    padding: '0',
    border: '0',
    background: 'none',
    overflow: 'hidden',
    direction: 'ltr',
    'z-index': '2147483647',
    'pointer-events': 'none',
  });
  sheet.setAttribute('popover', 'manual');
  host.attachShadow({ mode: 'closed' }).append(sheet);

  const stop = new AbortController();
  const { signal } = stop;
  for (const type of ['toggle', 'fullscreenchange']) window.addEventListener(type, raise, { capture: true, signal });
  // A page that comes back from the history must not show what has been cleared since.
  window.addEventListener('pagehide', () => clear(), { signal });
  const dialogs = new MutationObserver(raise);
  dialogs.observe(root, { subtree: true, attributeFilter: ['open'] });
  signal.addEventListener('abort', () => dialogs.disconnect());
  return { host, sheet, stop };
}

/** Shows a drawing, for `ms` or with 0 until it is cleared. */
export function show(layer: Layer, drawing: Drawing, ms = 0): void {
  const root = topElement();
  if (root?.namespaceURI !== HTML) throw refused('Nothing can be drawn over this document, as it is not HTML.');
  stage ??= build(root);
  stage.sheet.append(styled(drawing, { 'z-index': String(LAYERS.indexOf(layer)) }));
  drawings.set(drawing, layer);
  raise();
  if (ms > 0) setTimeout(() => remove(drawing), ms);
}

/** What a layer shows now. */
export function shown(layer: Layer): Drawing[] {
  if (stage && !stage.host.isConnected) raise();
  return [...drawings.keys()].filter((drawing) => drawings.get(drawing) === layer);
}

export function remove(drawing: Drawing): void {
  drawing.remove();
  drawings.delete(drawing);
  if (drawings.size > 0) return;
  stage?.stop.abort();
  stage?.host.remove();
  stage = undefined;
}

export function clear(layers: readonly Layer[] = LAYERS): void {
  for (const [drawing, layer] of drawings) if (layers.includes(layer)) remove(drawing);
}
