// Whether an action is taking the frame to another document, opening a tab or starting a download.

import { listen } from '../probe/channel';
import { opensNewTab, staysInFrame } from '../probe/targets';
import type { Settled } from '../protocol';
import { closest } from './elements';
import { elementAt } from './hit';

interface NavigateEvent extends Event {
  destination: { sameDocument: boolean; url: string };
  downloadRequest: string | null;
}

function baseTarget(): string {
  return document.querySelector('base[target]')?.getAttribute('target') ?? '';
}

export function linkOf(element: Element | undefined): { url: string; target: string; download: boolean } | undefined {
  const href = element?.getAttribute('href');
  if (!element || typeof href !== 'string' || !URL.canParse(href, document.baseURI)) return undefined;
  return { url: new URL(href, document.baseURI).href, target: element.getAttribute('target') ?? baseTarget(), download: element.hasAttribute('download') };
}

/** By attribute, since a field named `target` or `action` shadows the form's property. */
function formSetting({ submitter, target }: SubmitEvent, name: string): string | null {
  return submitter?.getAttribute(`form${name}`) ?? (target instanceof Element ? target.getAttribute(name) : null);
}

export function formTarget(event: SubmitEvent): string {
  return formSetting(event, 'target') ?? baseTarget();
}

/** The address that a GET form asks for. */
export function formAddress(event: SubmitEvent): string | undefined {
  const action = formSetting(event, 'action') || location.href;
  if (!/^(get)?$/i.test(formSetting(event, 'method') ?? '') || !(event.target instanceof HTMLFormElement) || !URL.canParse(action, document.baseURI)) return undefined;
  const query = new URLSearchParams();
  new FormData(event.target, event.submitter).forEach((value, name) => query.append(name, typeof value === 'string' ? value : value.name));
  const url = new URL(action, document.baseURI);
  url.search = query.toString();
  return url.href;
}

function loadsDocument(url: string): boolean {
  const withoutHash = (address: string) => address.split('#')[0];
  return /^(https?|file):/.test(url) && !(url.includes('#') && withoutHash(url) === withoutHash(location.href));
}

type Departure = Pick<Settled, 'leaving' | 'opensTab' | 'downloads'>;

export class Departures {
  /** Each is judged later, once the page has had its chance to cancel the event. */
  #signs: (() => Departure | undefined)[] = [];
  #destination: string | undefined;
  readonly #navigation = (window as { navigation?: EventTarget }).navigation;
  readonly #stop = listen({
    click: (event) => this.#onClick(event),
    auxclick: (event) => this.#onClick(event),
    submit: (event) => this.#onSubmit(event as SubmitEvent),
    beforeunload: (event) => this.#unlessCancelled(event, { leaving: true }),
  });

  readonly #onNavigate = (event: Event) => {
    const { destination, downloadRequest } = event as NavigateEvent;
    // This event has the last word on what a click or a submission foretold.
    if (!destination.sameDocument) {
      this.#forgetLeaving();
      this.#destination = destination.url;
    }
    if (typeof downloadRequest === 'string') this.#unlessCancelled(event, { downloads: true });
    else if (!destination.sameDocument && loadsDocument(destination.url)) this.#unlessCancelled(event, { leaving: true });
  };

  /** A router kept the navigation within the document. */
  readonly #onStay = () => {
    if (location.href === this.#destination) this.#forgetLeaving();
  };

  constructor() {
    this.#subscribe('addEventListener');
  }

  #subscribe(method: 'addEventListener' | 'removeEventListener'): void {
    if (!(this.#navigation instanceof EventTarget)) return;
    this.#navigation[method]('navigate', this.#onNavigate);
    this.#navigation[method]('currententrychange', this.#onStay);
  }

  #forgetLeaving(): void {
    this.#signs = this.#signs.filter((sign) => !sign()?.leaving);
  }

  #unlessCancelled(event: Event, departure: Departure): void {
    this.#signs.push(() => (event.defaultPrevented ? undefined : departure));
  }

  #onClick(event: Event): void {
    const [first] = event.composedPath();
    if (!(event instanceof MouseEvent) || event.button > 1 || !(first instanceof Element)) return;
    const inClosedRoot = event.detail > 0 && first.children.length === 0 ? elementAt({ x: event.clientX, y: event.clientY }) : undefined;
    const anchor = closest(first, 'a[href], area[href]') ?? closest(inClosedRoot ?? null, 'a[href]');
    const link = anchor instanceof HTMLElement && anchor.isContentEditable ? undefined : linkOf(anchor);
    if (!link || link.url.startsWith('javascript:')) return;
    if (link.download) this.#unlessCancelled(event, { downloads: true });
    else if (opensNewTab(link.target) || event.button === 1 || event.ctrlKey || event.metaKey) this.#unlessCancelled(event, { opensTab: true });
    else if (staysInFrame(link.target) && loadsDocument(link.url)) this.#unlessCancelled(event, { leaving: true });
  }

  #onSubmit(event: SubmitEvent): void {
    // Only the browser's own submit event submits.
    if (!event.isTrusted || /^dialog$/i.test(formSetting(event, 'method') ?? '') || /^\s*(javascript|mailto):/i.test(formSetting(event, 'action') ?? '')) return;
    const target = formTarget(event);
    if (staysInFrame(target)) this.#unlessCancelled(event, { leaving: true });
    else if (opensNewTab(target)) this.#unlessCancelled(event, { opensTab: true });
  }

  seen(): Departure {
    return Object.assign({}, ...this.#signs.map((sign) => sign())) as Departure;
  }

  stop(): void {
    this.#stop();
    this.#subscribe('removeEventListener');
  }
}
