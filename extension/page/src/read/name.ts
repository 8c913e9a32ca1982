// Accessible names, after the W3C's Accessible Name and Description Computation and HTML-AAM.
import { labelsOf } from '../dom/labels';
import { perPass } from '../dom/pass';
import { attr, hasAttr, isElement, isField, isInput, isSelect, isText, rawTextOf, referenced, tagOf } from '../dom/safe';
import { isSecret, isTextField } from '../dom/state';
import { collapse } from '../dom/text';
import { OVERLAY_TAG, flatChildren, holdsOnlyText } from '../dom/tree';
import { MAX_DEPTH, isInline, lookOf, styleOf } from '../dom/visible';
import { CELL_ROLES, roleOf, words } from './role';

const FROM_CONTENT = new Set([
  ...CELL_ROLES,
  ...words('button checkbox heading link menuitem menuitemcheckbox menuitemradio option radio row switch tab tooltip treeitem term'),
]);
/** A submenu or subtree is no part of its item's name. */
const NOT_IN_CONTENT = words('menu menubar tree listbox dialog alertdialog');
const NOT_TEXT = new Set([...words('script style template noscript desc title iframe'), OVERLAY_TAG]);
const CAPTIONS = new Map([['fieldset', 'legend'], ['table', 'caption'], ['svg', 'title']]);
const BUTTON_DEFAULTS = new Map([['submit', 'Submit'], ['reset', 'Reset']]);
const MAX_GENERATED = 2;

interface Trail {
  root: Element;
  seen: Set<Element>;
  /** Inside an `aria-labelledby` target, where another is not followed. */
  referred: boolean;
  /** Inside a hidden element that was pointed at, where hidden text counts. */
  hidden: boolean;
  /** How many more elements have their `::before` and `::after` read. */
  generated: number;
  depth: number;
}

const present = (text: string | null | undefined): string | undefined => (text?.trim() ? text : undefined);

