// One styled walk over the flat tree, which turns the page into lines.
import { attr, hasAttr, hasAttrs, isElement, isField, isPageRoot, isText, matches, rawTextOf, rectOf, tagOf } from '../dom/safe';
import { isEditor } from '../dom/state';
import { clip, collapse, preformatted } from '../dom/text';
import { flatContains, holdsOnlyText } from '../dom/tree';
import { type Look, MAX_DEPTH, drawnChildren, hasArea, isInline, isVisible, isWithheld, lookOf, lookWithin, showsText, standInFor } from '../dom/visible';
import type { Line } from '../protocol';
import { codeText, isCode, plainCode } from './code';
import { VALUE_ROLES, actsAsControl, hasHandCursor, holdsControls, isWidget } from './control';
import { frameName } from './describe';
import { type Entry, Flow, atDepth, isProse, proseOf } from './flow';
import { iconHint } from './hint';
import { controlLine, statesOf } from './line';
import type { Memo } from './memo';
import { nameOf } from './name';
import { keepsSpaces, leadingText } from './plain';
import { CELL_ROLES, DIALOG_ROLES, headingLevel, roleOf, words } from './role';
import { isDataRow, spanOf } from './table';

const GROUPS = words('alert alertdialog banner complementary contentinfo dialog listbox main menu menubar navigation radiogroup search tablist tree');
const GROUPS_IF_NAMED = words('form grid group region table tabpanel toolbar treegrid');
/** With no attributes, these are text and nothing more. */
const PROSE_TAGS = words('code em strong p wbr');
/** A control with more text than this is a card: it gets a short name, and its content follows. */
const MAX_NAME = 100;

/** What an element's ancestors mean for it. */
interface Context {
  depth: number;
  /** A hand cursor has started further out, or a control has. */
  hand: boolean;
  /** The text here has been said already, so only controls count. */
  muted: boolean;
  /** Pictures are read as their bare names. */
  inCell: boolean;
  inItem: boolean;
  /** The next number of the ordered list that this is directly in. */
  counter?: { next: number; step: number };
  /** Takes the cells of the row that this is in, and the elements that they were read from. */
  row?: { cells: string[]; from: Element[] };
  /** Something further out has changed, so earlier walks say nothing about this. */
  fresh: boolean;
}

function scrolls(el: Element, { style, clips }: Look): boolean {
  if (!clips || isPageRoot(el)) return false;
  const down = /auto|scroll/.test(style.overflowY) && el.scrollHeight > el.clientHeight + 8;
  return down || (/auto|scroll/.test(style.overflowX) && el.scrollWidth > el.clientWidth + 40);
}

export const isScrolledMainPane = (el: Element): boolean => el.scrollTop > 0 && el.clientWidth > innerWidth / 2;

/** A heading's link to itself. */
function isPermalink({ el }: Entry, heading: Element): boolean {
  const href = el ? attr(el, 'href') : null;
  if (!el || !href?.startsWith('#') || href === '#' || hasAttr(el, 'role') || hasAttr(el, 'aria-expanded')) return false;
  return [heading, el, heading.parentElement].some((named) => named && attr(named, 'id') === href.slice(1));
}

export interface WalkOptions {
  /** Blocks that have not changed since its last walk are not read again, unless `fresh` is set. */
  memo?: Memo;
  fresh?: boolean;
  inCell?: boolean;
  /** Stop once the lines hold this many characters of text. */
  enough?: number;
}

export interface Walked {
  entries: Entry[];
  visited: number;
  cut: boolean;
}

class Walk {
  readonly flow = new Flow();
  /** Elements met, as a measure of the page's size. */
  visited = 0;
  /** Counts what can change without a mutation. Blocks that hold any are never remembered. */
  private volatile = 0;
  private readonly memo: Memo | undefined;
  private enough: number;
  /** It stopped before the end, having read enough. */
  cut = false;

  constructor({ memo, enough }: WalkOptions) {
    this.memo = memo;
    this.enough = enough ?? Infinity;
  }

  private children(el: Element, look: Look, context: Context): void {
    if (look.depth > MAX_DEPTH) return this.text(rawTextOf(el), el, look, context);
    for (const child of drawnChildren(el, look)) {
      this.cut ||= this.flow.size > this.enough;
      if (this.cut) return;
      if (isText(child)) this.text(child.data, el, look, context);
      else if (isElement(child)) this.child(child, look, context);
    }
  }

  private text(data: string, parent: Element, look: Look, { muted, depth }: Context): void {
    if (muted) return;
    if (!/\S/.test(data)) return data ? this.flow.space() : undefined;
    if (!showsText(look)) return;
    if (!data.includes('\n') || !keepsSpaces(look)) return this.flow.write(data, parent, depth);
    for (const [at, part] of data.split('\n').entries()) {
      if (at > 0) this.flow.endLine();
      this.flow.write(part, parent, depth);
    }
  }

