// Page errors and, under instrumentation, dialogs and the console.

import type { DialogAnswers, DialogRecord, Logs } from '../protocol';
import { listen } from './channel';
import { Hooks } from './hooks';
import { jsonSafe } from './json';
import { isWatching } from './work';

const MOST_KEPT = 200;
const LONGEST_TEXT = 2000;
const MOST_LOGGED_VALUES = 100;

const hooks = new Hooks();
let answers: DialogAnswers | null = null;
let logs: Logs = { messages: [], errors: [], dialogs: [] };
let news: { errors: string[]; dialogs: DialogRecord[] } = { errors: [], dialogs: [] };

function keep<T>(list: T[], item: T): void {
  if (list.push(item) > MOST_KEPT) list.shift();
}

export function textOf(value: unknown): string {
  if (value instanceof Error) return `${value.name}: ${value.message}`.slice(0, LONGEST_TEXT);
  const safe = jsonSafe(value, MOST_LOGGED_VALUES);
  return (typeof safe === 'object' ? JSON.stringify(safe) : String(safe)).slice(0, LONGEST_TEXT);
}

function consoleText([first, ...rest]: unknown[]): string {
  const head =
    typeof first === 'string'
      ? first.replace(/%[sdifoOc]/g, (mark) => {
          if (rest.length === 0) return mark;
          const value = rest.shift();
          return mark === '%c' ? '' : textOf(value);
        })
      : textOf(first);
  return [head, ...rest.map(textOf)].join(' ').slice(0, LONGEST_TEXT);
}

function noteError(text: string, url = '', line = 0, column = 0): void {
  if (answers) keep(logs.errors, { text, url, line, column, ts: Date.now() });
  if (isWatching() && !news.errors.includes(text)) keep(news.errors, text);
}

export function hookErrors(owner: Hooks): void {
  owner.onRemove(
    listen({
      error(event) {
        if (event instanceof ErrorEvent) noteError(textOf(event.error ?? event.message), event.filename, event.lineno, event.colno);
      },
      unhandledrejection: (event) => noteError(`Unhandled rejection: ${textOf((event as PromiseRejectionEvent).reason)}`),
    }),
  );
}

function answerDialog(type: DialogRecord['type'], [message = '', defaultPrompt]: unknown[]): unknown {
  const answer = type === 'alert' ? true : type === 'confirm' ? answers?.confirm === true : (answers?.promptText ?? null);
  const record: DialogRecord = { type, message: String(message).slice(0, LONGEST_TEXT), answer };
  if (type === 'prompt' && defaultPrompt !== undefined) record.defaultPrompt = String(defaultPrompt).slice(0, LONGEST_TEXT);
  keep(logs.dialogs, record);
  keep(news.dialogs, record);
  return type === 'alert' ? undefined : answer;
}

export function instrument(given: DialogAnswers | null): void {
  answers = given;
  if (!given) return hooks.remove();
  if (hooks.installed) return;
  for (const type of ['alert', 'confirm', 'prompt'] as const) hooks.wrap(window, type, (_call, args) => answerDialog(type, args));
  // The print dialog would stop the page with nobody there to close it.
  hooks.wrap(window, 'print', () => undefined);
  let recording = false;
  for (const method of ['log', 'info', 'warn', 'error', 'debug']) {
    hooks.wrap(console, method, (call, args) => {
      // Reading a logged object runs its getters, which may log in turn.
      if (!recording && args.length > 0) {
        recording = true;
        try {
          keep(logs.messages, { type: method === 'warn' ? 'warning' : method, text: consoleText(args), ts: Date.now() });
        } finally {
          recording = false;
        }
      }
      return call(...args);
    });
  }
}

export function isInstrumented(): boolean {
  return answers !== null;
}

export function takeNews(): typeof news {
  const taken = news;
  news = { errors: [], dialogs: [] };
  return taken;
}

export function takeLogs(): Logs {
  const taken = logs;
  logs = { messages: [], errors: [], dialogs: [] };
  return taken;
}
