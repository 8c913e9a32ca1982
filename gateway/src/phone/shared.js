// What both phone pages need. These scripts are served as written, so their types are in comments; tsc checks them strictly.

export const NEEDS_HTTPS = "This page needs HTTPS: a browser offers no encryption without it.";

/** @type {<T extends Element>(selector: string, kind: new () => T) => T} */
export function find(selector, kind) {
  const element = document.querySelector(selector);
  if (!(element instanceof kind)) throw new Error(`The page has no ${selector}`);
  return element;
}

/** @type {(base64: string) => Uint8Array<ArrayBuffer>} */
export function bytesOf(base64) {
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}

/** @type {(error: unknown) => string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @type {(mode: IDBTransactionMode, use: (keys: IDBObjectStore) => IDBRequest) => Promise<unknown>} */
function withKeys(mode, use) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("browser-mcp-phone", 1);
    opening.addEventListener("upgradeneeded", () => opening.result.createObjectStore("keys"));
    opening.addEventListener("error", () => reject(opening.error));
    opening.addEventListener("success", () => {
      const transaction = opening.result.transaction("keys", mode);
      const request = use(transaction.objectStore("keys"));
      transaction.addEventListener("complete", () => resolve(request.result));
      transaction.addEventListener("abort", () => reject(transaction.error));
      opening.result.close();
    });
  });
}

/**
 * Once kept, the key can be used but not read.
 * @type {(device: string, bytes: Uint8Array<ArrayBuffer>) => Promise<void>}
 */
export async function keepKey(device, bytes) {
  const key = await crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]);
  await withKeys("readwrite", (keys) => keys.put(key, device));
}

/** @type {(device: string) => Promise<CryptoKey | undefined>} */
export async function keyOf(device) {
  const key = await withKeys("readonly", (keys) => keys.get(device));
  return key instanceof CryptoKey ? key : undefined;
}
