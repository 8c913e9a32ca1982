// Lines as short strings, for comparing whole readings.

export function outline(lines) {
  return lines.map((line) => {
    const body = line.role ? `${line.role} ${JSON.stringify(line.text)}` : line.text;
    return [
      '  '.repeat(line.depth ?? 0),
      line.level ? `${'#'.repeat(line.level)} ` : '',
      { item: '- ', code: 'code: ' }[line.kind] ?? '',
      line.cells ? `| ${line.cells.join(' | ')} |` : body,
      line.id ? ' @' : '',
      line.states ? ` [${line.states.join(' ')}]` : '',
      line.value ? ` =${line.value}` : '',
    ].join('');
  });
}

export const linesOf = async (page, args = {}) => (await page.ok('snapshot', { links: false, ...args })).lines;
export const see = async (page, args) => outline(await linesOf(page, args));
