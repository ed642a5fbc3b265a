import { zipSync } from 'fflate';
import { expect, test } from 'vitest';
import { analyze } from './scripts.ts';
import { xlsx } from './xlsx.ts';

const BOOK = xlsx({
  Blank: [],
  Sales: [['Sales report'], ['day', 'kg'], [[46027, 'date'], 1.125], [[46056, 'date'], 2.375], ['Total', 3.5]],
  Costs: [
    ['item', 'cost'],
    ['rent', [10, 'euros']],
    ['food', [5, 'euros']],
    ['taxi', [20, 'dollars']],
  ],
});

test('the first sheet with anything in it is read, and the others are listed', () => {
  const { column, output } = analyze(BOOK);
  expect(column.kg).toMatchObject({ sum: 3.5, ambiguous: false });
  expect(output).toContain('| day | 0 | 2 | 2026-01-05 | 2026-02-03 |');
  expect(output).toContain('Only the sheet "Sales" was read. The others are "Blank", "Costs"');
});

test.each(['costs', '3'])('sheet=%s is profiled and grouped', (sheet) => {
  expect(analyze(BOOK, { flags: [`--sheet=${sheet}`], groupBy: 'item' }).output).toContain('| rent | 1 | 10 EUR |');
});

test("currencies that are only in the cells' formats are kept apart", () => {
  expect(analyze(BOOK, { flags: ['--sheet=Costs'] }).output).toContain('Its sums are 15 EUR; 20 $.');
});

test('a cell that is formatted as a percentage is one', () => {
  const { column } = analyze(xlsx({ Rates: [['v'], [[0.25, 'percent']], [[0.5, 'percent']]] }));
  expect(column.v).toMatchObject({ mean: 37.5, withheld: 'percent' });
});

test('sheet= for a CSV file is said to be ignored', () => {
  expect(analyze('a,b\nx,1\n', { flags: ['--sheet=2'] }).output).toContain('sheet=2 was ignored');
});

const HUGE = Buffer.from(zipSync({ 'xl/sheet1.xml': [new Uint8Array(101e6), { level: 1 }] }));

test.each([
  ['an unknown sheet', BOOK, 'no sheet "4". Give sheet= a name or a number: 1 "Blank", 2 "Sales", 3 "Costs".'],
  ['an old .xls', Buffer.from('d0cf11e0a1b11ae1', 'hex'), 'Save it as .xlsx'],
  ['half a workbook', BOOK.subarray(0, 500), 'nor an .xlsx workbook that can be read'],
  ['a workbook that is too large', HUGE, 'over 100 MB, the limit for a workbook. Save the sheet as CSV'],
])('%s fails the run with the way out', (_, data, message) => {
  const { status, output } = analyze(data, { flags: ['--sheet=4'] });
  expect([status, output]).toEqual([1, expect.stringContaining(message)]);
});
