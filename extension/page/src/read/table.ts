import { perPass } from '../dom/pass';
import { attr, hasAttr, isElement, queryIn, tagOf } from '../dom/safe';
import { flatChildren } from '../dom/tree';
import { CELL_ROLES, TABLE_ROLES, roleOf, tableAround } from './role';

/** Whether a table holds data, as opposed to laying out a page. */
export const isDataTable = perPass((table: Element): boolean => {
  if (!TABLE_ROLES.has(roleOf(table))) return false;
  if (tagOf(table) !== 'table' || hasAttr(table, 'role')) return true;
  const { rows, caption, tHead } = table as HTMLTableElement;
  const sample = Array.prototype.slice.call(rows, 0, 20) as HTMLTableRowElement[];
  if (caption || tHead || sample.some((row) => Array.from(row.cells).some((cell) => tagOf(cell) === 'th'))) return true;
  return rows.length > 1 && sample.some((row) => row.cells.length > 1) && !queryIn(table, 'table,h1,h2,h3,h4,pre,nav,iframe,textarea');
});

export function isDataRow(row: Element): boolean {
  const table = tableAround(row);
  return table !== null && isDataTable(table);
}

export const isCell = (el: Element): boolean => CELL_ROLES.has(roleOf(el));

/** The outermost descendants that pass the test, leaving out inner tables. */
export function partsOf(parent: Element, test: (el: Element) => boolean): Element[] {
  const parts: Element[] = [];
  const pending = flatChildren(parent).reverse();
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (!isElement(node)) continue;
    if (test(node)) parts.push(node);
    else if (!TABLE_ROLES.has(roleOf(node))) for (const child of flatChildren(node).reverse()) pending.push(child);
  }
  return parts;
}

export function spanOf(cell: Element, axis: 'col' | 'row'): number {
  const span = Number.parseInt(attr(cell, `${axis}span`) ?? attr(cell, `aria-${axis}span`) ?? '', 10);
  return span > 1 ? Math.min(span, 100) : 1;
}

/** Lines up cells under their columns: a cell that spans rows is repeated, and one that spans columns is padded. */
export function alignCells(rows: Element[][], textOf: (cell: Element) => string): string[][] {
  const carried: ({ text: string; rows: number } | undefined)[] = [];
  return rows.map((cells) => {
    const texts: string[] = [];
    const takeCarried = () => {
      for (let above = carried[texts.length]; above?.rows; above = carried[texts.length]) {
        above.rows -= 1;
        texts.push(above.text);
      }
    };
    for (const cell of cells) {
      takeCarried();
      for (let column = 0; column < spanOf(cell, 'col'); column += 1) {
        const text = column === 0 ? textOf(cell) : '';
        carried[texts.length] = { text, rows: spanOf(cell, 'row') - 1 };
        texts.push(text);
      }
    }
    takeCarried();
    return texts;
  });
}
