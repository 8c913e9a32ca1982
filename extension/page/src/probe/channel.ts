// What the two worlds of a frame share. They talk by synchronous DOM events whose details are JSON text,
// the one kind of value that crosses worlds in every browser. The page can read and forge these events,
// so nothing secret travels here and the isolated world checks every answer.

import type { DialogAnswers, Upload } from '../protocol';

export const ASK = 'browser-mcp:1:ask';
export const ANSWER = 'browser-mcp:1:answer';
export const EVALUATED = 'browser-mcp:1:evaluated';
export const CAPTURE = 'browser-mcp:1:capture';
export const TRANSFER = 'browser-mcp:1:transfer';

export type Question =
  | { ask: 'ping' | 'watch' | 'unwatch' | 'pending' | 'caused' | 'report' | 'opens' | 'logs' | 'release' | 'effects' }
  | { ask: 'instrument'; answers: DialogAnswers | null }
  | { ask: 'evaluate'; ticket: string; code: string; args: unknown }
  | { ask: 'choose'; files: Upload[] }
  | { ask: 'transfer'; files: Upload[]; text?: string }
  | { ask: 'press'; down: boolean }
  | { ask: 'dropEffect'; effect: string };

const { parse, stringify } = JSON;

export function send(type: string, value: unknown): void {
  window.dispatchEvent(new CustomEvent(type, { detail: stringify(value ?? null) }));
}

export function received(event: Event): unknown {
  try {
    return parse((event as CustomEvent<string>).detail);
  } catch {
    return undefined;
  }
}

/** The probe's answer, or undefined where there is no probe. */
export function ask(question: Question): unknown {
  let answer: unknown;
  const hear = (event: Event) => (answer = received(event));
  window.addEventListener(ANSWER, hear);
  send(ASK, question);
  window.removeEventListener(ANSWER, hear);
  return answer;
}

/** Listens on the window until the returned function is called, even across `document.open()`, which erases listeners. */
export function listen(listeners: Record<string, (event: Event) => void>): () => void {
  const entries = Object.entries(listeners);
  const attach = () => entries.forEach(([type, listener]) => window.addEventListener(type, listener, { capture: true, passive: true }));
  const observer = new MutationObserver(attach);
  observer.observe(document, { childList: true });
  attach();
  return () => {
    observer.disconnect();
    entries.forEach(([type, listener]) => window.removeEventListener(type, listener, true));
  };
}

const waiting: (() => void)[] = [];
let channel: MessageChannel | undefined;

/** Runs after the tasks that are queued now. Unlike a timer or an animation frame, a message is not held up in a hidden tab. */
export function nextTurn(run: () => void): void {
  if (!channel) {
    channel = new MessageChannel();
    channel.port1.addEventListener('message', () => waiting.shift()?.());
    channel.port1.start();
  }
  waiting.push(run);
  channel.port2.postMessage(null);
}

export async function turns(count = 1): Promise<void> {
  for (let turn = 0; turn < count; turn++) await new Promise<void>(nextTurn);
}
