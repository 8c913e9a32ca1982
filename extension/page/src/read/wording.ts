// Tells a label that changed with its control's state from one that now names something else.

const NUMBER = /\d+(?:[.,:]\d+)*[km+]?/gi;
/** Numbers that count rather than identify: `Cart (2)`, `Count: 2`, `2 likes`, `Clicked 2 times`, `Resend in 20s`, `$2.50`. */
const COUNT = /\(\d[\d.,]*\+?\)|: ?\d[\d.,]*$|^\d[\d.,]*(?= \p{Ll}|$)|\d+ ?(?=(?:s|secs?|seconds?|times?|items?|results?|selected|unread|new)\b|%)|[$€£¥] ?\d[\d.,]*|\b\d+:\d\d\b/gu;

/** Each line holds words that one toggle shows in turn. */
const TOGGLES = [
  'play pause resume start stop',
  'show hide expand collapse open close',
  'more less fewer',
  'on off',
  'enable disable',
  'light dark',
  'enter exit',
  'maximize minimize restore',
  'select deselect',
  'connect disconnect',
  'activate deactivate',
  'ascending descending',
];
const TOGGLE_OF = new Map(TOGGLES.flatMap((line) => line.split(' ').map((word) => [word, line] as const)));

export const withoutCounts = (label: string): string => label.replace(COUNT, '#');

export const differOnlyInNumbers = (a: string, b: string): boolean => {
  const masked = (label: string) => label.replace(NUMBER, '').replace(/s\b|[\s()]/g, '');
  return masked(a) === masked(b);
};

/** Joins `Follow`, `Following` and `Unfollow`. */
const stem = (word: string): string => word.replace(/^un(?=.{3})/, '').replace(/(?<=.{3})(?:ying|ied|ing|ed|e|y)$/, '').replace(/(.)\1$/, '$1');

function stateless(label: string): string {
  const parts = withoutCounts(label).toLowerCase().match(/[\p{L}\p{N}]+/gu);
  if (!parts) return /\d/.test(label) ? label : label.replace(/(?:[▶▷►⏸⏯❚▼▲▸▾▴☆★♡♥]\ufe0f?)+/gu, '*');
  // Only a lone word is stemmed: among several, one may be a name, and `Ann` is not `Anne`.
  return parts.map((word) => TOGGLE_OF.get(word) ?? (parts.length === 1 ? stem(word) : word.replace(/^un(?=.{3})/, ''))).join(' ');
}

export const differOnlyInState = (a: string, b: string): boolean => stateless(a) === stateless(b);
