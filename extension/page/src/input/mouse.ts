// A synthetic mouse: the event sequences of a real one, and the default actions that browsers leave out.

import { closest, isEditor, isTextField, lineage } from '../act/elements';
import { elementAt } from '../act/hit';
import { breathe } from '../act/probe-link';
import { ask, CAPTURE } from '../probe/channel';
import type { ActOps, Point } from '../protocol';
import { dispatchClick, takeOpens } from './activate';
import { caretAt, selectAt } from './caret';
import { lightDismiss, pickOption, slideTo } from './controls';
import { Drag } from './drag';
import { focusableAround, moveFocus, withFocusEvents } from './focus';

type Step = Parameters<ActOps['mouse']>[0]['steps'][number];

const BUTTONS = { left: { button: 0, mask: 1 }, middle: { button: 1, mask: 4 }, right: { button: 2, mask: 2 } };
const DRAG_THRESHOLD_PX = 4;

interface Press extends Point {
  target: Element;
  /** The target's ancestors when pressed, in case the page removes it. */
  path: Element[];
  mask: number;
  /** A cancelled `pointerdown` holds back the mouse events of its press. */
  silent: boolean;
  mayDrag: boolean;
  selecting: boolean;
  slider?: { input: HTMLInputElement; before: string };
  drag?: Drag;
}

let position: Point | undefined;
let hovering: Element[] = [];
let press: Press | undefined;
let captor: Element | undefined;
let wantedCaptor: Element | undefined;

function build(type: string, init: PointerEventInit): MouseEvent {
  const { x, y } = position ?? { x: 0, y: 0 };
  const travels = !/enter|leave/.test(type);
  const buttons = press?.mask ?? 0;
  const common = { bubbles: travels, cancelable: travels, composed: travels, view: window, clientX: x, clientY: y, screenX: x + screenX, screenY: y + screenY, buttons };
  if (type.startsWith('mouse') || type === 'dblclick') return new MouseEvent(type, { ...common, ...init });
  return new PointerEvent(type, { ...common, button: -1, pointerId: 1, pointerType: 'mouse', isPrimary: true, pressure: buttons ? 0.5 : 0, ...init });
}

/** False when the page cancelled the event. */
function send(target: Element, type: string, init: PointerEventInit = {}): boolean {
  if (/^(mouse(down|up)|dblclick)$/.test(type) && isInDisabledControl(target)) return false;
  return withFocusEvents(() => target.dispatchEvent(build(type, init)));
}

function isInDisabledControl(target: Element): boolean {
  return closest(target, ':disabled:not(fieldset)') !== undefined;
}

function hover(target: Element): void {
  const left = hovering.filter((node) => node.isConnected);
  if (hovering[0] === target) return;
  const entered = lineage(target);
  const from = left[0] ?? null;
  hovering = entered;
  for (const family of ['pointer', 'mouse']) {
    if (from && from !== target) send(from, `${family}out`, { relatedTarget: target });
    for (const node of left) if (!entered.includes(node)) send(node, `${family}leave`, { relatedTarget: target });
    send(target, `${family}over`, { relatedTarget: from });
    for (const node of entered.toReversed()) if (!left.includes(node)) send(node, `${family}enter`, { relatedTarget: from });
  }
}

function onCapture(event: Event): void {
  const [element] = event.composedPath();
  wantedCaptor = (event as CustomEvent).detail === 'true' && element instanceof Element ? element : undefined;
}

function updateCapture(): void {
  if (!wantedCaptor?.isConnected) wantedCaptor = undefined;
  if (captor === wantedCaptor) return;
  if (captor) send(captor, 'lostpointercapture');
  captor = wantedCaptor;
  if (captor) send(captor, 'gotpointercapture');
}

/** Listens in the pressed element's own root as well, where a closed shadow root does not hide the captor. */
function allowCapture(pressed: Press, on: boolean): void {
  for (const root of [window, pressed.target.getRootNode()]) root[on ? 'addEventListener' : 'removeEventListener'](CAPTURE, onCapture, true);
  ask({ ask: 'press', down: on });
  if (on) return;
  wantedCaptor = undefined;
  updateCapture();
}

