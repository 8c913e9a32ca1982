// Turns any value of the page into one that JSON can carry.

const DEEPEST = 64;
/** Shared objects are written out each time, so a small graph can unfold without end. */
const MOST_VALUES = 1_000_000;

function nodeText(node: Node): string {
  if (!(node instanceof Element)) return node instanceof CharacterData ? node.data : `[${node.nodeName}]`;
  const attributes = ['id', 'class', 'name', 'type', 'href'].filter((name) => node.hasAttribute(name));
  const opening = [node.localName, ...attributes.map((name) => `${name}="${node.getAttribute(name)?.slice(0, 100)}"`)].join(' ');
  return `<${opening}>${(node.textContent ?? '').replace(/\s+/g, ' ').trim().slice(0, 100)}`;
}

export function jsonSafe(root: unknown, most = MOST_VALUES): unknown {
  const ancestors: object[] = [];
  let left = most;

  function convert(value: unknown): unknown {
    if (--left < 0) return '[Too large]';
    if (typeof value === 'bigint' || typeof value === 'symbol') return value.toString();
    if (typeof value === 'number') return Number.isFinite(value) ? value : String(value);
    if (typeof value === 'function') return `[Function ${value.name || 'anonymous'}]`;
    if (typeof value !== 'object' || value === null) return value;
    if (ancestors.includes(value)) return '[Circular]';
    if (ancestors.length >= DEEPEST) return '[Too deep]';
    ancestors.push(value);
    try {
      return convertObject(value);
    } catch (error) {
      return `[Unreadable: ${String(error)}]`;
    } finally {
      ancestors.pop();
    }
  }

  function convertAll<T>(items: Iterable<T>, each: (item: T) => unknown): unknown[] {
    const converted = [];
    for (const item of items) {
      converted.push(each(item));
      if (left < 0) break;
    }
    return converted;
  }

  function convertEntries(entries: Iterable<[unknown, unknown]>): unknown {
    return Object.fromEntries(convertAll(entries, ([key, item]) => [String(key), convert(item)]) as [string, unknown][]);
  }

  function convertObject(value: object): unknown {
    if (value instanceof Node) return nodeText(value);
    if (Reflect.get(value, 'window') === value) return '[Window]';
    if (value instanceof Error) return { name: value.name, message: value.message };
    if (value instanceof RegExp) return String(value);
    if (value instanceof ArrayBuffer) return `[ArrayBuffer of ${value.byteLength} bytes]`;
    if (value instanceof Map && Array.from(value.keys()).every((key) => typeof key !== 'object')) return convertEntries(value);
    if (Symbol.iterator in value) return convertAll(value as Iterable<unknown>, convert);
    if ('toJSON' in value && typeof value.toJSON === 'function') return convert(value.toJSON());
    return convertEntries(Object.entries(value));
  }

  return convert(root);
}
