import { expect, test } from 'vitest';
import { analyze } from './scripts.ts';

const PLAIN = 'day,price\n2024-01-31,1000.5\n2024-02-01,2\n';

test.each([
  ['plain', PLAIN],
  ['UTF-16 and tabs', Buffer.from(`\uFEFF${PLAIN.replaceAll(',', '\t')}`, 'utf16le')],
  ['a BOM, semicolons and decimal commas', '\uFEFFday;price\r\n31.01.2024;1.000,5\r\n01.02.2024;2\r\n'],
  ['a title and a total', 'Sales\n\nday,price\n1/31/2024,"$1,000.50"\n2/1/2024,$2\nTotal,1002.5\n'],
])('a file with %s gives the same figures', (_, data) => {
  const { output, state } = analyze(data);
  expect(output).toContain('| price | 0 | 2 | 2 | 501.25 | 501.25 | 1000.5 | 706.05 | 1002.5 |');
  expect(output).toContain('| day | 0 | 2 | 2024-01-31 | 2024-02-01 |');
  expect(state).toMatch(/^state set progress {"step":"profiled".*"rows":2/);
});

test('a file that takes more than one read shows how far it has come', () => {
  expect(analyze(`a,b\n${'1000,2000\n'.repeat(200_000)}`).state).toMatch(
    /^progress Profiling: \d+ rows --done \d\d? --total 100/,
  );
});

test('ragged rows and ambiguous numbers are pointed out', () => {
  const { output } = analyze('a;b\nx;1,234\ny\nz;2,500;extra\n');
  expect(output).toContain('Rows without 2 cells: 2, first at data row 2.');
  expect(output).toContain('"b" can be read in two ways, and was read as decimal comma');
});

test('dates are grouped by month', () => {
  expect(analyze(`${PLAIN}2024-02-09,4\n`, { groupBy: 'day' }).output).toContain('| 2024-02 | 2 | 6 | 3 |');
});

test.each([
  ['', 'it is empty'],
  ['PK\u0003\u0004\0\0', 'it is not text'],
  ['a,b\n1,2\n3,"open\n', 'Quote Not Closed'],
])('%j fails the run with its cause', (data, cause) => {
  const { status, state } = analyze(data);
  expect([status, state]).toEqual([1, expect.stringMatching(new RegExp(`^state fail .*${cause}`))]);
});

test('a column is found by its name as the file writes it', () => {
  expect(analyze('地区（省）,n\n北京,4\n', { groupBy: '地区（省）' }).output).toContain('| 北京 | 1 | 4 | 4 |');
});