function under(point: Point): Element {
  return elementAt(point) ?? document.documentElement;
}

function arrive(point: Point): Element {
  position = { x: point.x, y: point.y };
  updateCapture();
  const target = captor ?? under(point);
  hover(target);
  // Hovering can replace what is under the pointer.
  return target.isConnected ? target : under(point);
}

function move(step: Step): void {
  if (press?.mayDrag && Math.hypot(step.x - press.x, step.y - press.y) >= DRAG_THRESHOLD_PX) {
    press.mayDrag = false;
    const drag = Drag.begin(press.target, press);
    if (drag) {
      press.drag = drag;
      send(press.target, 'pointercancel');
    }
  }
  if (press?.drag) return press.drag.moveTo(under(step), step);
  const movement = { movementX: step.x - (position ?? step).x, movementY: step.y - (position ?? step).y };
  const target = arrive(step);
  send(target, 'pointermove', movement);
  if (!press?.silent) send(target, 'mousemove', movement);
  if (press?.slider) slideTo(press.slider.input, step);
  const caret = press?.selecting ? caretAt(step) : undefined;
  if (caret && getSelection()?.rangeCount) getSelection()?.extend(caret.node, caret.offset);
}

function pressDefault(pressed: Press, step: Step): void {
  const { target } = pressed;
  const focusable = focusableAround(target);
  if (target.isConnected) moveFocus(focusable);
  if (step.button !== 'left') return;
  pressed.mayDrag = !isTextField(target);
  const list = target.closest('select');
  if (target instanceof HTMLInputElement && target.type === 'range') {
    pressed.slider = { input: target, before: target.value };
    slideTo(target, step);
  } else if (list && target instanceof HTMLOptionElement) {
    pickOption(list, target);
  } else if (isTextField(target) || isEditor(target) || isSelectableText(target)) {
    selectAt(target, step, step.count);
    pressed.selecting = !isTextField(target);
  }
}

function isSelectableText(target: Element): boolean {
  const style = getComputedStyle(target);
  return !closest(target, 'button, a[href], input, select, [draggable=true]') && (style.userSelect || style.webkitUserSelect) !== 'none';
}

function down(step: Step): void {
  releaseMouse();
  const target = arrive(step);
  const { button, mask } = BUTTONS[step.button];
  const pressed: Press = { x: step.x, y: step.y, target, path: lineage(target), mask, silent: false, mayDrag: false, selecting: false };
  press = pressed;
  allowCapture(pressed, true);
  pressed.silent = !send(target, 'pointerdown', { button });
  if (!pressed.silent && send(target, 'mousedown', { button, detail: step.count })) pressDefault(pressed, step);
  if (step.button === 'right') send(target, 'contextmenu', { button });
}

function click(target: Element, step: Step): void {
  const init = { button: BUTTONS[step.button].button, detail: step.count };
  if (isInDisabledControl(target)) return;
  dispatchClick(target, build(step.button === 'left' ? 'click' : 'auxclick', init));
  if (step.button === 'left' && step.count === 2) send(target.isConnected ? target : under(step), 'dblclick', init);
}

function up(step: Step): void {
  const pressed = press;
  if (pressed?.drag) {
    pressed.drag.moveTo(under(step), step);
    pressed.drag.end(step);
    return releaseMouse();
  }
  const target = arrive(step);
  const { button } = BUTTONS[step.button];
  press = undefined;
  send(target, 'pointerup', { button });
  if (!pressed?.silent) send(target, 'mouseup', { button, detail: step.count });
  if (!pressed) return;
  allowCapture(pressed, false);
  const { slider, path } = pressed;
  if (slider && slider.input.value !== slider.before) slider.input.dispatchEvent(new Event('change', { bubbles: true }));
  lightDismiss(path);
  const common = lineage(target).find((node) => node.isConnected && path.includes(node));
  if (common) click(common, step);
}

/** Forgets a press that never got its release. */
export function releaseMouse(): void {
  if (press) allowCapture(press, false);
  press = undefined;
}

export const mouse: ActOps['mouse'] = async ({ steps }) => {
  for (const step of steps) {
    ({ move, down, up })[step.type](step);
    await breathe();
  }
  return takeOpens();
};
