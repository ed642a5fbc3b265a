import { chmodSync, linkSync, lstatSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MASK } from '../../daemon/files/mask.ts';
import { unifiedDiff } from '../../daemon/tools/diff.ts';
import { inspectCall } from '../../daemon/tools/toolbox.ts';
import { KEY, SAVED_AS, workbench } from './workbench.ts';

const edit = (old_string: string, new_string: string, replace_all = false) => ({
  file_path: 'a',
  old_string,
  new_string,
  replace_all,
});

test('Write makes the folders, and its inspection shows the diff without writing', async () => {
  const bench = await workbench();
  const input = { file_path: 'x/y/a', content: 'new\n' };
  expect((await inspectCall({ name: 'Write', input }, bench.context)).diff).toContain('@@ -0,0 +1,1 @@\n+new\n');
  expect(readdirSync(bench.context.cwd)).toEqual([]);
  await bench.run('Write', input);
  expect(bench.read('x/y/a').toString()).toBe('new\n');
});

test.each(Object.entries(SAVED_AS))('%s, CRLF and the mode are kept', async (_, saved) => {
  const bench = await workbench();
  const path = bench.write('a', saved('café\r\ntwo\r\n'));
  chmodSync(path, 0o751);
  await bench.run('Edit', edit('café\ntwo', 'thé\n2\n$&'));
  expect(bench.read('a')).toEqual(saved('thé\r\n2\r\n$&\r\n'));
  await bench.run('Write', { file_path: 'a', content: 'où\n' });
  expect(bench.read('a')).toEqual(saved('où\r\n'));
  expect(statSync(path).mode & 0o777).toBe(0o751);
});

test('Edit leaves mixed line ends as they are', async () => {
  const bench = await workbench();
  bench.write('a', 'x\r\nkeep\nx\nkeep\r\n');
  await bench.run('Edit', edit('x', '1\n2', true));
  expect(bench.read('a').toString()).toBe('1\r\n2\r\nkeep\n1\n2\nkeep\r\n');
});

test.each([
  ['aaa', edit('aa', 'b'), 'occurs 2 times'],
  ['one', edit('two', 'b'), 'not found'],
  ['one', edit('', 'b'), 'old_string is empty'],
  ['one', edit('one', `key=${MASK}`), 'stands for a key'],
  ['one\0', edit('one', 'b'), 'binary'],
  ['one \xe9', edit('one', '一'), 'not UTF-8'],
  ['\xef\xbb\xbfone \xff', edit('one', 'b'), 'not valid text'],
])('a refused Edit leaves %j alone', async (content, input, reason) => {
  const bench = await workbench();
  bench.write('a', Buffer.from(content, 'latin1'));
  expect(await bench.run('Edit', input)).toMatchObject({ error: true, text: expect.stringContaining(reason) });
  expect(bench.read('a').toString('latin1')).toBe(content);
});

test('a file that changed since it was read is refused until it is read again', async () => {
  const bench = await workbench();
  const input = { file_path: bench.write('a', 'one'), content: 'mine' };
  await bench.run('Read', input);
  bench.write('a', 'theirs');
  expect((await bench.run('Write', input)).text).toContain('has changed');
  await bench.run('Read', input);
  expect((await bench.run('Write', input)).error).toBe(false);
});

test('symbolic and hard links stay links', async () => {
  const bench = await workbench();
  const target = bench.write('target', 'a long first text');
  linkSync(target, join(bench.context.cwd, 'hard'));
  symlinkSync('target', join(bench.context.cwd, 'a'));
  await bench.run('Write', { file_path: 'a', content: 'two' });
  expect(lstatSync(join(bench.context.cwd, 'a')).isSymbolicLink()).toBe(true);
  expect(bench.read('hard').toString()).toBe('two');
});

test('edits made at once to one file all land', async () => {
  const bench = await workbench({ seen: () => undefined });
  bench.write('a', 'x y z');
  await Promise.all(['x', 'y', 'z'].map((word) => bench.run('Edit', edit(word, word.toUpperCase()))));
  expect(bench.read('a').toString()).toBe('X Y Z');
});

test('a diff shows no key, and nothing of a file that may not be read', async () => {
  const bench = await workbench();
  bench.write('a', `key=${KEY}\nport=1\n`);
  expect((await bench.run('Edit', edit('port=1', 'port=2'))).diff).toContain(` key=${MASK}\n-port=1\n+port=2\n`);
  expect(bench.read('a').toString()).toContain(KEY);
  bench.context.isDenied = () => true;
  expect((await inspectCall({ name: 'Edit', input: edit('port', 'p') }, bench.context)).diff).toBeUndefined();
});

test('a diff applies as a patch', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', '\n', 'c\n'), maxLength: 30, size: 'max' });
  const property = fc.asyncProperty(text, text, text, text, async (start, old, next, end) => {
    const [before, after] = [start + old + end, start + next + end];
    expect(applyPatch(before, await unifiedDiff('a', before, after))).toBe(after);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test('the diff of a large rewrite is cut short', async () => {
  const diff = await unifiedDiff('a', 'old\n'.repeat(500_000), 'new\n'.repeat(500_000));
  expect(diff).toContain('@@ -1,500000 +1,500000 @@');
  expect(diff.length).toBeLessThan(21_000);
});