  private child(el: Element, parent: Look, outer: Context): void {
    const { flow, memo } = this;
    const context = memo?.takeChanged(el) && !outer.fresh ? { ...outer, fresh: true } : outer;
    const mayRemember = memo !== undefined && !context.row && !context.counter && flow.marker === undefined;
    const remembered = mayRemember && !context.fresh ? memo.blockAt(el) : undefined;
    if (remembered) {
      flow.endLine();
      return flow.addAll(remembered);
    }
    this.visited += 1;
    if (isField(el) || hasAttr(el, 'popover')) this.volatile += 1;
    const look = isWithheld(el) ? null : lookWithin(el, parent);
    if (!look) return memo?.forget(el);
    if (isInline(look.display) || look.display.startsWith('inline')) {
      const spaced = !isInline(look.display);
      if (spaced) flow.edge();
      this.element(el, look, context);
      if (spaced) flow.edge();
      return memo?.forget(el);
    }
    flow.endLine();
    const start = flow.entries.length;
    const { volatile } = this;
    this.element(el, look, context);
    flow.endLine();
    if (mayRemember && volatile === this.volatile) memo.remember(el, flow.entries.slice(start));
    else memo?.forget(el);
  }

  element(el: Element, look: Look, outer: Context): void {
    const tag = tagOf(el);
    if (tag === 'br') return this.flow.endLine();
    const role = roleOf(el);
    const hand = !outer.hand && (hasAttrs(el) || !PROSE_TAGS.has(tag)) && hasHandCursor(look.style);
    const context = hand ? { ...outer, hand } : outer;
    const acts = look.shown && (isWidget(el, role) || actsAsControl(el, role, hand));
    if (context.row && CELL_ROLES.has(role)) return this.cell(el, look, context, acts ? role : undefined);
    if (role === 'row' && isDataRow(el)) return this.row(el, look, context, acts);
    if (tag === 'iframe' || tag === 'frame') return this.frame(el, look, context);
    if (acts) return this.control(el, role, look, context);
    if (tag === 'label') return this.label(el as HTMLLabelElement, look, context);
    if (role === 'heading') return this.heading(el, look, context);
    if (role === 'listitem') return this.item(el, look, context);
    if (role === 'img' || role === 'canvas') return this.picture(el, role, look, context);
    if (role === 'progressbar' || role === 'meter') return this.gauge(el, role, look, context);
    if (isCode(el, tag, look)) return this.code(el, look, context);
    if (tag === 'del' || tag === 's') return this.marked('~~', '~~', el, look, context);
    if (tag === 'sup') return this.marked('^', '', el, look, context);
    const scrollable = scrolls(el, look);
    if (scrollable && isScrolledMainPane(el)) this.enough = Infinity;
    const named = GROUPS_IF_NAMED.has(role) && nameOf(el) !== '';
    if (scrollable || named || GROUPS.has(role)) return this.group(el, role, look, context, scrollable);
    this.children(el, look, role === 'list' ? this.listContext(el, context) : context);
  }

  /** Struck and raised text would mislead if it ran together with the rest: an old price, or an exponent. */
  private marked(open: string, close: string, el: Element, look: Look, context: Context): void {
    const marks = !context.muted && look.shown && /\S/.test(rawTextOf(el)) && !matches(el, ':has(a,button)');
    if (marks) this.flow.write(open, el, context.depth);
    this.children(el, look, context);
    if (marks) this.flow.write(close, el, context.depth);
  }

  private listContext(list: Element, context: Context): Context {
    const ordered = list instanceof HTMLOListElement && getComputedStyle(list).listStyleType !== 'none' ? list : undefined;
    const next = ordered?.reversed && !hasAttr(ordered, 'start') ? ordered.childElementCount : (ordered?.start ?? 1);
    const counter = ordered && { next, step: ordered.reversed ? -1 : 1 };
    return { ...context, depth: context.depth + Number(context.inItem), inItem: false, counter };
  }

  private item(el: Element, look: Look, context: Context): void {
    const { counter } = context;
    let marker = '';
    if (counter) {
      const number = Number.parseInt(attr(el, 'value') ?? '', 10) || counter.next;
      counter.next = number + counter.step;
      marker = `${number}. `;
    }
    this.flow.endLine();
    this.flow.marker = marker;
    const inner = { ...context, inItem: true, counter: undefined };
    this.children(el, look, inner);
    this.flow.endLine();
    this.flow.marker = undefined;
  }

  private inner(el: Element, look: Look, context: Context): Entry[] {
    return this.flow.capture(() => this.children(el, look, context));
  }

