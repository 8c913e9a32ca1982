// ARIA roles, explicit and implied by HTML.
import { perPass } from '../dom/pass';
import { attr, hasAttr, isInput, isSelect, matches, tagOf } from '../dom/safe';
import { isEditor } from '../dom/state';
import { flatClosest, flatParent } from '../dom/tree';

export const words = (list: string): Set<string> => new Set(list.split(' '));

export const WIDGET_ROLES = words(
  'button checkbox combobox file link menuitem menuitemcheckbox menuitemradio option radio searchbox slider spinbutton switch tab textbox treeitem',
);
export const CELL_ROLES = words('cell gridcell columnheader rowheader');
export const TABLE_ROLES = words('table grid treegrid');
export const DIALOG_ROLES = words('dialog alertdialog');

const KNOWN_ROLES = new Set([
  ...WIDGET_ROLES,
  ...CELL_ROLES,
  ...TABLE_ROLES,
  ...DIALOG_ROLES,
  ...words('alert application article banner blockquote caption code complementary contentinfo definition document feed figure form'),
  ...words('generic group heading img list listbox listitem log main marquee math menu menubar meter navigation none note paragraph'),
  ...words('progressbar radiogroup region row rowgroup scrollbar search separator status tablist tabpanel term timer toolbar tooltip tree'),
]);
const SYNONYMS = new Map([['presentation', 'none'], ['image', 'img'], ['directory', 'list']]);

const pairs = (list: string) => new Map(list.split(' ').map((pair) => pair.split(':') as [string, string]));
const BY_TAG = pairs(
  'article:article aside:complementary blockquote:blockquote button:button caption:caption dd:definition details:group dialog:dialog ' +
    'dt:term fieldset:group figure:figure form:form h1:heading h2:heading h3:heading h4:heading h5:heading h6:heading hr:separator ' +
    'li:listitem main:main math:math menu:list meter:meter nav:navigation ol:list optgroup:group option:option output:status ' +
    'p:paragraph progress:progressbar search:search summary:button table:table tbody:rowgroup td:cell textarea:textbox ' +
    'tfoot:rowgroup thead:rowgroup tr:row ul:list iframe:iframe frame:iframe video:video audio:audio canvas:canvas',
);
const BY_INPUT_TYPE = pairs(
  'button:button checkbox:checkbox file:file hidden:none image:button number:spinbutton radio:radio range:slider reset:button ' +
    'search:searchbox submit:button',
);

function explicitRole(el: Element): string | undefined {
  const written = attr(el, 'role');
  if (!written) return undefined;
  const role = written.toLowerCase().split(/\s+/).map((word) => SYNONYMS.get(word) ?? word).find((word) => KNOWN_ROLES.has(word));
  // What can take the focus cannot give up its role.
  return role === 'none' && matches(el, 'a[href],button,input,select,textarea,iframe,[tabindex]') ? undefined : role;
}

function impliedRole(el: Element): string {
  const tag = tagOf(el);
  if (isEditor(el)) return 'textbox';
  switch (tag) {
    case 'a':
    case 'area':
      return hasAttr(el, 'href') || hasAttr(el, 'xlink:href') ? 'link' : 'generic';
    case 'input':
      return isInput(el) ? (BY_INPUT_TYPE.get(el.type) ?? (el.list ? 'combobox' : 'textbox')) : 'generic';
    case 'select':
      return isSelect(el) && (el.multiple || el.size > 1) ? 'listbox' : 'combobox';
    case 'img':
      return attr(el, 'alt') === '' && !attr(el, 'title') && !attr(el, 'aria-label') ? 'none' : 'img';
    case 'svg':
      return 'img';
    case 'th':
      return attr(el, 'scope') === 'row' ? 'rowheader' : 'columnheader';
    case 'section':
      return hasAttr(el, 'aria-label') || hasAttr(el, 'aria-labelledby') ? 'region' : 'generic';
    case 'header':
    case 'footer':
      if (flatClosest(flatParent(el), (at) => matches(at, 'article,aside,main,nav,section,dialog,[role=dialog],[role=main]'))) return 'generic';
      return tag === 'header' ? 'banner' : 'contentinfo';
    default:
      return BY_TAG.get(tag) ?? 'generic';
  }
}

export const roleOf = (el: Element): string => explicitRole(el) ?? impliedRole(el);

export function headingLevel(el: Element): number {
  const level = Number(attr(el, 'aria-level') ?? /^h([1-6])$/.exec(tagOf(el))?.[1]);
  return Number.isInteger(level) && level > 0 ? Math.min(level, 6) : 2;
}

export const tableAround = perPass((el: Element): Element | null =>
  flatClosest(flatParent(el), (at) => tagOf(at) === 'table' || TABLE_ROLES.has(roleOf(at))),
);
