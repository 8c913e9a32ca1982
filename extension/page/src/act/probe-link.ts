// The isolated world's side of the probe. The page can forge any answer, so each is cut to its shape and size.

import { refused } from '../errors';
import { ask, EVALUATED, listen, received, TRANSFER, turns } from '../probe/channel';
import { newTransfer } from '../probe/files';
import type { DialogRecord, Logs, Settled, Upload } from '../protocol';

const MOST_ITEMS = 200;
const LONGEST_TEXT = 2000;
const LONGEST_URL = 65_536;

function fields(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
}

function list<T>(value: unknown, each: (item: unknown) => T): T[] {
  return Array.isArray(value) ? value.slice(-MOST_ITEMS).map(each) : [];
}

function text(value: unknown): string {
  return typeof value === 'string' ? value.slice(0, LONGEST_TEXT) : '';
}

function count(value: unknown): number {
  return typeof value === 'number' && Number.isSafeInteger(value) && value > 0 ? value : 0;
}

function dialog(value: unknown): DialogRecord {
  const { type, message, defaultPrompt, answer } = fields(value);
  return {
    type: type === 'confirm' || type === 'prompt' ? type : 'alert',
    message: text(message),
    ...(defaultPrompt === undefined ? {} : { defaultPrompt: text(defaultPrompt) }),
    answer: typeof answer === 'boolean' || answer === null ? answer : text(answer),
  };
}

export function pendingWork(): 'request' | 'timer' | undefined {
  const kind = ask({ ask: 'pending' });
  return kind === 'request' ? kind : kind ? 'timer' : undefined;
}

/** The pause between two input events, in which the page renders and its due timers run, in a hidden tab too. */
export async function breathe(): Promise<void> {
  await turns();
  if (document.hidden) pendingWork();
}

/** What the probe has seen since it was last asked. */
export function takeReport(): Pick<Settled, 'chooser' | 'opensTab' | 'downloads' | 'dialogs' | 'errors'> {
  const report = fields(ask({ ask: 'report' }));
  const dialogs = list(report['dialogs'], dialog);
  const errors = list(report['errors'], text);
  return {
    ...Object.fromEntries(['chooser', 'opensTab', 'downloads'].filter((flag) => report[flag] === true).map((flag) => [flag, true])),
    ...(dialogs.length > 0 && { dialogs }),
    ...(errors.length > 0 && { errors }),
  };
}

export function takeBlockedUrl(): string | undefined {
  const url = ask({ ask: 'opens' });
  return typeof url === 'string' && url.length <= LONGEST_URL && /^https?:\/\//.test(url) ? url : undefined;
}

export function drainLogs(): Logs {
  const logs = fields(ask({ ask: 'logs' }));
  return {
    messages: list(logs['messages'], fields).map((entry) => ({ type: text(entry['type']).slice(0, 10), text: text(entry['text']), ts: count(entry['ts']) })),
    errors: list(logs['errors'], fields).map((entry) => ({
      text: text(entry['text']),
      url: text(entry['url']),
      line: count(entry['line']),
      column: count(entry['column']),
      ts: count(entry['ts']),
    })),
    dialogs: list(logs['dialogs'], dialog),
  };
}

export function evaluate({ code, args }: { code: string; args: unknown }): Promise<{ value?: unknown }> {
  const ticket = Math.random().toString(36);
  return new Promise((resolve, reject) => {
    const stop = listen({
      [EVALUATED](event) {
        const result = fields(received(event));
        if (result['ticket'] !== ticket) return;
        stop();
        if ('error' in result) reject(refused(text(result['error'])));
        else resolve('value' in result ? { value: result['value'] } : {});
      },
    });
    if (ask({ ask: 'evaluate', ticket, code, args }) === true) return;
    stop();
    reject(refused("Code cannot run here: the browser or the page's Content Security Policy (CSP) keeps scripts out of the page's own world."));
  });
}

/** Hands files to the chooser that the probe holds. False when it holds none. */
export function fillHeldChooser(files: Upload[]): boolean {
  const { held, problem } = fields(ask({ ask: 'choose', files }));
  if (problem) throw refused(text(problem));
  return held === true;
}

/** A DataTransfer that the page can read. */
export function pageTransfer(files: Upload[], plainText?: string): DataTransfer {
  let lent: DataTransfer | null | undefined;
  const take = (event: Event) => (lent = (event as DragEvent).dataTransfer);
  window.addEventListener(TRANSFER, take);
  ask({ ask: 'transfer', files, ...(plainText !== undefined && { text: plainText }) });
  window.removeEventListener(TRANSFER, take);
  return lent ?? newTransfer(files, plainText);
}

/** The effects that the page set on the last `pageTransfer`; empty where they are not known. */
export function transferEffects(): { drop: string; allowed: string } {
  const { drop, allowed } = fields(ask({ ask: 'effects' }));
  return { drop: text(drop), allowed: text(allowed) };
}
