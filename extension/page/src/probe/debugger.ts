// What the CDP driver asks of the page's own world. Its requests come from that same world, so they carry live objects.

import { jsonSafe } from './json';

export const debuggerRequests = {
  'browser-mcp-plain'(event: Event): void {
    const { detail } = event as CustomEvent<{ value: unknown }>;
    detail.value = jsonSafe(detail.value);
  },
};
