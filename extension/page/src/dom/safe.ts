// A form's fields shadow its properties (`<input name="children">`), so elements of unknown type
// are read through the prototypes.

function getter<Owner, Name extends keyof Owner & string>(prototype: Owner, name: Name): (owner: Owner) => Owner[Name] {
  const get = Object.getOwnPropertyDescriptor(prototype, name)?.get;
  return get ? (owner) => get.call(owner) : (owner) => owner[name];
}

const element = Element.prototype;
const nodeType = getter(Node.prototype, 'nodeType');
const textContent = getter(Node.prototype, 'textContent');

export const tagOf = getter(element, 'localName');
export const parentOf = getter(Node.prototype, 'parentNode');
export const firstChildOf = getter(Node.prototype, 'firstChild');
export const nextOf = getter(Node.prototype, 'nextSibling');
export const isConnected = getter(Node.prototype, 'isConnected');
export const firstElementOf = getter(element, 'firstElementChild');
export const nextElementOf = getter(element, 'nextElementSibling');
export const previousElementOf = getter(element, 'previousElementSibling');
export const openRootOf = getter(element, 'shadowRoot');
export const outerHtmlOf = getter(element, 'outerHTML');

export const isElement = (node: Node): node is Element => nodeType(node) === 1;
export const isText = (node: Node): node is Text => nodeType(node) === 3 || nodeType(node) === 4;
export const isShadowRoot = (node: Node): node is ShadowRoot => nodeType(node) === 11 && 'host' in node;
export const isInput = (el: Element): el is HTMLInputElement => tagOf(el) === 'input' && 'labels' in el;
export const isSelect = (el: Element): el is HTMLSelectElement => tagOf(el) === 'select' && 'options' in el;
export const isTextArea = (el: Element): el is HTMLTextAreaElement => tagOf(el) === 'textarea' && 'labels' in el;
export const isField = (el: Element): el is HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement =>
  isInput(el) || isSelect(el) || isTextArea(el);

export const rawTextOf = (node: Node): string => textContent(node) ?? '';
export const attr = (el: Element, name: string): string | null => element.getAttribute.call(el, name);
export const hasAttr = (el: Element, name: string): boolean => element.hasAttribute.call(el, name);
export const hasAttrs = (el: Element): boolean => element.hasAttributes.call(el);
export const matches = (el: Element, selector: string): boolean => element.matches.call(el, selector);
export const rectOf = (el: Element): DOMRect => element.getBoundingClientRect.call(el);
export const rootOf = (node: Node): Node => Node.prototype.getRootNode.call(node);
export const queryIn = (el: Element, selector: string): Element | null => element.querySelector.call(el, selector);
export const queryAllIn = (el: Element, selector: string): Element[] => [...element.querySelectorAll.call(el, selector)];

export function queryAll(root: Document | ShadowRoot, selector: string): Element[] {
  const owner: ParentNode = isShadowRoot(root) ? DocumentFragment.prototype : Document.prototype;
  return [...owner.querySelectorAll.call(root, selector)];
}

/** The elements that an attribute such as `aria-labelledby` names. */
export function referenced(el: Element, name: string): Element[] {
  const ids = attr(el, name)?.trim();
  if (!ids) return [];
  const root = rootOf(el);
  const byId = (id: string) => (isShadowRoot(root) ? root.getElementById(id) : Document.prototype.getElementById.call(document, id));
  return ids.split(/\s+/).flatMap((id) => byId(id) ?? []);
}

const documentBody = getter(Document.prototype, 'body');
const documentElement = getter(Document.prototype, 'documentElement');
const documentTitle = getter(Document.prototype, 'title');

/** Absent in an emptied document. */
export const topElement = (): Element | null => documentElement(document);
export const pageBody = (): Element | null => documentBody(document) ?? topElement();
export const pageTitle = (): string => documentTitle(document);
export const isPageRoot = (el: Element): boolean => el === topElement() || el === documentBody(document);
