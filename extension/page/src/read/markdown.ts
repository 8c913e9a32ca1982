// The drawn text of a page as Markdown.
import { attr, hasAttr, isElement, isInput, isSelect, isText, isTextArea, queryIn, rawTextOf, tagOf } from '../dom/safe';
import { collapse, preformatted, wellFormed, withoutGlyphs } from '../dom/text';
import { type Look, MAX_DEPTH, drawnChildren, isInline, isWithheld, lookOf, lookWithin, showsText } from '../dom/visible';
import { codeText, isCode, plainCode } from './code';
import { labelOf } from './control';
import { rowsOf } from './grid';
import { hrefOf, shownValue } from './line';
import { nameOf } from './name';
import { keepsSpaces, visibleText } from './plain';
import { TABLE_ROLES, headingLevel, roleOf } from './role';
import { isDataTable } from './table';

const EMPHASIS = new Map([['strong', '**'], ['b', '**'], ['em', '*'], ['i', '*'], ['del', '~~'], ['s', '~~']]);

/** Finished blocks, and the inline text of the one being written. */
class Blocks {
  readonly done: string[] = [];
  inline = '';

  end(): void {
    const text = withoutGlyphs(this.inline).replace(/[ \u00a0]+/g, ' ').replace(/ ?\n ?/g, '\n').trim();
    if (text) this.done.push(text);
    this.inline = '';
  }

  add(block: string): void {
    this.end();
    if (block) this.done.push(block);
  }
}

/** A run of backticks longer than any in the text. */
function fenceFor(text: string, least: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), least));
}

function codeBlock(el: Element, look: Look): string {
  const text = preformatted(plainCode(el, look) ?? codeText(el));
  const classes = [el, queryIn(el, 'code')].map((part) => (part ? attr(part, 'class') : '')).join(' ');
  const fence = fenceFor(text, 3);
  return text && `${fence}${/\blang(?:uage)?-([\w+#-]+)/.exec(classes)?.[1] ?? ''}\n${text}\n${fence}`;
}

function table(el: Element): string {
  const rows = rowsOf(el);
  const width = rows.reduce((widest, row) => Math.max(widest, row.length), 0);
  const line = (cells: string[]) => `| ${Array.from({ length: width }, (_, at) => (cells[at] ?? '').replaceAll('|', '\\|')).join(' | ')} |`;
  const [head, ...body] = rows;
  return head ? [line(head), `|${' --- |'.repeat(width)}`, ...body.map(line)].join('\n') : '';
}

function field(el: HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement): string {
  if (isInput(el) && (el.type === 'checkbox' || el.type === 'radio')) return el.checked ? '[x]' : '[ ]';
  const value = ['button', 'submit', 'reset'].includes(el.type) ? labelOf(el) : collapse(shownValue(el, roleOf(el)));
  return value && `[${value}]`;
}

function readChildren(el: Element, look: Look, out: Blocks): void {
  if (look.depth > MAX_DEPTH) {
    out.inline += collapse(rawTextOf(el));
    return;
  }
  for (const child of drawnChildren(el, look)) {
    if (isText(child)) {
      if (showsText(look)) out.inline += child.data.includes('\n') && keepsSpaces(look) ? child.data : child.data.replace(/\s+/g, ' ');
    } else if (isElement(child) && !isWithheld(child)) {
      const inner = lookWithin(child, look);
      if (inner) read(child, inner, out);
    }
  }
}

function blocksIn(el: Element, look: Look): string[] {
  const out = new Blocks();
  readChildren(el, look, out);
  out.end();
  return out.done;
}

