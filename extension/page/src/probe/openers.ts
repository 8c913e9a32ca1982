// What an action opens outside the document: file choosers, which are held back, tabs and downloads.

import type { Upload } from '../protocol';
import { listen } from './channel';
import { fillFileInput, isFileInput, newTransfer, toFile } from './files';
import type { Hooks } from './hooks';
import { isInstrumented } from './logs';
import { opensNewTab } from './targets';
import { isWatching, noteCause } from './work';

interface Opened {
  chooser?: true;
  opensTab?: true;
  downloads?: true;
}

let opened: Opened = {};
let blockedUrl: string | undefined;
let held: ((files: Upload[]) => string | undefined) | undefined;

function hold(input: HTMLInputElement): void {
  opened.chooser = true;
  held = (files) => fillFileInput(input, newTransfer(files).files);
}

/** Hears the click that `fire` causes after the element's own listeners, which may cancel it. */
function aroundClick(element: unknown, fire: () => unknown): unknown {
  if (!isWatching() || !(isFileInput(element) || element instanceof HTMLAnchorElement)) return fire();
  element.addEventListener('click', onClick);
  try {
    return fire();
  } finally {
    element.removeEventListener('click', onClick);
  }
}

function onClick(event: Event): void {
  const element = event.currentTarget;
  if (event.defaultPrevented || !isWatching()) return;
  if (isFileInput(element)) {
    event.preventDefault();
    hold(element);
  } else if (element instanceof HTMLAnchorElement && !element.isConnected) {
    if (element.hasAttribute('download')) opened.downloads = true;
    else if (opensNewTab(element.target)) {
      opened.opensTab = true;
      if (!popupsMayBeBlocked()) return;
      event.preventDefault();
      blockedUrl = element.href;
    }
  }
}

function popupsMayBeBlocked(): boolean {
  return isInstrumented() && !navigator.userActivation?.isActive;
}

function openWindow(call: (...args: unknown[]) => unknown, args: unknown[]): unknown {
  if (!isWatching() || !opensNewTab(String(args[1] || '_blank'))) return call(...args);
  const url = String(args[0] ?? '');
  // With `noopener` the result is null either way, so a blocked window could not be told from an opened one.
  const detached = /noopener|noreferrer/i.test(String(args[2]));
  const mayBeBlocked = popupsMayBeBlocked();
  const result = detached && mayBeBlocked ? null : call(...args);
  const blocked = !result && mayBeBlocked;
  if (blocked && url) blockedUrl = new URL(url, document.baseURI).href;
  if (!blocked || url) opened.opensTab = true;
  return result;
}

export function hookOpeners(hooks: Hooks): void {
  hooks.wrap(window, 'open', openWindow);
  hooks.wrap(HTMLElement.prototype, 'click', (call, args, self) => aroundClick(self, () => call(...args)));
  hooks.wrap(EventTarget.prototype, 'dispatchEvent', (call, args, self) => aroundClick(self, () => call(...args)));
  hooks.wrap(HTMLInputElement.prototype, 'showPicker', (call, args, self) => (isWatching() && isFileInput(self) ? hold(self) : call(...args)));
  hooks.wrap(window, 'showOpenFilePicker', (call, args) => {
    if (!isWatching()) return call(...args);
    opened.chooser = true;
    return new Promise((resolve) => {
      held = (files) => void resolve(files.map(toFile).map((file) => ({ kind: 'file', name: file.name, getFile: () => Promise.resolve(file) })));
    });
  });
  hooks.onRemove(
    listen({
      click(event) {
        const [target] = event.composedPath();
        if (isWatching() && isFileInput(target)) target.addEventListener('click', onClick, { once: true });
      },
    }),
  );
  hooks.onRemove(() => (held = undefined));
}

export function takeOpened(): Opened {
  const taken = opened;
  opened = {};
  return taken;
}

export function takeBlockedUrl(): string | undefined {
  const taken = blockedUrl;
  blockedUrl = undefined;
  return taken;
}

export function choose(files: Upload[]): { held: boolean; problem?: string | undefined } {
  if (!held) return { held: false };
  noteCause();
  const problem = held(files);
  if (!problem) held = undefined;
  return { held: true, problem };
}
