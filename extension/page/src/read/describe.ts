import { inPass } from '../dom/pass';
import { attr, isPageRoot, tagOf } from '../dom/safe';
import { clip, collapse } from '../dom/text';
import { idOf } from '../ids';
import type { Line } from '../protocol';
import { isControl, labelOf } from './control';
import { controlLine, statesOf } from './line';
import { nameOf } from './name';
import { leadingText } from './plain';
import { roleOf } from './role';

const MAX_TEXT = 120;

export const isFrame = (el: Element): boolean => tagOf(el) === 'iframe' || tagOf(el) === 'frame';

export const frameName = (el: Element): string => clip(nameOf(el) || collapse(attr(el, 'name') ?? ''), MAX_TEXT);

function textOf(el: Element): string {
  if (isControl(el)) return labelOf(el);
  return isPageRoot(el) ? '' : nameOf(el) || leadingText(el, MAX_TEXT);
}

/** Any element as one line, with an id and a role. */
export function describe(el: Element): Line {
  return inPass(() => {
    const role = roleOf(el);
    if (isFrame(el)) return { kind: 'frame', role: 'iframe', text: frameName(el), id: idOf(el) };
    if (isControl(el)) return { ...controlLine(el, role), id: idOf(el) };
    const shownRole = isPageRoot(el) ? 'document' : role === 'none' ? 'generic' : role;
    const states = statesOf(el, role);
    return { kind: 'control', role: shownRole, text: clip(textOf(el), MAX_TEXT), id: idOf(el), ...(states.length ? { states } : {}) };
  });
}

/** A few words for an error, such as `dialog "Cookies"` or `div#overlay "Loading…"`. */
export function brief(el: Element): string {
  return inPass(() => {
    const role = roleOf(el);
    const id = collapse(attr(el, 'id') ?? '');
    const [className] = collapse(attr(el, 'class') ?? '').split(' ');
    const selector = clip(tagOf(el) + (id ? `#${id}` : className ? `.${className}` : ''), 60);
    const text = clip(isFrame(el) ? frameName(el) : textOf(el), 60);
    const kind = role === 'generic' || role === 'none' || !text ? selector : role;
    return text ? `${kind} ${JSON.stringify(text)}` : kind;
  });
}
