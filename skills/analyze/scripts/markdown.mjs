const NUMBER = new Intl.NumberFormat('en', { maximumFractionDigits: 2, useGrouping: false });
const SMALL = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export const figure = (number) => (Math.abs(number) < 1 ? SMALL : NUMBER).format(number);

export const day = (time) => new Date(time).toISOString().slice(0, 10);

/** A file's text must not break the table, or become markup. */
export const plain = (text) => text.replace(/[\s\p{Cc}]+/gu, ' ').replace(/[\\|<`[*]/g, '\\$&');

export function table(heading, rows) {
  const line = (cells) => `| ${cells.map((cell) => plain(String(cell))).join(' | ')} |`;
  return [line(heading), `|${'---|'.repeat(heading.length)}`, ...rows.map(line)].join('\n');
}
