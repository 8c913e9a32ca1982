// Follows the requests and short timers that an action starts. Work belongs to the action when it begins
// within a few tasks of an input event or of other such work, which covers the schedulers of frameworks.

import { listen, nextTurn } from './channel';
import type { Callable, Hooks } from './hooks';

const LONGEST_TIMER_MS = 1000;
/** Frames and timers this short are steps of one job more often than ticks of a clock, so they may repeat a little. */
const BRIEF_MS = 20;
const BRIEF_REPEATS = 2;
const LONGEST_CHAIN = 16;
const CAUSE_TURNS = 6;
/** For the debugger to tell the engine of a request that the probe cannot see. */
const UNSEEN_MS = 100;
const INPUT_EVENTS =
  'pointerover pointermove pointerdown pointerup mousedown mouseup click dblclick contextmenu touchstart touchend keydown keyup beforeinput input change paste focusin dragstart dragenter dragover drop dragend submit wheel scroll';

interface Job {
  kind: 'request' | 'timer' | 'frame';
  /** What led to this job, and the job itself. A step that comes round again is a clock or a poll. */
  chain: string[];
  due?: number;
  run?: () => void;
  isDone?: () => boolean;
}

const now = performance.now.bind(performance);
const jobs = new Map<unknown, Job>();
const unseen = new Set<string>();
let watching = false;
let cause: string[] | undefined;
let turnsLeft = 0;
let causedAt = -Infinity;
/** A page that took its own copy of `fetch` before the hook was in place shows that only by reading the replies. */
let fetchesBy: 'hook' | 'own copy' | undefined;

function countDown(): void {
  if (--turnsLeft > 0) nextTurn(countDown);
  else cause = undefined;
}

function openCause(chain: string[]): void {
  cause = chain;
  causedAt = now();
  if (turnsLeft === 0) nextTurn(countDown);
  turnsLeft = CAUSE_TURNS;
}

/** A page's own handler may hear that a job is done before the probe does. */
function currentCause(): string[] | undefined {
  for (const [key, job] of jobs) if (job.isDone?.()) finish(key);
  return cause;
}

/** The chain for a new job, or undefined when it is not the action's to wait for. */
function extend(step: () => string, repeats = 0): string[] | undefined {
  const chain = watching ? currentCause() : undefined;
  if (!chain || chain.length >= LONGEST_CHAIN) return undefined;
  const name = step();
  return chain.filter((earlier) => earlier === name).length > repeats ? undefined : [...chain, name];
}

function finish(key: unknown): void {
  const job = jobs.get(key);
  if (!job) return;
  jobs.delete(key);
  openCause(job.chain);
}

/** Polls tell their rounds apart by a counter or a time in the query. */
function requestStep(url: unknown, body: unknown): string {
  const address = url instanceof Request ? url.url : String(url);
  return `${address.replace(/=[\d.]+/g, '=')} ${typeof body === 'string' ? body.slice(0, 200).replace(/\d+/g, '') : ''}`;
}

/** The chain for a request that was not seen to start. An address that comes round again is a poll. */
function unseenRequest(url: string): string[] | undefined {
  const step = requestStep(url.replace(/\?\d+$/, ''), undefined);
  if (unseen.has(step) || unseen.size >= LONGEST_CHAIN) return undefined;
  unseen.add(step);
  return [step];
}

function follow(result: unknown, chain: string[] | undefined): unknown {
  if (!chain) return result;
  const key = {};
  jobs.set(key, { kind: 'request', chain });
  // The page gets the derived promise, so that a rejection which it ignores is still reported as unhandled.
  return Promise.resolve(result).finally(() => finish(key));
}

/** Follows an object that reports its end by an event. */
function followUntilDone(source: XMLHttpRequest | FileReader, type: string, chain: string[] | undefined): void {
  if (!chain || source.readyState === source.DONE) return;
  jobs.set(source, { kind: 'request', chain, isDone: () => source.readyState === source.DONE });
  const onEvent = () => {
    if (source.readyState !== source.DONE) return;
    source.removeEventListener(type, onEvent);
    finish(source);
  };
  source.addEventListener(type, onEvent);
}

/** Pages read a chosen file before they show or send it. */
function hookFileReads(hooks: Hooks): void {
  for (const reader of ['readAsArrayBuffer', 'readAsBinaryString', 'readAsDataURL', 'readAsText']) {
    hooks.wrap(FileReader.prototype, reader, (call, args, self) => {
      const result = call(...args);
      followUntilDone(self as FileReader, 'loadend', currentCause());
      return result;
    });
  }
  for (const reader of ['text', 'arrayBuffer', 'bytes']) {
    hooks.wrap(Blob.prototype, reader, (call, args) => follow(call(...args), currentCause()));
  }
}

