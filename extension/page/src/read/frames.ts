// Matches frame elements with their documents, using only what both sides can see across origins.
import { attr } from '../dom/safe';
import { deepQuery } from '../dom/tree';
import { isVisible } from '../dom/visible';
import { idOf } from '../ids';
import type { Id } from '../protocol';
import { frameName } from './describe';

interface FrameIds {
  getFrameId?: (target: Element) => number;
}

function indexIn(parent: Window, child: Window | null): number {
  for (let at = 0; at < parent.length; at += 1) if (parent[at] === child) return at;
  return -1;
}

function browserFrameId(frame: Element): number | undefined {
  try {
    const id = (chrome.runtime as FrameIds).getFrameId?.(frame);
    return id !== undefined && id > 0 ? id : undefined;
  } catch {
    return undefined;
  }
}

const addressKey = (url: string): string => `url:${url.split('#')[0]}`;

/** A frame in a shadow root has no index, so it goes by the first trait that no other such frame shares. */
function traitsOf(frame: HTMLIFrameElement): string[] {
  const name = attr(frame, 'name');
  return ['unlisted', ...(name ? [`name:${name}`] : []), ...(frame.src ? [addressKey(frame.src)] : []), `size:${frame.clientWidth}x${frame.clientHeight}`];
}

export function childFrames(): { id: Id; frameId?: number; key: string; name: string; visible: boolean }[] {
  const frames = (deepQuery('iframe,frame') as HTMLIFrameElement[]).filter((frame) => frame.contentWindow);
  const traits = frames.filter((frame) => indexIn(window, frame.contentWindow) < 0).flatMap(traitsOf);
  const isUnique = (trait: string) => traits.indexOf(trait) === traits.lastIndexOf(trait);
  return frames.map((frame) => {
    const index = indexIn(window, frame.contentWindow);
    const key = index < 0 ? (traitsOf(frame).find(isUnique) ?? 'ambiguous') : `index:${index}`;
    return { id: idOf(frame), frameId: browserFrameId(frame), key, name: frameName(frame), visible: isVisible(frame) };
  });
}

export function frameKeys(): string[] {
  if (parent === window) return [];
  const index = indexIn(parent, window);
  if (index >= 0) return [`index:${index}`];
  return ['unlisted', `name:${window.name}`, addressKey(location.href), `size:${innerWidth}x${innerHeight}`];
}
