// HTML drag and drop: imitated for synthetic presses, and observed for any.

import { lineage } from '../act/elements';
import { breathe, pageTransfer, transferEffects } from '../act/probe-link';
import { ask, listen } from '../probe/channel';
import type { Point } from '../protocol';

/** False when the page cancelled the event. */
function send(target: Element, type: string, { x, y }: Point, dataTransfer: DataTransfer, relatedTarget: Element | null = null): boolean {
  const cancelable = type !== 'dragleave' && type !== 'dragend';
  const buttons = type === 'drop' || type === 'dragend' ? 0 : 1;
  const init = { bubbles: true, cancelable, composed: true, view: window, clientX: x, clientY: y, screenX: x + screenX, screenY: y + screenY, buttons, dataTransfer, relatedTarget };
  return target.dispatchEvent(new DragEvent(type, init));
}

function setDropEffect(effect: string): void {
  ask({ ask: 'dropEffect', effect });
}

/** A drag in progress, from an element or from outside the page. */
export class Drag {
  readonly #transfer: DataTransfer;
  readonly #source: Element | undefined;
  #over: Element | null = null;
  #accepted = false;

  constructor(transfer: DataTransfer, source?: Element) {
    this.#transfer = transfer;
    this.#source = source;
  }

  /** Undefined when nothing there is draggable, or the page refuses. */
  static begin(pressed: Element, point: Point): Drag | undefined {
    const source = lineage(pressed).find((node) => node instanceof HTMLElement && node.draggable);
    if (!source) return undefined;
    const url = source instanceof HTMLAnchorElement ? source.href : source instanceof HTMLImageElement ? source.src : undefined;
    const transfer = pageTransfer([], url);
    if (url) transfer.setData('text/uri-list', url);
    return send(source, 'dragstart', point, transfer) ? new Drag(transfer, source) : undefined;
  }

  moveTo(target: Element, point: Point): void {
    if (this.#source) send(this.#source, 'drag', point, this.#transfer);
    const { allowed } = transferEffects();
    setDropEffect(/move/i.test(allowed) ? 'move' : allowed === 'link' ? 'link' : 'copy');
    if (target !== this.#over) {
      send(target, 'dragenter', point, this.#transfer, this.#over);
      if (this.#over) send(this.#over, 'dragleave', point, this.#transfer, target);
      this.#over = target;
    }
    this.#accepted = !send(target, 'dragover', point, this.#transfer) && transferEffects().drop !== 'none';
  }

  /** True when the target accepted the drag and got its drop. */
  end(point: Point): boolean {
    if (!this.#accepted) setDropEffect('none');
    if (this.#over) send(this.#over, this.#accepted ? 'drop' : 'dragleave', point, this.#transfer);
    if (this.#source) send(this.#source, 'dragend', point, this.#transfer);
    return this.#accepted;
  }
}

/** Hovers twice, since many zones answer the first `dragenter` by laying the real target over themselves. */
export async function dropOn(targetNow: () => Element, point: Point, transfer: DataTransfer): Promise<boolean> {
  const drag = new Drag(transfer);
  drag.moveTo(targetNow(), point);
  await breathe();
  drag.moveTo(targetNow(), point);
  return drag.end(point);
}

let start: Event | undefined;
let dropped = false;
let stopObserving: (() => void) | undefined;

export function observeDrags(on: boolean): void {
  stopObserving?.();
  stopObserving = undefined;
  if (!on) return;
  const reset = () => {
    start = undefined;
    dropped = false;
  };
  reset();
  stopObserving = listen({ pointerdown: reset, dragstart: (event) => (start = event), drop: () => (dropped = true) });
}

export function dragOutcome(): { started: boolean; dropped: boolean } {
  return { started: start !== undefined && !start.defaultPrevented, dropped };
}