function hookRequests(hooks: Hooks): void {
  const replyChain = ({ url }: Response) => {
    // A reply that the page made itself has no address.
    if (url) fetchesBy ??= 'own copy';
    return watching ? (currentCause() ?? (fetchesBy === 'own copy' ? unseenRequest(url) : undefined)) : undefined;
  };
  hooks.wrap(window, 'fetch', (call, args) => {
    fetchesBy = 'hook';
    const init = args[1] as RequestInit | null | undefined;
    const beacon = init?.keepalive || init?.mode === 'no-cors';
    return follow(call(...args), beacon ? undefined : extend(() => requestStep(args[0], init?.body)));
  });
  for (const reader of ['json', 'text', 'blob', 'arrayBuffer', 'bytes', 'formData']) {
    hooks.wrap(Response.prototype, reader, (call, args, self) => follow(call(...args), replyChain(self as Response)));
  }
  const urls = new WeakMap<object, unknown>();
  hooks.wrap(XMLHttpRequest.prototype, 'open', (call, args, self) => {
    const result = call(...args);
    urls.set(self as object, args[1]);
    jobs.delete(self);
    return result;
  });
  hooks.wrap(XMLHttpRequest.prototype, 'send', (call, args, self) => {
    const request = self as XMLHttpRequest;
    const chain = extend(() => requestStep(urls.get(request), args[0]));
    const result = call(...args);
    followUntilDone(request, 'readystatechange', chain);
    return result;
  });
}

function hookSchedule(hooks: Hooks, kind: 'timer' | 'frame', start: string, stop: string): void {
  const cancel = Reflect.get(window, stop) as Callable;
  hooks.wrap(window, start, (call, args) => {
    const [callback, ...rest] = args;
    const delay = kind === 'timer' ? Number(rest[0]) || 0 : 0;
    if (typeof callback !== 'function' || delay > LONGEST_TIMER_MS) return call(...args);
    const chain = extend(() => `${Math.round(delay / 50)} ${String(callback).slice(0, 200)}`, delay <= BRIEF_MS ? BRIEF_REPEATS : 0);
    if (!chain) return call(...args);
    const fire = (...given: unknown[]): unknown => {
      finish(key);
      return Reflect.apply(callback, window, given);
    };
    const handle = call(fire, ...rest);
    const key = `${kind} ${Number(handle)}`;
    const run = () => {
      cancel.call(window, handle);
      fire(...(kind === 'timer' ? rest.slice(1) : [now()]));
    };
    jobs.set(key, { kind, chain, due: now() + delay, run });
    return handle;
  });
  hooks.wrap(window, stop, (call, args) => {
    if (jobs.size > 0) jobs.delete(`${kind} ${Number(args[0])}`);
    return call(...args);
  });
}

export function hookWork(hooks: Hooks): void {
  hookRequests(hooks);
  hookFileReads(hooks);
  hookSchedule(hooks, 'timer', 'setTimeout', 'clearTimeout');
  hookSchedule(hooks, 'frame', 'requestAnimationFrame', 'cancelAnimationFrame');
  hooks.wrap(window, 'clearInterval', (call, args) => {
    if (jobs.size > 0) jobs.delete(`timer ${Number(args[0])}`);
    return call(...args);
  });
}

let stopListening: (() => void) | undefined;

export function watchWork(on: boolean): void {
  watching = on;
  cause = undefined;
  jobs.clear();
  unseen.clear();
  causedAt = -Infinity;
  stopListening?.();
  stopListening = on ? listen(Object.fromEntries(INPUT_EVENTS.split(' ').map((type) => [type, () => openCause([])]))) : undefined;
}

export function isWatching(): boolean {
  return watching;
}

export function isCaused(): boolean {
  return currentCause() !== undefined;
}

/** For input that the window cannot hear, such as a change on a detached element. */
export function noteCause(): void {
  if (watching) openCause([]);
}

/** The kind of work that is left. A hidden tab holds back timers and frames, so the action's own are run here once due. */
export function pendingWork(): Job['kind'] | null {
  let ran: Job['kind'] | null = null;
  if (document.hidden) {
    for (const [key, job] of Array.from(jobs)) {
      if (!jobs.has(key) || job.due === undefined || job.due > now()) continue;
      ran = job.kind;
      try {
        job.run?.();
      } catch (error) {
        reportError(error);
      }
    }
  }
  const kinds = Array.from(jobs.values(), (job) => job.kind);
  if (fetchesBy === 'own copy' && now() - causedAt < UNSEEN_MS) kinds.push('timer');
  return kinds.includes('request') ? 'request' : (kinds[0] ?? ran);
}
