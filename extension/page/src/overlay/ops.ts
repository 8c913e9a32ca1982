// The operations that draw over a page or speak. A duration of 0 means until cleared.

import { refused } from '../errors';
import { resolve } from '../ids';
import type { Id, Point } from '../protocol';
import { glide } from './cursor';
import { highlight, type Label, label } from './marks';
import { drawingOf, type Shape } from './shapes';
import { type SpeechOps, speechOps } from './speech';
import { block, clear, FONT, type Layer, show, shown } from './stage';

export interface OverlayOps {
  highlight(args: { id: Id; ms: number }): null;
  labels(args: { labels: Label[] }): null;
  caption(args: { text: string; position: 'top' | 'bottom'; ms: number }): null;
  paint(shape: Shape): null;
  cursor(args: { from: Point; to: Point; ms: number }): null;
  overlayStatus(): { shapes: number; caption: string | null };
  /** Every layer, unless some are named. */
  clearOverlay(args: { layers?: Layer[] }): null;
  /** Answers once this document has drawn a frame. A hidden tab may never, so the engine bounds its wait. */
  drawn(): Promise<null>;
}

const MAX_SHAPES = 1000;

export const overlayOps: OverlayOps & SpeechOps = {
  ...speechOps,
  highlight({ id, ms }) {
    highlight(resolve(id), ms);
    return null;
  },
  labels({ labels }) {
    label(labels);
    return null;
  },
  caption({ text, position, ms }) {
    const styles = {
      [position === 'top' ? 'top' : 'bottom']: '24px',
      left: '0',
      right: '0',
      margin: '0 auto',
      width: 'fit-content',
      'max-width': '86%',
      padding: '10px 18px',
      'border-radius': '8px',
      background: 'rgba(0, 0, 0, 0.82)',
      color: '#fff',
      font: `500 ${text.length > 400 ? 15 : 21}px/1.35 ${FONT}`,
      'text-align': 'center',
      'white-space': 'pre-wrap',
      'overflow-wrap': 'anywhere',
      'unicode-bidi': 'plaintext',
    };
    clear(['caption']);
    show('caption', block(styles, text), ms);
    return null;
  },
  paint(shape) {
    if (shown('paint').length >= MAX_SHAPES) throw refused(`A page holds at most ${MAX_SHAPES} shapes. Use action=clear.`);
    show('paint', drawingOf(shape));
    return null;
  },
  cursor({ from, to, ms }) {
    glide(from, to, ms);
    return null;
  },
  overlayStatus: () => ({ shapes: shown('paint').length, caption: shown('caption')[0]?.textContent ?? null }),
  clearOverlay({ layers }) {
    clear(layers);
    return null;
  },
  drawn: () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(null)))),
};
