// Pointer capture for a synthetic press, which the browser does not count as an active pointer.

import { CAPTURE } from './channel';
import { Hooks } from './hooks';

const hooks = new Hooks();

export function imitateCapture(pressed: boolean): void {
  hooks.remove();
  if (!pressed) return;
  let holder: unknown;
  const announce = (element: unknown, holds: boolean) => {
    holder = holds ? element : undefined;
    (element as Element).dispatchEvent(new CustomEvent(CAPTURE, { composed: true, detail: String(holds) }));
  };
  hooks.wrap(Element.prototype, 'setPointerCapture', (_call, _args, self) => announce(self, true));
  hooks.wrap(Element.prototype, 'releasePointerCapture', (_call, _args, self) => (holder === self ? announce(self, false) : undefined));
  hooks.wrap(Element.prototype, 'hasPointerCapture', (_call, _args, self) => holder === self);
}
