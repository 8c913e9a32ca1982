// Whether things are moving, judged without waiting for frames.

import type { Box } from '../protocol';
import { lineage } from './elements';
import { boundsOf } from './hit';

const MOVES = /^(transform|translate|scale|rotate|top|left|right|bottom|inset|margin|padding|(min|max)?(width|height)|flex|grid)/i;
const REVEALS = /^(opacity|visibility|display|clipPath|contentVisibility)/;
/** An animation with longer to run is a progress bar or a backdrop, not a step to wait out. */
const LONGEST_WAIT_MS = 3000;
/** Two looks this far apart span a frame; any further, and the first is no longer about now. */
const SHORTEST_GAP_MS = 12;
const LONGEST_GAP_MS = 400;
/** After this, a target that never rests is pressed on the move, under the guard. */
const PATIENCE_MS = 2000;

function effectOf(animation: Animation): KeyframeEffect | undefined {
  return animation.effect instanceof KeyframeEffect ? animation.effect : undefined;
}

function remainingMs(animation: Animation): number {
  if (animation.playState !== 'running' || typeof animation.currentTime !== 'number') return 0;
  const end = animation.playbackRate < 0 ? 0 : Number(animation.effect?.getComputedTiming().endTime);
  return (end - animation.currentTime) / animation.playbackRate;
}

function animates(animation: Animation, properties: RegExp[]): boolean {
  const names = effectOf(animation)?.getKeyframes().flatMap(Object.keys) ?? [];
  return names.some((name) => properties.some((pattern) => pattern.test(name)));
}

/** A hidden tab draws no frames and may never end an animation, so there it is skipped to its end. */
function endsWithin(animation: Animation, ms: number): boolean {
  const remaining = remainingMs(animation);
  if (!(remaining > 0 && remaining <= ms)) return false;
  if (document.hidden) animation.finish();
  return !document.hidden;
}

/** The element that a short animation is moving, showing or hiding. Ripples and other ornaments have no text. */
export function animatedContent(animation: Animation): Element | undefined {
  const effect = effectOf(animation);
  if (!effect?.target || effect.pseudoElement || !animates(animation, [MOVES, REVEALS])) return undefined;
  const hasContent = effect.target.textContent?.trim() || effect.target.querySelector('input, textarea, select, slot');
  return hasContent && endsWithin(animation, 1000) ? effect.target : undefined;
}

export function isAnimated(element: Element): boolean {
  const moves = (animation: Animation) => animates(animation, [MOVES]) && endsWithin(animation, LONGEST_WAIT_MS);
  return lineage(element).some((node) => node.getAnimations().some(moves));
}

let last: { element: Element; box: Box; at: number; movingSince: number | undefined } | undefined;

/** Records where the element is, as after our own scrolling. */
export function notePosition(element: Element): void {
  last = { element, box: boundsOf(element), at: performance.now(), movingSince: last?.element === element ? last.movingSince : undefined };
}

/** An action that reached its target moves things for good reason. */
export function forgetPosition(): void {
  last = undefined;
}

export function isMoving(element: Element): boolean {
  if (isAnimated(element)) return true;
  const now = performance.now();
  const box = boundsOf(element);
  const before = last?.element === element && now - last.at < LONGEST_GAP_MS ? last : undefined;
  const moved = before !== undefined && Math.abs(box.x - before.box.x) + Math.abs(box.y - before.box.y) > 0.5;
  if (!moved && before?.movingSince !== undefined && now - before.at < SHORTEST_GAP_MS) return now - before.movingSince < PATIENCE_MS;
  const movingSince = moved ? (before.movingSince ?? now) : undefined;
  last = { element, box, at: now, movingSince };
  return movingSince !== undefined && now - movingSince < PATIENCE_MS;
}
