// Files into inputs, held choosers and drop zones.

import { shadowRootOf } from '../dom/tree';
import { refused } from '../errors';
import { resolve } from '../ids';
import { dropOn } from '../input/drag';
import { fillFileInput, isFileInput } from '../probe/files';
import type { ActOps, Upload } from '../protocol';
import { pointOn } from './aim';
import { controlOf, onlyWithin } from './elements';
import { elementAt } from './hit';
import { fillHeldChooser, pageTransfer } from './probe-link';
import { noteChooser, onWatchEnd, setTarget } from './watch';

let held: HTMLInputElement | undefined;

/** Holds back the chooser of a file input about to be pressed. The probe cannot hear one in a closed shadow root. */
export function holdChooserOf(pressed: Element): void {
  const input = controlOf(pressed);
  if (!isFileInput(input)) return;
  const hold = (event: Event) => {
    if (event.defaultPrevented) return;
    event.preventDefault();
    held = input;
    noteChooser();
  };
  if (onWatchEnd(() => input.removeEventListener('click', hold))) input.addEventListener('click', hold);
}

/** The chooser that was asked for last is the one that gets the files. */
export function forgetChooser(): void {
  held = undefined;
}

function fill(input: HTMLInputElement, files: Upload[]): void {
  const problem = fillFileInput(input, pageTransfer(files).files);
  if (problem) throw refused(problem);
}

export const setFiles: ActOps['setFiles'] = ({ id, files }) => {
  if (id === undefined || id === null) {
    if (held) fill(held, files);
    else if (!fillHeldChooser(files)) throw refused('No file chooser is open. Name the file input, or the button that opens the chooser.');
    held = undefined;
    return { via: 'input' };
  }
  const element = resolve(id);
  const control = controlOf(element);
  const input = isFileInput(control) ? control : onlyWithin([shadowRootOf(element)], 'input[type=file]');
  if (!isFileInput(input)) return { via: 'none' };
  setTarget(input);
  fill(input, files);
  return { via: 'input' };
};

export const dropFiles: ActOps['dropFiles'] = ({ id, files }) => {
  const zone = resolve(id);
  const point = pointOn(zone, true);
  return dropOn(() => elementAt(point) ?? zone, point, pageTransfer(files));
};
