// What the CDP driver asks of the page's own world. Its requests come from that same world, so they carry live objects.

import { jsonSafe } from './json';

type ListenersOf = (target: EventTarget) => Record<string, unknown>;

const PRESSES = ['click', 'dblclick', 'mousedown', 'mouseup', 'pointerdown', 'pointerup'];
/** Leaves out what is a control anyway, and the tokens of highlighted code, of which there can be thousands. */
const CANDIDATES = ':not(a[href], button, input, select, textarea, option, summary, pre *, code *, a[href] *, button *, br, wbr, head, head *)';

function markListeners(root: Document | ShadowRoot, listenersOf: ListenersOf): void {
  for (const element of root.querySelectorAll(CANDIDATES)) {
    const listeners = listenersOf(element);
    if (PRESSES.some((type) => type in listeners)) element.dispatchEvent(new Event('browser-mcp-listener', { composed: true }));
    if (element.shadowRoot) markListeners(element.shadowRoot, listenersOf);
  }
}

export const debuggerRequests = {
  /** Its detail is the console's `getEventListeners`, which exists only while the debugger evaluates. */
  'browser-mcp-mark-listeners'(event: Event): void {
    markListeners(document, (event as CustomEvent<ListenersOf>).detail);
  },
  'browser-mcp-plain'(event: Event): void {
    const { detail } = event as CustomEvent<{ value: unknown }>;
    detail.value = jsonSafe(detail.value);
  },
};
