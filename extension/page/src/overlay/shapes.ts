// The shapes of `paint`.

import { refused } from '../errors';
import type { Point } from '../protocol';
import { block, type Drawing, FONT, px, styled, surface, vector } from './stage';

export type Shape = { color: string; width: number; fill: boolean } & (
  | ({ shape: 'rect' | 'highlight'; w: number; h: number } & Point)
  | ({ shape: 'circle'; r: number } & Point)
  | { shape: 'arrow'; from: Point; to: Point }
  | ({ shape: 'text'; text: string; size: number } & Point)
  | ({ shape: 'label'; text: string; size: number; bg: string; textColor: string } & Point)
);

const HIGHLIGHT_OPACITY = 0.35;

function colour(name: string, given: string): string {
  const value = given.trim().replace(/^(?=(?:[\da-f]{3}|[\da-f]{6}|[\da-f]{8})$)/i, '#');
  // The parser accepts any text that holds a substitution.
  if (/\b(?:var|env|attr|if)\(|\\|--/i.test(value) || !CSS.supports('color', value)) {
    throw refused(`\`${name}\` must be a CSS colour such as #ff3b30 or teal, not ${JSON.stringify(given.slice(0, 60))}.`);
  }
  return value;
}

function arrow(from: Point, to: Point, width: number): SVGElement {
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const length = 8 + width * 3;
  const barb = (turn: number) => `${to.x - length * Math.cos(angle + turn)} ${to.y - length * Math.sin(angle + turn)}`;
  const d = `M${from.x} ${from.y}L${to.x} ${to.y}M${barb(0.5)}L${to.x} ${to.y}L${barb(-0.5)}`;
  return vector('path', { d, fill: 'none', 'stroke-linecap': 'round', 'stroke-linejoin': 'round' });
}

function lettering({ x, y, text, size }: Point & { text: string; size: number }): HTMLElement {
  return block({ left: px(x), top: px(y), font: `600 ${px(size)}/1.25 ${FONT}`, 'white-space': 'pre-wrap', 'unicode-bidi': 'plaintext' }, text);
}

export function drawingOf(shape: Shape): Drawing {
  const color = colour('color', shape.color);
  const inked = (part: SVGElement) => surface({ color, stroke: 'currentColor', 'stroke-width': px(shape.width), fill: shape.fill ? 'currentColor' : 'none' }, part);
  switch (shape.shape) {
    case 'rect':
      return inked(vector('rect', { x: shape.x, y: shape.y, width: shape.w, height: shape.h }));
    case 'highlight':
      return inked(vector('rect', { x: shape.x, y: shape.y, width: shape.w, height: shape.h, stroke: 'none', fill: 'currentColor', opacity: HIGHLIGHT_OPACITY }));
    case 'circle':
      return inked(vector('circle', { cx: shape.x, cy: shape.y, r: shape.r }));
    case 'arrow':
      return inked(arrow(shape.from, shape.to, shape.width));
    case 'text':
      return styled(lettering(shape), { color });
    case 'label':
      return styled(lettering(shape), {
        color: colour('text_color', shape.textColor),
        'background-color': colour('bg', shape.bg),
        padding: '0.3em 0.5em',
        'border-radius': '0.3em',
      });
  }
}
