import { expect, test } from 'vitest';
import { analyze } from './scripts.ts';

const bytes = (text: string) => Buffer.from(text, 'latin1');
const GBK = bytes('city,n\n\xb1\xb1\xbe\xa9,1\n');
const NOT_UTF8 = /not UTF-8.*encoding=gbk/;

test('Windows-1252 is read with its euro sign and curly quotes, and a caution', () => {
  const { output } = analyze(bytes('caf\xe9 \x80,n\n\x93a\x94,1\n'));
  expect(output).toContain('| café € | 0 | 1 | “a” (1) |');
  expect(output).toMatch(NOT_UTF8);
});

test('a byte that is not UTF-8 is noticed far into a file, and by groups too', () => {
  const { output } = analyze(bytes(`city,n\n${'Rome,1\n'.repeat(60_000)}Z\xfcrich,2\n`), { groupBy: 'city' });
  expect(output).toContain('| Rome | 60000 | 60000 | 1 |\n| Zürich | 1 | 2 | 2 |');
  expect(output).toMatch(NOT_UTF8);
});

test('a named encoding is used, with no caution', () => {
  expect(analyze(GBK, { flags: ['--encoding=GBK'], groupBy: 'city' }).output).toMatch(/\| 北京 \| 1 \| 1 \| 1 \|\n$/);
});

test('a named encoding that does not fit is pointed out', () => {
  expect(analyze(GBK, { flags: ['--encoding=utf-8'] }).output).toMatch(/not UTF-8.*encoding=/);
});

test('a file that is UTF-8 is pointed out when another encoding is named', () => {
  expect(analyze('city,n\n北京,1\n', { flags: ['--encoding=gbk'] }).output).toContain('is also valid UTF-8');
});

test('a byte order mark outranks a named encoding', () => {
  const bigEndian = Buffer.from('\uFEFFcity,n\n北京,1\n', 'utf16le').swap16();
  expect(analyze(bigEndian, { flags: ['--encoding=gbk'] }).output).toContain('北京 (1)');
});

test.each(['utf-16le', 'utf-16be'])('%s with no byte order mark is read only when it is named', (encoding) => {
  const data = Buffer.from('city,n\n北京,1\n', 'utf16le');
  if (encoding === 'utf-16be') data.swap16();
  const { status, output } = analyze(data);
  expect([status, output]).toEqual([1, expect.stringContaining(`encoding=${encoding}`)]);
  expect(analyze(data, { flags: [`--encoding=${encoding}`] }).output).toContain('北京 (1)');
});

test('an unknown encoding fails the run', () => {
  const { status, output } = analyze(GBK, { flags: ['--encoding=klingon'] });
  expect([status, output]).toEqual([1, expect.stringContaining('"klingon" is no known encoding')]);
});
