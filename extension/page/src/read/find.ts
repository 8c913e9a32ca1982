import { labelsOf } from '../dom/labels';
import { attr, isField, isPageRoot, isSelect, tagOf, topElement } from '../dom/safe';
import { collapse } from '../dom/text';
import { deepQuery, flatClosest, flatContains, flatParent } from '../dom/tree';
import { isVisible, isWithheld } from '../dom/visible';
import { OpError } from '../errors';
import type { Line, Query } from '../protocol';
import { isControl, labelOf } from './control';
import { describe } from './describe';
import { TEST_IDS } from './hint';
import { optionsOf } from './line';
import { nameOf } from './name';
import { leadingText, textRuns } from './plain';
import { roleOf } from './role';

const MAX_LOCATED = 20;
/** A clickable element with more text than this is too much to stand for a phrase within it. */
const MAX_LIFTED_TEXT = 400;

export function select(selector: string): Element[] {
  const trimmed = selector.trim();
  try {
    return deepQuery(trimmed);
  } catch (error) {
    if (!(error instanceof DOMException) || error.name !== 'SyntaxError') throw error;
    throw OpError.refused(`${JSON.stringify(trimmed)} is not a valid CSS selector${selectorFault(trimmed)}`);
  }
}

function selectorFault(selector: string): string {
  if (selector === '') return ': it is empty';
  if (/^(?:\(?\.?\/|xpath=)/.test(selector)) return ': XPath is not supported';
  if (/:(?:contains|has-text|text)\(|^(?:text|role)=/.test(selector)) return ': CSS cannot match by text or role, so use find';
  if (/#\d/.test(selector)) return ': an id that starts with a digit is written [id="…"]';
  if (/>>/.test(selector)) return ': selectors reach into shadow roots without a combinator';
  return '';
}

export function locate(selector: string): { visible: Line[]; hidden: Line[]; count: number } {
  const found = select(selector);
  const visible: Element[] = [];
  const hidden: Element[] = [];
  for (const el of found) {
    const kind = isVisible(el) ? visible : hidden;
    if (kind.length < MAX_LOCATED) kind.push(el);
  }
  return { visible: visible.map(describe), hidden: hidden.map(describe), count: found.length };
}

const fold = (text: string, exact: boolean): string => (exact ? text : text.toLowerCase()).normalize();

function matcher(wanted: string, exact: boolean): (text: string | null) => boolean {
  const needle = fold(collapse(wanted), exact);
  return (text) => {
    if (!text) return false;
    const folded = fold(collapse(text), exact);
    return exact ? folded === needle : folded.includes(needle);
  };
}

/** The innermost element around each place where the text is drawn, even across inline tags. */
function holdersOf(wanted: string, exact: boolean): Element[] {
  const root = topElement();
  const needle = fold(collapse(wanted), exact);
  const runs: { end: number; owner: Element; text: string }[] = [];
  let page = '';
  for (const { text, owner } of root ? textRuns(root) : []) {
    const spaced = fold(text.replace(/[\u00ad\u200b]/g, '').replace(/\s+/g, ' '), exact);
    const piece = runs.at(-1)?.text.endsWith(' ') ? spaced.trimStart() : spaced;
    if (!piece) continue;
    page += piece;
    runs.push({ end: page.length, owner, text: piece });
  }
  const holders = new Set<Element>();
  let first = 0;
  for (let at = page.indexOf(needle); at >= 0; at = page.indexOf(needle, at + needle.length)) {
    while ((runs[first]?.end ?? Infinity) <= at) first += 1;
    let last = first;
    while ((runs[last]?.end ?? Infinity) < at + needle.length) last += 1;
    const end = runs[last]?.owner ?? null;
    const holder = flatClosest(runs[first]?.owner ?? null, (el) => flatContains(el, end));
    if (holder && (!exact || runs[first]?.text.trim() === needle || leadingText(holder, needle.length + 200).normalize() === needle)) holders.add(holder);
  }
  return [...holders];
}

function lifted(holder: Element): Element {
  const around = flatClosest(holder, (el) => tagOf(el) === 'label' || isControl(el));
  if (around instanceof HTMLLabelElement && around.control) return around.control;
  return around && (around === holder || leadingText(around, MAX_LIFTED_TEXT).length <= MAX_LIFTED_TEXT) ? around : holder;
}

/** Of the candidates, the innermost around each holder of the text, or the control that the text stands for. */
function withText(candidates: Element[] | undefined, text: string, exact: boolean): Element[] {
  const allowed = candidates && new Set(candidates);
  const found = holdersOf(text, exact).flatMap((holder) => {
    const control = lifted(holder);
    return !allowed || allowed.has(control) ? control : (flatClosest(holder, (el) => allowed.has(el)) ?? []);
  });
  return [...new Set(found)];
}

function withName(candidates: Element[], { name = '', role, exact }: Query): Element[] {
  const named = candidates.map((el) => ({ el, name: isControl(el) ? labelOf(el) : nameOf(el) }));
  const passes = matcher(name, exact);
  const found = named.filter((one) => passes(one.name) && isVisible(one.el));
  const whole = role ? found.filter((one) => fold(one.name, false) === fold(collapse(name), false)) : [];
  const chosen = new Set((whole.length ? whole : found).map((one) => one.el));
  if (role) return [...chosen];
  // A row and its cell take their names from the button within.
  for (const el of chosen) {
    for (let above = flatParent(el); above; above = flatParent(above)) if (!isControl(above)) chosen.delete(above);
  }
  return [...chosen];
}

function labelsFor(el: Element): (string | null)[] {
  const labelled = labelsOf(el).length > 0 || attr(el, 'aria-labelledby') !== null;
  return [attr(el, 'aria-label'), labelled ? nameOf(el) : null, ...labelsOf(el).map((label) => leadingText(label, 300))];
}

const ROLE_SYNONYMS = new Map([['image', 'img'], ['input', 'textbox'], ['select', 'combobox'], ['frame', 'iframe']]);

export function find(query: Query): { lines: Line[]; total: number } {
  const { exact } = query;
  const given = (value: string | undefined) => (value && collapse(value) ? value : undefined);
  const [role, name, text, selector] = [query.role, query.name, query.text, query.selector].map(given);
  let found = selector ? select(selector) : undefined;
  const narrow = (test: (el: Element) => boolean) => (found = (found ?? deepQuery('*')).filter(test));
  const narrowBy = (wanted: string | undefined, read: (el: Element) => (string | null)[]) => {
    const passes = given(wanted) ? matcher(wanted ?? '', exact) : undefined;
    if (passes) narrow((el) => read(el).some(passes));
  };

  if (role) {
    const wanted = role.trim().toLowerCase();
    const canonical = ROLE_SYNONYMS.get(wanted) ?? wanted;
    narrow((el) => roleOf(el) === canonical && (canonical !== 'generic' || isControl(el)));
  }
  narrowBy(query.label, labelsFor);
  narrowBy(query.placeholder, (el) => ['placeholder', 'aria-placeholder', 'data-placeholder'].map((key) => attr(el, key)));
  narrowBy(query.title, (el) => [attr(el, 'title')]);
  narrowBy(query.testid, (el) => TEST_IDS.map((key) => attr(el, key)));
  if (name) found = withName(found ?? deepQuery('*').filter((el) => !isPageRoot(el) && (isField(el) || roleOf(el) !== 'generic' || attr(el, 'aria-label') || isControl(el))), { ...query, role });
  const wantedOption = matcher(text ?? '', exact);
  const offers = (el: Element): el is HTMLSelectElement => text !== undefined && isSelect(el) && optionsOf(el, wantedOption).length > 0;
  if (text) found = [...new Set([...withText(found, text, exact), ...(found ?? deepQuery('select')).filter(offers)])];
  if (!found) throw OpError.refused('find needs a role, name, text, label, placeholder, title, testid or selector');

  const shown = found.filter((el) => isVisible(el) && (selector || !flatClosest(flatParent(el), isWithheld)));
  // One who asks by selector or test id may be after a hidden element, such as a file input.
  const hidden = selector || given(query.testid) ? found.filter((el) => !isVisible(el)) : [];
  const lines = [...shown, ...hidden].slice(0, query.max).map((el, at) => {
    const line = offers(el) ? { ...describe(el), options: optionsOf(el, wantedOption) } : describe(el);
    return at < shown.length ? line : { ...line, states: [...(line.states ?? []), 'hidden'] };
  });
  return { lines, total: shown.length + hidden.length };
}
