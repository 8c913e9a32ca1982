import { attr, isField, isInput, outerHtmlOf, queryAllIn, queryIn, tagOf } from '../dom/safe';
import { isSecret } from '../dom/state';
import { collapse, wellFormed } from '../dom/text';
import { OVERLAY_TAG, deepQuery, flatContains } from '../dom/tree';
import { isVisible } from '../dom/visible';
import { labelOf } from './control';
import { rowsOf } from './grid';
import { hrefOf } from './line';
import { roleOf } from './role';
import { isDataTable } from './table';
import { walk } from './walk';

const within = (root: Element, selector: string): Element[] => deepQuery(selector).filter((el) => flatContains(root, el));

/** Outer HTML without passwords or our overlay. */
export function html(root: Element): string {
  const PRIVATE = `input,textarea,${OVERLAY_TAG}`;
  const originals = [root, ...queryAllIn(root, PRIVATE)];
  if (!originals.some(isSecret) && !queryIn(root, OVERLAY_TAG)) return wellFormed(outerHtmlOf(root));
  // A copy in a document without a window loads nothing and runs nothing.
  const copy = document.implementation.createHTMLDocument('').importNode(root, true);
  for (const [at, el] of [copy, ...queryAllIn(copy, PRIVATE)].entries()) {
    const original = originals[at];
    if (tagOf(el) === OVERLAY_TAG) el.remove();
    else if (original && isSecret(original)) {
      for (const name of el.getAttributeNames()) if (holdsSecret(original, name)) el.removeAttribute(name);
      el.replaceChildren();
    }
  }
  return wellFormed(outerHtmlOf(copy));
}

/** Pages copy a field's value into attributes such as `data-initial-value`. */
export function holdsSecret(el: Element, attribute: string): boolean {
  if (!isField(el) || !isSecret(el)) return false;
  if (/value/i.test(attribute)) return true;
  return el.value !== '' && !/^(?:type|id|name|class|autocomplete)$/i.test(attribute) && attr(el, attribute) === el.value;
}

export function links(root: Element): { text: string; href: string }[] {
  return within(root, 'a[href]').filter(isVisible).map((el) => ({ text: labelOf(el), href: hrefOf(el) ?? '' }));
}

export function forms(root: Element): Record<string, unknown>[] {
  return within(root, 'input,select,textarea').filter(isField).filter((el) => isVisible(el) || el.type === 'file').map((el) => ({
    tag: tagOf(el),
    type: el.type,
    name: wellFormed(el.name),
    id: wellFormed(el.id),
    value: isSecret(el) ? '' : wellFormed(el.value),
    placeholder: collapse(attr(el, 'placeholder') ?? ''),
    label: labelOf(el),
    ...(isInput(el) && (el.type === 'checkbox' || el.type === 'radio') ? { checked: el.checked } : {}),
  }));
}

export function tables(root: Element): string[][][] {
  // A plain grid of cells counts here even if it could be layout, since it was asked for.
  const holdsRows = (el: Element) => isDataTable(el) || (roleOf(el) === 'table' && (el === root || !queryIn(el, 'table')));
  return within(root, 'table,[role=table],[role=grid],[role=treegrid]').filter(holdsRows).map(rowsOf).filter((rows) => rows.length > 0);
}

export function accessibility(root: Element): { role: string; name: string; value?: string }[] {
  const ROLES: Record<string, string> = { item: 'listitem' };
  return walk(root).entries.map(({ line }) => ({
    role: line.role ?? ROLES[line.kind] ?? line.kind,
    name: line.cells?.join(' | ') ?? line.text,
    ...(line.value ? { value: line.value } : {}),
  }));
}
