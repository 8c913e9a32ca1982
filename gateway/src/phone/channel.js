// The encrypted exchange with the extension. docs/handoff.md gives the format.
import { bytesOf } from "./shared.js";

const NONCE_BYTES = 12;
const ANSWER_MS = 35_000;

/**
 * @typedef {{tab: number, site: string, mark: string, jpeg?: string, dialog?: {type: string, message: string, text: string}}} Sight
 * @typedef {{epoch: string, count: number, problem?: string, who?: string, reason?: string, msLeft?: number, sight?: Sight}} Answer
 */

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(bytes: Uint8Array) => string} */
const base64Of = (bytes) => btoa(String.fromCharCode(...bytes));
/** @type {(text: string) => Uint8Array<ArrayBuffer>} */
const encode = (text) => new TextEncoder().encode(text);

export class Channel {
  #key;
  #context;
  #epoch = "";
  #count = 0;

  /** @param {CryptoKey} key @param {string} handoff */
  constructor(key, handoff) {
    this.#key = key;
    this.#context = `browser-mcp handoff 1\n${handoff}\n`;
  }

  /**
   * Sends a message once. After a 409 the next one will be fresh.
   * @param {Record<string, unknown>} message
   * @returns {Promise<Answer>}
   */
  async send(message) {
    const iv = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
    const clear = encode(JSON.stringify({ ...message, epoch: this.#epoch, count: ++this.#count }));
    const sealed = await crypto.subtle.encrypt({ name: "AES-GCM", iv, additionalData: encode(`${this.#context}phone`) }, this.#key, clear);
    const body = base64Of(Uint8Array.of(...iv, ...new Uint8Array(sealed)));
    const response = await fetch(location.pathname, { method: "POST", body, credentials: "omit", signal: AbortSignal.timeout(ANSWER_MS) });
    /** @type {{data?: string, error?: string}} */
    const { data, error } = await response.json().catch(() => ({}));
    const answer = data === undefined ? undefined : await this.#open(bytesOf(data), iv);
    if (answer) [this.#epoch, this.#count] = [answer.epoch, Math.max(this.#count, answer.count)];
    if (!response.ok || !answer) throw new Refusal(response.status, error ?? `the gateway answered ${response.status}`);
    return answer;
  }

  /**
   * An answer opens only with the nonce of the message that it answers.
   * @param {Uint8Array<ArrayBuffer>} bytes @param {Uint8Array} asked
   * @returns {Promise<Answer>}
   */
  async #open(bytes, asked) {
    const cipher = { name: "AES-GCM", iv: bytes.subarray(0, NONCE_BYTES), additionalData: encode(`${this.#context}browser\n${base64Of(asked)}`) };
    const clear = await crypto.subtle.decrypt(cipher, this.#key, bytes.subarray(NONCE_BYTES)).catch(() => {
      throw new Error("the answer did not come from your browser");
    });
    return JSON.parse(new TextDecoder().decode(clear));
  }
}