  private group(el: Element, role: string, look: Look, context: Context, scrollable: boolean): void {
    const inside = { ...context, depth: context.depth + 1, inItem: false };
    const inner = this.inner(el, look, role === 'list' ? this.listContext(el, inside) : inside);
    const [first] = inner;
    if (!first) return;
    const line: Line = { kind: 'group', role: role === 'generic' || role === 'none' ? 'pane' : role, text: clip(nameOf(el), MAX_NAME), depth: context.depth };
    if (scrollable) line.states = ['scrollable'];
    else if (matches(el, 'dialog:modal,[aria-modal=true]')) line.states = ['modal'];
    this.flow.add({ line, el: scrollable || DIALOG_ROLES.has(role) ? el : undefined, from: [el] });
    this.flow.addAll(first.line.kind === 'text' && first.line.text === line.text ? inner.slice(1) : inner);
  }

  private control(el: Element, role: string, look: Look, context: Context): void {
    if (!hasArea(el) && !standInFor(el)) return this.children(el, look, context);
    const { depth } = context;
    const line = { ...controlLine(el, role === 'none' ? 'generic' : role), depth };
    const entry = { line, el, from: [el] };
    const renamed = hasAttr(el, 'aria-label') || hasAttr(el, 'aria-labelledby');
    const saysAll = !renamed && line.text.length <= MAX_NAME && holdsOnlyText(el);
    if (saysAll || isField(el) || isEditor(el)) return this.flow.add(entry);
    const inside = { ...context, depth: depth + 1, hand: true, muted: VALUE_ROLES.has(role), inCell: true, inItem: false, counter: undefined, row: undefined };
    let inner = this.inner(el, look, inside);
    entry.from.push(...inner.filter(isProse).slice(0, 8).flatMap((one) => one.from.slice(0, 8)));
    const [first] = inner;
    const controls = inner.filter((one) => !isProse(one));
    // A wrapper that only lends its cursor to the controls within, which may be hidden for now.
    if (!first && role === 'generic' && !line.states && !hasAttr(el, 'onclick') && holdsControls(el)) return;
    const echoes = !line.states || (first?.line.text === line.text && line.states.every((state) => state === 'focused' || first.line.states?.includes(state)));
    if (first?.el && inner.length === 1 && role === 'generic' && echoes) return this.flow.add(atDepth(first, depth));
    const squeezed = (text: string) => text.replaceAll(' ', '');
    const name = squeezed(line.text);
    const isCard = line.text.length > MAX_NAME || (controls.length > 0 && !isWidget(el, role));
    if (isCard && first && !renamed) {
      const opening = inner.find((one) => isProse(one) && one.line.text !== '');
      line.text = clip(opening?.line.text ?? line.text, MAX_NAME);
      if (opening?.line.text === line.text) inner = inner.filter((one) => one !== opening);
    } else {
      // Text that the name leaves out is kept, such as the count on a cart. A symbol is only what the name describes.
      const saysMore = ({ line: { text, cells } }: Entry) => cells || (/\d|\p{L}{2}/u.test(text) && !name.toLowerCase().includes(squeezed(text).toLowerCase()));
      inner = inner.filter((one) => !isProse(one) || (saysMore(one) && (renamed || controls.length > 0)));
    }
    this.flow.add(entry);
    this.flow.addAll(inner);
  }

  private label(label: HTMLLabelElement, look: Look, context: Context): void {
    const field = label.control;
    if (!field || !isField(field) || !isVisible(field)) return this.children(label, look, context);
    this.volatile += 1;
    if (standInFor(field) === label && (!lookOf(field)?.shown || isWithheld(field))) {
      this.flow.add({ line: { ...controlLine(field, roleOf(field)), depth: context.depth }, el: field, from: [label] });
    }
    // A widget that is drawn in place of the field seldom takes its name.
    if (isWithheld(field) && standInFor(field) !== label) return this.children(label, look, context);
    const namesField = !hasAttr(field, 'aria-label') && !hasAttr(field, 'aria-labelledby') && nameOf(field).length < 3 * MAX_NAME;
    const repeatsName = () => !flatContains(label, field) && nameOf(field).includes(leadingText(label, 3 * MAX_NAME));
    this.children(label, look, namesField || repeatsName() ? { ...context, muted: true } : context);
  }

