// Maps points between a child frame's viewport and this one, through borders, padding, zoom and transforms.

import type { Point } from '../protocol';
import { lineage } from './elements';
import { boundsOf } from './hit';

function ownTransform(element: Element): DOMMatrix {
  const { rotate, scale, transform } = getComputedStyle(element);
  const given = (value: string | undefined) => value !== undefined && value !== '' && value !== 'none';
  const steps = [
    given(rotate) && !rotate.includes(' ') ? `rotate(${rotate})` : '',
    given(scale) ? `scale(${scale.split(' ').slice(0, 2).join()})` : '',
    given(transform) ? transform : '',
  ];
  return new DOMMatrix(steps.join(' ').trim());
}

export function frameSpace(frame: Element): { outward(point: Point): Point; inward(point: Point): Point } {
  const { a, b, c, d } = lineage(frame).reduce((total, node) => ownTransform(node).multiply(total), new DOMMatrix());
  const style = getComputedStyle(frame);
  const { offsetWidth: width, offsetHeight: height } = frame as HTMLElement;
  const bounds = boundsOf(frame);
  // What the transforms leave unexplained is zoom. Their shifts need no working out: the middle maps to the middle.
  const zoom = bounds.width / (Math.abs(a) * width + Math.abs(c) * height) || 1;
  const matrix = new DOMMatrix([a * zoom, b * zoom, c * zoom, d * zoom, bounds.x + bounds.width / 2, bounds.y + bounds.height / 2]).translate(
    frame.clientLeft + (parseFloat(style.paddingLeft) || 0) - width / 2,
    frame.clientTop + (parseFloat(style.paddingTop) || 0) - height / 2,
  );
  const apply = (m: DOMMatrix, { x, y }: Point) => ({ x: m.a * x + m.c * y + m.e, y: m.b * x + m.d * y + m.f });
  return { outward: (point) => apply(matrix, point), inward: (point) => apply(matrix.inverse(), point) };
}
