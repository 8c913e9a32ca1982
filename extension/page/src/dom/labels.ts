import { perPass } from './pass';
import { isElement, queryAll, rootOf, tagOf } from './safe';

const LABELABLE = new Set(['button', 'input', 'meter', 'output', 'progress', 'select', 'textarea']);

/** One scan of the labels: each read of `field.labels` scans the whole tree. */
const labelsByField = perPass((root: Node) => {
  const labels = new Map<Element, Element[]>();
  if (isElement(root)) return labels;
  for (const label of queryAll(root as Document | ShadowRoot, 'label')) {
    const field = (label as HTMLLabelElement).control;
    if (field) labels.set(field, [...(labels.get(field) ?? []), label]);
  }
  return labels;
});

export const labelsOf = (el: Element): Element[] => (LABELABLE.has(tagOf(el)) ? (labelsByField(rootOf(el)).get(el) ?? []) : []);
