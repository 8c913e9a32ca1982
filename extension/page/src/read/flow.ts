// Gathers a walk's output: running text is merged until a block or a control ends it.
import { collapse, withoutGlyphs } from '../dom/text';
import type { Line } from '../protocol';

/** A line without an id yet. Entries are shared between walks, so they are never changed. */
export interface Entry {
  line: Line;
  /** The element that the line's id names. */
  el?: Element;
  /** The elements that it was read from. */
  from: Element[];
}

/** What is left of a sentence between two links. */
const ONLY_SEPARATORS = /^[\s.,;:|·•›()[\]/]*$/;

export class Flow {
  readonly entries: Entry[] = [];
  /** The next text opens a list item with this marker. */
  marker: string | undefined;
  /** The characters of text in the entries. */
  size = 0;
  private text = '';
  private from: Element[] = [];
  private depth = 0;
  private apart = false;

  write(text: string, from: Element, depth: number): void {
    if (this.apart && /^[^\s.,;:!?)\]’]/.test(text) && !/[([‘“]/.test(this.text.slice(-1))) this.space();
    this.apart = false;
    this.text += text;
    this.depth = depth;
    if (this.from.at(-1) !== from) this.from.push(from);
  }

  space(): void {
    if (this.text) this.text += ' ';
  }

  /** The edge of an inline box, which parts words but not a word and its punctuation. */
  edge(): void {
    this.apart = true;
  }

  endLine(): void {
    if (!this.text) return;
    const text = collapse(withoutGlyphs(this.text));
    const { from, depth, marker } = this;
    this.text = '';
    this.from = [];
    if (ONLY_SEPARATORS.test(text)) return;
    this.marker = undefined;
    this.size += text.length;
    this.entries.push({ line: marker === undefined ? { kind: 'text', text, depth } : { kind: 'item', text: marker + text, depth }, from });
  }

  add(entry: Entry): void {
    this.endLine();
    this.marker = undefined;
    this.size += entry.line.cells?.join('').length ?? entry.line.text.length;
    this.entries.push(entry);
  }

  addAll(entries: Entry[]): void {
    for (const entry of entries) this.add(entry);
  }

  /** Takes back whatever `read` adds. */
  capture(read: () => void): Entry[] {
    this.endLine();
    const start = this.entries.length;
    const { marker, size } = this;
    this.marker = undefined;
    read();
    this.endLine();
    this.marker = marker;
    this.size = size;
    return this.entries.splice(start);
  }
}

export const isProse = ({ line, el }: Entry): boolean => el === undefined && line.kind !== 'group';

export const proseOf = (entries: Entry[]): string =>
  collapse(entries.map(({ line }) => (line.cells ? line.cells.join(' ') : line.kind === 'group' ? '' : line.text)).join(' '));

export const atDepth = (entry: Entry, depth: number): Entry => ({ ...entry, line: { ...entry.line, depth } });
