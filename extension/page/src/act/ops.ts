// The acting operations, and what every request does first.

import { dragOutcome } from '../input/drag';
import { activeElement } from '../input/focus';
import { insertText, keys } from '../input/keys';
import { mouse, releaseMouse } from '../input/mouse';
import { ask } from '../probe/channel';
import type { ActOps, Request } from '../protocol';
import { describe } from '../read/describe';
import { aim, at, reveal, through } from './aim';
import { chosen, select } from './choose';
import { disarm, hovered, watchHover } from './guard';
import { drainLogs, evaluate } from './probe-link';
import { scroll } from './scroll';
import { beginText, endText, focus, forgetText } from './text';
import { dropFiles, forgetChooser, setFiles } from './upload';
import { endWatch, settle, startWatch } from './watch';

let instrumented = false;

export function prepare({ op, watch, instrument }: Request): void {
  if (op === 'release') return;
  if (instrument || instrumented) ask({ ask: 'instrument', answers: instrument ?? null });
  instrumented = Boolean(instrument);
  if (typeof watch === 'number') startWatch(watch);
}

function release(): null {
  endWatch();
  disarm();
  watchHover(undefined);
  forgetText();
  forgetChooser();
  releaseMouse();
  instrumented = false;
  ask({ ask: 'release' });
  return null;
}

export const actOps: ActOps = {
  aim,
  reveal,
  through,
  at,
  hovered,
  focused: () => describe(activeElement() ?? document.body ?? document.documentElement),
  focus,
  beginText,
  endText,
  select,
  chosen,
  scroll,
  setFiles,
  dropFiles,
  dragOutcome,
  settle,
  mouse,
  keys,
  insertText,
  evaluate,
  drainLogs,
  release,
};
