// What a site keeps in the browser. An isolated world shares all of it with the page.

import { refused } from './errors';

type Area = 'local' | 'session';
type Kind = 'localStorage' | 'cache' | 'indexedDB' | 'serviceWorkers';

export interface StorageOps {
  listStorage(args: { area: Area; maxChars: number }): [key: string, value: string][];
  /** Gives the tool's result. */
  useStorage(args: { area: Area; action: 'get' | 'set' | 'remove' | 'clear'; key: string; value: string }): object;
  clearSiteData(args: { origin: string; kinds: Kind[] }): Promise<void>;
}

function storageOf(area: Area): Storage {
  try {
    const storage = area === 'local' ? localStorage : sessionStorage;
    if (storage) return storage;
  } catch {
    // Refused below, like a storage that is switched off.
  }
  throw refused(`This page has no ${area}Storage: it has no origin, or the browser blocks its site data.`);
}

function deleteDatabase(name: string): Promise<void> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.deleteDatabase(name);
    request.addEventListener('success', () => resolve());
    request.addEventListener('error', () => reject(refused(`The database "${name}" could not be deleted: ${String(request.error)}`)));
    request.addEventListener('blocked', () => reject(refused(`A page holds the database "${name}" open. It is deleted once the site's tabs are closed.`)));
  });
}

// The Cache API and service workers exist only on secure pages.
const ERASERS: Record<Kind, () => Promise<void>> = {
  async localStorage() {
    storageOf('local').clear();
  },
  async cache() {
    if (isSecureContext) await Promise.all(Array.from(await caches.keys(), (name) => caches.delete(name)));
  },
  async indexedDB() {
    await Promise.all(Array.from(await indexedDB.databases(), ({ name }) => deleteDatabase(name ?? '')));
  },
  async serviceWorkers() {
    if ('serviceWorker' in navigator) await Promise.all(Array.from(await navigator.serviceWorker.getRegistrations(), (worker) => worker.unregister()));
  },
};

export const storageOps: StorageOps = {
  listStorage({ area, maxChars }) {
    const storage = storageOf(area);
    const keys = Array.from({ length: storage.length }, (_, index) => storage.key(index) ?? '');
    keys.sort();
    return keys.map((key) => [key, storage.getItem(key)?.slice(0, maxChars) ?? '']);
  },

  useStorage({ area, action, key, value }) {
    const storage = storageOf(area);
    if (action === 'clear') {
      const count = storage.length;
      storage.clear();
      return { cleared: true, count };
    }
    const old = storage.getItem(key);
    if (action === 'get') return { exists: old !== null, key, value: old };
    if (action === 'remove') {
      storage.removeItem(key);
      return { removed: old !== null, key };
    }
    try {
      storage.setItem(key, value);
    } catch {
      throw refused(`The value does not fit in the site's ${area}Storage. Nothing was changed.`);
    }
    return { set: true, key };
  },

  async clearSiteData({ origin, kinds }) {
    if (location.origin !== origin) throw refused('The tab has left that site, so nothing was cleared.');
    await Promise.all(kinds.map((kind) => ERASERS[kind]()));
  },
};
