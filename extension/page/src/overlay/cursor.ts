// The pointer that a viewer can follow.

import type { Point } from '../protocol';
import { block, type Drawing, px, show, shown, styled, surface, vector } from './stage';

const RIPPLE_MS = 400;

const shift = ({ x, y }: Point) => ({ transform: `translate(${px(x)}, ${px(y)})` });

function create(): Drawing {
  const cursor = block({ left: '0', top: '0' });
  const ripple = block({ left: '-18px', top: '-18px', width: '36px', height: '36px', 'border-radius': '50%', background: '#0a84ff', opacity: '0' });
  const arrow = vector('path', { d: 'M0 0V26L7 20L11.5 30L16 28L11.5 18.5H20Z', fill: '#0a84ff', stroke: '#fff', 'stroke-width': 1.5, 'stroke-linejoin': 'round' });
  cursor.append(ripple, surface({ filter: 'drop-shadow(0 1px 2px #0008)' }, arrow));

  const stop = new AbortController();
  const onPointer = (event: MouseEvent) => {
    if (!cursor.parentNode) stop.abort();
    else if (event.type === 'pointerdown') ripple.animate({ opacity: [0.6, 0], scale: [0.3, 1.3] }, RIPPLE_MS);
    // A drag carries the cursor along.
    else if (event.buttons > 0 || event.type === 'dragover') styled(cursor, shift({ x: event.clientX, y: event.clientY }));
  };
  for (const type of ['pointerdown', 'pointermove', 'dragover'] as const) {
    window.addEventListener(type, onPointer, { capture: true, passive: true, signal: stop.signal });
  }
  return cursor;
}

export function glide(from: Point, to: Point, ms: number): void {
  const cursor = shown('cursor')[0] ?? create();
  show('cursor', styled(cursor, shift(to)));
  if (ms > 0) cursor.animate([shift(from), shift(to)], { duration: ms, easing: 'ease-in-out' });
}
