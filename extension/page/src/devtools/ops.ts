// What the DevTools tools ask of a page.

import { inPass } from '../dom/pass';
import { resolve } from '../ids';
import type { Id } from '../protocol';

export interface DevtoolsOps {
  /** Leaves the element where the debugger, which evaluates in this same world, can pick it up. */
  setAside(args: { id: Id }): null;
}

const scope = globalThis as { browserMcpAside?: WeakRef<Element> };

export const devtoolsOps: DevtoolsOps = {
  setAside({ id }) {
    scope.browserMcpAside = new WeakRef(inPass(() => resolve(id)));
    return null;
  },
};
