// A pass is one synchronous reading of the page. Nothing changes during it, so answers are kept until it ends.

const caches: Map<unknown, unknown>[] = [];
let open = false;

export function inPass<T>(read: () => T): T {
  if (open) return read();
  open = true;
  try {
    return read();
  } finally {
    open = false;
    for (const cache of caches) if (cache.size) cache.clear();
  }
}

/** Wraps `compute` so that it runs once for each key in a pass. A call outside a pass is a pass of its own. */
export function perPass<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const cache = new Map<Key, Value>();
  caches.push(cache);
  return (key) => {
    if (!open) return inPass(() => compute(key));
    const known = cache.get(key);
    if (known !== undefined) return known;
    const value = compute(key);
    cache.set(key, value);
    return value;
  };
}
