// Makes the DataTransfer of a synthetic drag or paste in the page's world. Firefox hides an extension's
// own data from the page, and other browsers ignore the effects that a page sets on a constructed one.

import type { Upload } from '../protocol';
import { TRANSFER } from './channel';
import { newTransfer } from './files';

let current: DataTransfer | undefined;

export function lendTransfer(files: Upload[], text?: string): void {
  current = newTransfer(files, text);
  Object.defineProperties(current, {
    dropEffect: { value: 'none', writable: true },
    effectAllowed: { value: files.length > 0 ? 'all' : 'uninitialized', writable: true },
  });
  window.dispatchEvent(new DragEvent(TRANSFER, { dataTransfer: current }));
}

export function effects(): { drop: unknown; allowed: unknown } {
  return { drop: current?.dropEffect, allowed: current?.effectAllowed };
}

export function setDropEffect(effect: string): void {
  if (current) current.dropEffect = effect as DataTransfer['dropEffect'];
}