/** Wraps inline content, leaving its outer spaces outside. Content with blocks in it has its first block wrapped. */
function wrapped(el: Element, look: Look, out: Blocks, wrap: (text: string) => string): void {
  const inner = new Blocks();
  readChildren(el, look, inner);
  if (!inner.done.length) {
    const { inline } = inner;
    const core = inline.trim();
    out.inline += core ? `${inline.startsWith(' ') ? ' ' : ''}${wrap(core)}${inline.endsWith(' ') ? ' ' : ''}` : inline;
    return;
  }
  inner.end();
  for (const [at, block] of inner.done.entries()) {
    out.add(at === 0 && !block.includes('\n') ? block.replace(/^(#+ )?(.*)$/, (_, heading: string | undefined, text: string) => (heading ?? '') + wrap(text)) : block);
  }
}

function list(el: Element, look: Look, out: Blocks): void {
  let number = el instanceof HTMLOListElement ? el.start : undefined;
  const items: string[] = [];
  for (const child of drawnChildren(el, look)) {
    const inner = isElement(child) && !isWithheld(child) ? lookWithin(child, look) : null;
    const item = new Blocks();
    if (inner && isElement(child)) read(child, inner, item);
    else if (isText(child) && showsText(look)) item.inline = collapse(child.data);
    item.end();
    if (!item.done.length) continue;
    const nested = isElement(child) && roleOf(child) === 'list';
    const marker = nested ? '  ' : number === undefined ? '- ' : `${number++}. `;
    items.push(marker + item.done.join('\n').replaceAll('\n', `\n${' '.repeat(marker.length)}`));
  }
  out.add(items.join('\n'));
}

function link(el: Element, look: Look, out: Blocks): void {
  const written = attr(el, 'href') ?? '';
  if (/^(?:#|javascript:|data:)/i.test(written.trim())) return /^[§¶#]$/.test(rawTextOf(el).trim()) ? undefined : readChildren(el, look, out);
  const href = hrefOf(el) ?? '';
  const target = href.startsWith(`${location.origin}/`) && !href.startsWith(`${location.origin}//`) ? href.slice(location.origin.length) : href;
  wrapped(el, look, out, (text) => (text === href ? href : `[${text}](${target.replaceAll('(', '%28').replaceAll(')', '%29')})`));
}

function readInline(el: Element, tag: string, role: string, look: Look, out: Blocks): void {
  const emphasis = EMPHASIS.get(tag);
  if (isInput(el) || isSelect(el) || isTextArea(el)) out.inline += look.shown ? ` ${field(el)} ` : '';
  else if (role === 'img' && look.shown && nameOf(el)) out.inline += `![${nameOf(el)}]`;
  else if (tag === 'a' && hasAttr(el, 'href')) link(el, look, out);
  else if (emphasis) wrapped(el, look, out, (text) => emphasis + text + emphasis);
  else if (tag === 'sup') wrapped(el, look, out, (text) => `^${text}`);
  else if ((tag === 'code' || tag === 'kbd') && !queryIn(el, 'a,pre')) {
    const text = collapse(visibleText(el));
    const fence = fenceFor(text, 1);
    if (text) out.inline += fence.length > 1 ? `${fence} ${text} ${fence}` : fence + text + fence;
  } else readChildren(el, look, out);
}

function read(el: Element, look: Look, out: Blocks): void {
  const tag = tagOf(el);
  const role = roleOf(el);
  if (tag === 'br') out.inline += '\n';
  else if (tag === 'hr') out.add(look.shown ? '---' : '');
  else if (isCode(el, tag, look)) out.add(codeBlock(el, look));
  else if (role === 'list') list(el, look, out);
  else if (role === 'blockquote') out.add(blocksIn(el, look).join('\n\n').replace(/^(?=.)|(?<=\n)(?=\n)/gm, '> '));
  else if (role === 'heading') {
    const text = collapse(blocksIn(el, look).join(' '));
    out.add(text && `${'#'.repeat(headingLevel(el))} ${text}`);
  } else if (TABLE_ROLES.has(role) && isDataTable(el)) {
    out.add(nameOf(el));
    out.add(table(el));
  } else {
    const separate = () => {
      if (look.display.startsWith('inline-')) out.inline += tag === 'code' ? '' : ' ';
      else if (!isInline(look.display)) out.end();
    };
    separate();
    readInline(el, tag, role, look, out);
    separate();
  }
}

export function markdown(root: Element): string {
  const out = new Blocks();
  const look = lookOf(root);
  if (look) read(root, look, out);
  out.end();
  return wellFormed(out.done.join('\n\n'));
}
