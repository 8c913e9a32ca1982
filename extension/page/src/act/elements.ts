// Small questions about elements that the actions share.

import { flatParent } from '../dom/tree';

export type TextField = HTMLInputElement | HTMLTextAreaElement;

const TEXT_TYPES = new Set(['text', 'search', 'email', 'url', 'tel', 'password', 'number']);
const ROLES = 'button link checkbox radio switch tab menuitem menuitemcheckbox menuitemradio option treeitem textbox combobox slider';
const INTERACTIVE = `a[href],button,input,select,textarea,summary,iframe,[onclick],${ROLES.split(' ').map((role) => `[role=${role}]`).join()}`;

/** The element and its ancestors in the flat tree, innermost first. */
export function lineage(element: Element | null): Element[] {
  const chain = [];
  for (let node = element; node; node = flatParent(node)) chain.push(node);
  return chain;
}

export function closest(element: Element | null, selector: string): Element | undefined {
  return lineage(element).find((node) => node.matches(selector));
}

export function isInteractive(element: Element): boolean {
  return element.matches(INTERACTIVE);
}

export function isFrame(element: unknown): element is HTMLElement {
  return element instanceof HTMLElement && element.matches('iframe, frame');
}

export function isTextField(element: unknown): element is TextField {
  return element instanceof HTMLTextAreaElement || (element instanceof HTMLInputElement && TEXT_TYPES.has(element.type));
}

export interface EditContext extends EventTarget {
  readonly text: string;
  readonly selectionStart: number;
  readonly selectionEnd: number;
  updateText(start: number, end: number, text: string): void;
  updateSelection(start: number, end: number): void;
}

export function editContextOf(element: Element): EditContext | undefined {
  return (element as { editContext?: EditContext | null }).editContext ?? undefined;
}

export function isEditor(element: Element): boolean {
  return element instanceof HTMLElement && !element.matches('input, textarea, select') && (element.isContentEditable || editContextOf(element) !== undefined);
}

export function takesText(element: Element): boolean {
  return isTextField(element) || isEditor(element);
}

export function labelsOf(element: Element): HTMLLabelElement[] {
  return Array.from((element as Partial<HTMLInputElement>).labels ?? []);
}

/** The control that a label, or plain content of one, stands for; else the element itself. */
export function controlOf(element: Element): Element {
  const owner = lineage(element).find((node) => node instanceof HTMLLabelElement || isInteractive(node) || isEditor(node));
  return (owner instanceof HTMLLabelElement && owner.control) || element;
}

/** The one descendant of a wrapper that matches, in its shadow root if it has one. */
export function onlyWithin(scopes: (ParentNode | null | undefined)[], selector: string, keep: (element: Element) => boolean = () => true): Element | undefined {
  const found = scopes.flatMap((scope) => Array.from(scope?.querySelectorAll(selector) ?? [])).filter(keep);
  return found.length === 1 ? found[0] : undefined;
}

export function viewportSize(): { width: number; height: number } {
  // A phone zooms out to fit a wide page, past the size that the page was laid out for.
  if (visualViewport && visualViewport.scale < 1) return { width: innerWidth, height: innerHeight };
  const { clientWidth = 0, clientHeight = 0 } = document.scrollingElement ?? {};
  return { width: clientWidth || innerWidth, height: clientHeight || innerHeight };
}