function generatedText(el: Element, pseudo: string): string {
  const style = getComputedStyle(el, pseudo);
  const { content } = style;
  if (content === 'none' || content === 'normal' || style.display === 'none') return '';
  let text = '';
  let spaced = !isInline(style.display);
  for (const [token, quoted, name] of content.matchAll(/url\("(?:[^"\\]|\\.)*"\)|"((?:[^"\\]|\\.)*)"|attr\(([\w-]+)\)|\//g)) {
    // What follows a slash is the alternative text.
    if (token === '/') [text, spaced] = ['', true];
    else if (name) text += attr(el, name) ?? '';
    else if (quoted) text += quoted.replace(/\\(?:[\da-f]{1,6} ?|(.))/gi, (_, plain?: string) => plain ?? ' ');
  }
  return spaced ? ` ${text} ` : text;
}

function pointedAt(targets: Element[], trail: Trail, referred: boolean): string | undefined {
  const texts = targets.map((target) => {
    const seen = referred ? new Set<Element>() : trail.seen;
    const text = textOf(target, { ...trail, seen, referred, hidden: !lookOf(target)?.shown || attr(target, 'aria-hidden') === 'true' });
    trail.seen.add(target);
    return text;
  });
  return present(texts.join(' '));
}

/** What a control within another's label contributes. */
function embeddedValue(el: Element, role: string): string | undefined {
  if (isSecret(el)) return '';
  if (role === 'slider' || role === 'spinbutton') {
    return attr(el, 'aria-valuetext') ?? attr(el, 'aria-valuenow') ?? (isInput(el) ? el.value : '');
  }
  if (isSelect(el)) return Array.from(el.selectedOptions, (option) => option.label).join(' ');
  return isTextField(el) ? present(el.value) : undefined;
}

function nativeName(el: Element, trail: Trail): string | undefined {
  const tag = tagOf(el);
  const labelled = el === trail.root || trail.referred ? pointedAt(labelsOf(el), trail, trail.referred) : undefined;
  if (labelled) return labelled;
  if (isInput(el)) {
    if (el.type === 'image') return present(el.alt) ?? present(attr(el, 'value')) ?? present(el.title) ?? 'Submit';
    return ['button', 'submit', 'reset'].includes(el.type) ? (present(el.value) ?? BUTTON_DEFAULTS.get(el.type)) : undefined;
  }
  if (tag === 'img' || tag === 'area') return present(attr(el, 'alt'));
  if (tag === 'option' || tag === 'optgroup') return present(attr(el, 'label'));
  const captionTag = CAPTIONS.get(tag) ?? (el instanceof SVGElement ? 'title' : undefined);
  const caption = captionTag && flatChildren(el).filter(isElement).find((child) => tagOf(child) === captionTag);
  if (!caption) return undefined;
  if (captionTag === 'title') return present(rawTextOf(caption));
  return el === trail.root ? present(contentOf(caption, trail)) : undefined;
}

function contentOf(el: Element, trail: Trail): string {
  if (isField(el)) return '';
  if (trail.depth > MAX_DEPTH) return rawTextOf(el);
  const generated = trail.generated > 0;
  trail.generated -= 1;
  trail.depth += 1;
  const shown = trail.hidden || el === trail.root || lookOf(el)?.shown || styleOf(el).visibility === 'visible';
  const folded = tagOf(el) === 'details' && attr(el, 'open') === null;
  let text = '';
  for (const child of flatChildren(el)) {
    if (isText(child)) text += shown && !folded ? child.data : '';
    else if (isElement(child) && (!folded || tagOf(child) === 'summary')) text += childText(child, trail);
  }
  trail.depth -= 1;
  return generated ? generatedText(el, '::before') + text + generatedText(el, '::after') : text;
}

function childText(el: Element, trail: Trail): string {
  const tag = tagOf(el);
  if (tag === 'br') return ' ';
  if (NOT_TEXT.has(tag) || el === trail.root) return '';
  const look = lookOf(el);
  const { display } = look ?? styleOf(el);
  if (!trail.hidden && (display === 'none' || attr(el, 'aria-hidden') === 'true')) return '';
  const role = attr(el, 'role') ?? '';
  if (NOT_IN_CONTENT.has(role) || (role === 'group' && roleOf(trail.root) === 'treeitem')) return '';
  const text = trail.hidden || look?.shown || styleOf(el).visibility === 'visible' ? textOf(el, trail) : contentOf(el, trail);
  return isInline(display) ? text : ` ${text} `;
}

function textOf(el: Element, trail: Trail): string {
  if (trail.seen.has(el)) return '';
  trail.seen.add(el);
  const isRoot = el === trail.root;
  const referredTo = trail.referred ? undefined : pointedAt(referenced(el, 'aria-labelledby'), trail, true);
  if (referredTo) return referredTo;
  const role = roleOf(el);
  const given =
    (isRoot ? undefined : embeddedValue(el, role)) ??
    present(attr(el, 'aria-label')) ??
    (role === 'none' ? undefined : nativeName(el, trail));
  if (given !== undefined) return ` ${given} `;
  const content = !isRoot || trail.referred || FROM_CONTENT.has(role) ? contentOf(el, trail) : '';
  if (content.trim()) return content;
  const fallback = present(attr(el, 'title')) ?? present(attr(el, 'placeholder')) ?? present(attr(el, 'aria-placeholder'));
  return fallback && (isRoot || trail.referred || role !== 'generic') ? ` ${fallback} ` : content;
}

export const nameOf = perPass((el: Element): string => {
  const read = (generated: number) =>
    collapse(textOf(el, { root: el, seen: new Set(), referred: false, hidden: false, generated, depth: 0 }));
  // Generated content is slow to read. On a link with text, or deep in a long name, it is an ornament.
  if (tagOf(el) !== 'a') return read(MAX_GENERATED);
  const isBareLink = holdsOnlyText(el) && hasAttr(el, 'href') && !hasAttr(el, 'role') && !hasAttr(el, 'aria-label') && !hasAttr(el, 'aria-labelledby');
  return (isBareLink ? collapse(rawTextOf(el)) : read(0)) || read(MAX_GENERATED);
});
