// Marks on elements: a highlight, and the labels of a screenshot.

import { rectOf } from '../dom/safe';
import { standInFor } from '../dom/visible';
import type { Box } from '../protocol';
import { block, clear, FONT, px, remove, show, styled } from './stage';

export interface Label {
  text: string;
  box: Box;
}

const HIGHLIGHT_MARGIN = 5;
const LABEL_COLOUR = '#c2007a';
const TAG_HEIGHT = 15;
const TAG_LETTER_WIDTH = 8;
/** Labels go by themselves if the call that drew them is cancelled. */
const LABELS_MS = 60_000;

const placed = ({ x, y, width, height }: Box, margin = 0) => ({
  left: px(x - margin),
  top: px(y - margin),
  width: px(width + 2 * margin),
  height: px(height + 2 * margin),
});

/** Frames an element, and follows it as it moves. */
export function highlight(element: Element, ms: number): void {
  const drawn = standInFor(element) ?? element;
  const ring = block({ border: '4px solid #ff9500', 'border-radius': '4px', 'background-color': 'rgba(255, 149, 0, 0.15)' });
  const follow = () => {
    if (!ring.parentNode || !drawn.isConnected) return remove(ring);
    const box = rectOf(drawn);
    styled(ring, { ...placed(box, HIGHLIGHT_MARGIN), display: box.width + box.height > 0 ? 'block' : 'none' });
    requestAnimationFrame(follow);
  };
  show('highlight', ring, ms);
  follow();
}

const overlap = (a: Box, b: Box): boolean => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** A place at the control's edge that hides no other tag and, if it can be helped, no control. */
function placeTag({ text, box }: Label, tags: Box[], labels: Label[]): Box {
  const [width, height] = [text.length * TAG_LETTER_WIDTH + 4, TAG_HEIGHT];
  const at = (x: number, y: number) => ({ x: Math.max(0, Math.min(x, innerWidth - width)), y: Math.max(0, Math.min(y, innerHeight - height)), width, height });
  const [right, bottom] = [box.x + box.width, box.y + box.height];
  const inside = at(right - width, box.y);
  const places = [at(box.x, box.y - height), at(right, box.y), at(box.x - width, box.y), at(box.x, bottom)];
  const isFree = (place: Box) => !tags.some((tag) => overlap(tag, place));
  const isClear = (place: Box) => isFree(place) && !labels.some((label) => overlap(label.box, place));
  return places.find(isClear) ?? [inside, ...places].find(isFree) ?? inside;
}

export function label(labels: Label[]): void {
  const all = block({ inset: '0' });
  all.append(...labels.map(({ box }) => block({ ...placed(box), border: `2px solid ${LABEL_COLOUR}` })));
  const tags: Box[] = [];
  for (const one of labels) {
    const tag = placeTag(one, tags, labels);
    tags.push(tag);
    const font = `700 12px/${px(TAG_HEIGHT)} ${FONT}`;
    all.append(block({ ...placed(tag), font, color: '#fff', 'background-color': LABEL_COLOUR, 'text-align': 'center' }, one.text));
  }
  clear(['labels']);
  show('labels', all, LABELS_MS);
}
