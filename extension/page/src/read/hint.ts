// Clues to what an element without a name is for.
import { attr, isField, queryAllIn, rawTextOf, tagOf } from '../dom/safe';
import { clip, collapse, hasLetters } from '../dom/text';

const ICON_CLASS = /^(?:fa|bi|mdi|ri|ti|pi|ph|bx|la|glyphicon|octicon|codicon|lucide|feather|anticon|dashicons|ion|icons?|ico)[-_]+(.+)$|^(.+?)[-_]?icon$/i;
const ICON_STYLE = /^(?:solid|regular|light|thin|brands|duotone|outlined?|fw|lg|sm|xs|xl|\d+x?|spin|small|medium|large|button|btn|only|left|right|wrapper|container|svg|has|with|mat|material)$/i;
const ACTION_CLASS = /(?:^|[-_\s])(close|delete|destroy|remove|edit|search|menu|next|prev|previous|toggle|expand|collapse|copy|share|play|pause|add|clear|back)(?:$|[-_\s])/i;
const TOOLTIPS = ['aria-label', 'title', 'alt', 'data-tooltip', 'data-title', 'data-original-title', 'data-bs-title', 'data-tip'];
export const TEST_IDS = ['data-testid', 'data-test-id', 'data-test', 'data-cy', 'data-qa'];

type Clue = (el: Element) => string | null | undefined;

const firstAttr = (el: Element, names: string[]) => names.map((name) => attr(el, name)).find((value) => value?.trim());

/** Generated names, such as `:r1:` or a hash, tell nothing. */
const readable = (name: string | null | undefined) => (name && hasLetters(name) && !/[:«]|\d{4}|^_r_|[\da-f]{12}/i.test(name) ? name : undefined);

function fileName(url: string | null): string | undefined {
  if (!url || /^(?:data|blob):/.test(url)) return undefined;
  return readable(url.split(/[?#]/)[0]?.split('/').pop()?.replace(/\.\w+$/, ''));
}

const tooltip: Clue = (el) => firstAttr(el, TOOLTIPS) ?? (tagOf(el) === 'title' ? rawTextOf(el) : undefined);

const picture: Clue = (el) => {
  if (tagOf(el) === 'img') return fileName(attr(el, 'src'));
  if (tagOf(el) === 'use') return readable((attr(el, 'href') ?? attr(el, 'xlink:href'))?.split('#')[1]);
  return firstAttr(el, ['data-icon', 'data-lucide', 'icon']);
};

const iconClass: Clue = (el) => {
  const names = (attr(el, 'class') ?? '').split(/\s+/).map((name) => ICON_CLASS.exec(name));
  return names.map((found) => found?.[1] ?? found?.[2]).find((name) => name && !ICON_STYLE.test(name));
};

const testId: Clue = (el) => firstAttr(el, TEST_IDS);

function firstClue(el: Element, clues: Clue[]): string | undefined {
  const parts = [el, ...queryAllIn(el, '*').slice(0, 12)];
  for (const clue of clues) {
    for (const part of parts) {
      const found = collapse(clue(part) ?? '');
      if (found) return clip(found, 60);
    }
  }
  return undefined;
}

/** What the icon in an element shows. */
export const iconHint = (el: Element): string => firstClue(el, [tooltip, picture, iconClass]) ?? '';

export function controlHint(el: Element): string {
  const href = attr(el, 'href');
  const hint = isField(el)
    ? (readable(el.name) ?? testId(el) ?? readable(el.id))
    : (attr(el, 'data-placeholder') ??
      firstClue(el, [tooltip, picture, iconClass, testId]) ??
      readable(attr(el, 'id')) ??
      readable(attr(el, 'name')) ??
      ACTION_CLASS.exec(attr(el, 'class') ?? '')?.[1] ??
      (href && !/^(?:#$|javascript:|data:)/i.test(href) ? href : undefined));
  return clip(collapse(hint ?? ''), 60);
}