  private heading(el: Element, look: Look, context: Context): void {
    const { depth } = context;
    const inner = this.inner(el, look, { ...context, inCell: true });
    const level = headingLevel(el);
    const controls = inner.filter((one) => one.el && !isPermalink(one, el));
    const [only] = controls;
    if (only && inner.length === 1) return this.flow.add({ ...only, line: { ...only.line, level } });
    const hasLinks = inner.some((one) => one.el);
    const text = (hasLinks && !context.muted ? leadingText(el, Infinity).replace(/^[§¶#] ?| ?[§¶]$| #$/g, '') : '') || proseOf(inner.filter(isProse));
    if (text) this.flow.add({ line: { kind: 'heading', level, text, depth }, from: [el, ...inner.flatMap((one) => one.from)] });
    this.flow.addAll(controls);
  }

  private code(el: Element, look: Look, context: Context): void {
    const plain = plainCode(el, look);
    const controls = plain === undefined ? this.inner(el, look, { ...context, muted: true }).filter((one) => one.el) : [];
    const text = context.muted ? '' : preformatted(plain ?? codeText(el));
    if (text) this.flow.add({ line: { kind: 'code', text, depth: context.depth }, from: [el] });
    this.flow.addAll(controls);
  }

  private row(el: Element, look: Look, context: Context, acts: boolean): void {
    const cells: string[] = [];
    const from = [el];
    const inner = this.inner(el, look, { ...context, depth: context.depth + 1, row: { cells, from }, counter: undefined });
    if (!inner.length && !cells.some(Boolean)) return;
    while (cells.length > 1 && cells.at(-1) === '') cells.pop();
    const line: Line = { kind: 'row', text: '', cells, depth: context.depth };
    const selectable = acts || hasAttr(el, 'aria-selected') || hasAttr(el, 'aria-expanded');
    if (selectable) Object.assign(line, { role: 'row', states: statesOf(el, 'row') });
    this.flow.add({ line, el: selectable ? el : undefined, from });
    this.flow.addAll(inner);
  }

  /** Adds the cell's text to its row, and leaves its controls to follow the row. */
  private cell(el: Element, look: Look, { row, ...outer }: Context, controlRole: string | undefined): void {
    const context = { ...outer, inCell: true, inItem: false };
    const inner = this.flow.capture(() => (controlRole ? this.control(el, controlRole, look, context) : this.children(el, look, context)));
    const controls = inner.filter((one) => one.el);
    const hasProse = inner.some(isProse);
    // A link within a sentence stays in it, or the sentence would make no sense.
    let text = proseOf(inner.filter((one) => isProse(one) || (hasProse && one.line.role === 'link')));
    // Without the names of its sortable columns, the rows below could not be read.
    if (!text && roleOf(el) === 'columnheader') text = controls.findLast(({ line }) => line.role !== 'checkbox')?.line.text ?? '';
    if (!inner.length && !context.muted && look.shown) text = collapse(attr(el, 'aria-label') ?? '') || iconHint(el);
    for (const source of inner.filter(isProse).flatMap((one) => one.from)) row?.from.push(source);
    row?.cells.push(text, ...Array.from({ length: spanOf(el, 'col') - 1 }, () => ''));
    this.flow.addAll(controls);
  }

  private picture(el: Element, role: string, look: Look, context: Context): void {
    const name = look.shown && !context.muted ? clip(nameOf(el), 3 * MAX_NAME) : '';
    const { depth } = context;
    if (role === 'canvas') {
      const { width, height } = rectOf(el);
      if (look.shown && width > 40 && height > 40) this.flow.add({ line: { kind: 'control', role, text: name, depth }, el, from: [el] });
      return;
    }
    if (name) this.flow.write(context.inCell || !/\p{L}/u.test(name) ? ` ${name} ` : ` [image: ${name}] `, el, depth);
    if (tagOf(el) === 'svg') this.children(el, look, context);
  }

  private gauge(el: Element, role: string, look: Look, context: Context): void {
    if (!look.shown || context.muted) return;
    const { text, value } = controlLine(el, role);
    const max = attr(el, 'aria-valuemax') ?? attr(el, 'max');
    const amount = value && max && !hasAttr(el, 'aria-valuetext') ? `${value} of ${max}` : value;
    this.flow.write(` [${[role, nameOf(el) && text, amount].filter(Boolean).join(' ')}] `, el, context.depth);
  }

  private frame(el: Element, look: Look, { depth }: Context): void {
    const { width, height } = rectOf(el);
    if (look.shown && width > 1 && height > 1) this.flow.add({ line: { kind: 'frame', role: 'iframe', text: frameName(el), depth }, el, from: [el] });
  }
}

/** Must run in a pass. */
export function walk(root: Element, options: WalkOptions = {}): Walked {
  const reader = new Walk(options);
  const look = lookOf(root);
  const fresh = Boolean(options.memo?.takeChanged(root)) || options.fresh === true;
  if (look) reader.element(root, look, { depth: 0, hand: false, muted: false, inCell: options.inCell === true, inItem: false, fresh });
  reader.flow.endLine();
  return { entries: reader.flow.entries, visited: reader.visited, cut: reader.cut };
}
