const SURROGATES = /[\ud800-\udbff][\udc00-\udfff]|[\ud800-\udfff]/g;

const UNTIDY = /[^ -~]|^ | $| {2}/;

/** Replaces each lone surrogate, which JSON readers refuse. */
export function wellFormed(text: string): string {
  if (typeof text.toWellFormed === 'function') return text.toWellFormed();
  return text.replace(SURROGATES, (found) => (found.length === 2 ? found : '\ufffd'));
}

/** One well-formed line with single spaces, and without soft hyphens or zero-width spaces. */
export function collapse(text: string): string {
  if (!UNTIDY.test(text)) return text;
  return wellFormed(text.replace(/[\u00ad\u200b]/g, '').replace(/[\s\u0085]+/g, ' ').trim());
}

/** At most `max` UTF-16 units, well-formed, ending in an ellipsis if cut. */
export function clip(text: string, max: number): string {
  if (text.length <= max) return wellFormed(text);
  if (max < 1) return '';
  return `${wellFormed(text.slice(0, max - 1).replace(/[\ud800-\udbff]$/, '')).trimEnd()}…`;
}

/** Icon fonts draw with private-use characters, which mean nothing as text. */
export const withoutGlyphs = (text: string): string => text.replace(/[\ue000-\uf8ff]/g, '');

export const hasLetters = (text: string): boolean => /\p{L}/u.test(text);

/** Keeps indentation and inner line breaks, and drops blank space at the ends. */
export function preformatted(text: string): string {
  return wellFormed(text.replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ').replaceAll('\u200b', '').replace(/^\s*\n/, '').trimEnd());
}
