import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, linkSync, lstatSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EMPTY_WORKSPACE, evolveWorkspace } from '../../daemon/core/workspace.ts';
import { sha256 } from '../../daemon/files/hash.ts';
import { MASK } from '../../daemon/files/mask.ts';
import { unifiedDiff } from '../../daemon/tools/change/diff.ts';
import { inspectCall } from '../../daemon/tools/toolbox.ts';
import type { Event } from '../../shared/events/index.ts';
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
  await bench.run('Read', { file_path: 'a' });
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
  await bench.run('Read', { file_path: 'target' });
  await bench.run('Write', { file_path: 'a', content: 'two' });
  expect(lstatSync(join(bench.context.cwd, 'a')).isSymbolicLink()).toBe(true);
  expect(bench.read('hard').toString()).toBe('two');
});

const python = (code: string, path: string): string =>
  execFileSync('python3', ['-c', `import os, struct, sys; f = sys.argv[1]; ${code}`, path], { encoding: 'utf8' });
const ACL = `struct.pack('<I' + 'HHi' * 5, 2, 1,6,-1, 2,6,4242, 4,0,-1, 16,6,-1, 32,0,-1)`;

test.skipIf(spawnSync('python3', ['-c', 'from os import setxattr']).status !== 0).each([
  ['keeps its own', `os.setxattr(f, 'user.tag', b'x'); os.setxattr(f, 'system.posix_acl_access', ${ACL})`],
  ["gains none of its folder's", `os.setxattr(os.path.dirname(f), 'system.posix_acl_default', ${ACL})`],
])('of attributes and ACLs, an edited file %s', async (_, setUp) => {
  const bench = await workbench();
  const path = bench.write('a', 'old');
  python(setUp, path);
  const look = () => python('print(sorted((n, os.getxattr(f, n)) for n in os.listxattr(f)), os.stat(f).st_mode)', path);
  const [before, { ino }] = [look(), statSync(path)];
  await bench.run('Edit', edit('old', 'new'));
  expect([look(), bench.read('a').toString(), statSync(path).ino === ino]).toEqual([before, 'new', false]);
});

const lines = (offset: number, limit?: number) => ['Read', { file_path: 'a', offset, limit: limit ?? null }] as const;
const THREE = '1\n2\n3\n';

test.each([
  ['never read', THREE, [], 'have not read it'],
  ['read in part', THREE, [lines(1, 2)], 'lines 3 to the end'],
  ['read with a gap', THREE, [lines(3), lines(1, 1)], 'lines 2 to 2'],
  ['only edited', THREE, [['Edit', edit('1', '0')] as const], 'not read all'],
  ['long, and read once', THREE.repeat(6000), [lines(1)], 'lines 2001 to the end'],
  ['only described', '\0', [lines(1)], 'binary'],
  ['read in parts', THREE, [lines(3, 1), lines(1, 2)], 'Replaced'],
  ['long, and read in parts', THREE.repeat(6000), [lines(1), lines(1, 9000), lines(9001, 9000)], 'Replaced'],
  ['read, and then edited', THREE, [lines(1), ['Edit', edit('1', '0')] as const, lines(1, 1)], 'Replaced'],
  ['written by the session', '', [['Write', { file_path: 'a', content: THREE }] as const], 'Replaced'],
  ['empty', '', [], 'Replaced'],
])('Write over a file that is %s', async (_, content, calls, result) => {
  const bench = await workbench();
  bench.write('a', content);
  for (const [name, input] of calls) await bench.run(name, input);
  expect((await bench.run('Write', { file_path: 'a', content: 'new' })).text).toContain(result);
  expect(bench.read('a').toString() === 'new').toBe(result === 'Replaced');
});

test.each([
  ['Read', THREE, true],
  ['Read', '1\n', false],
  ['Write', 'Created a', true],
  ['Edit', 'Replaced 1 occurrence in a', false],
])("the first release's %s, with the result %j, saw the whole file: %s", (name, text, whole) => {
  const data = { name, parts: [{ type: 'text', text }], file: { path: '/a', sha256: sha256(THREE) } };
  const { seen } = evolveWorkspace(EMPTY_WORKSPACE, { type: 'tool.finished', data } as Event);
  expect(seen[0]?.unread.length === 0).toBe(whole);
});

test.each([
  ['\xc4\xe3\xba\xc3\n', 'not UTF-8'],
  ['\xef\xbb\xbfone \xff\n', 'not valid text'],
])('Write does not re-encode %j', async (content, reason) => {
  const bench = await workbench();
  bench.write('a', Buffer.from(content, 'latin1'));
  const { text } = await bench.run('Read', { file_path: 'a' });
  expect((await bench.run('Write', { file_path: 'a', content: `${text}再见` })).text).toContain(reason);
  expect(bench.read('a').toString('latin1')).toBe(content);
});

test.each([
  ['x\n5\u00a0km', '5 km', 'line 2, but the file has U+00A0 (a no-break space)'],
  ['say “hi”', 'say "hi"', 'U+201C (a curly quote)'],
  ["it's", 'it’s', 'old_string has U+2019'],
  ['cafe\u0301', 'café', 'U+0301'],
  ['a\u200bb – c', 'ab - c', 'U+200B (an invisible character), U+2013'],
  ['if\r\n\tthen', 'if\n  then', 'U+0009 (a tab)'],
  ['one \ntwo', 'one\ntwo', 'spacing'],
])('a near miss in %j is named, unless the file may not be read', async (content, sought, hint) => {
  const bench = await workbench();
  bench.write('a', content);
  expect((await bench.run('Edit', edit(sought, 'x'))).text).toContain(hint);
  bench.context.isDenied = () => true;
  expect((await bench.run('Edit', edit(sought, 'x'))).text).not.toContain(hint);
});

test('Read and Edit find a name that only looks the same, and Write points it out', async () => {
  const bench = await workbench();
  const path = bench.write('cafe\u0301/9.15\u202fAM', 'old');
  const file_path = 'café/9.15 AM';
  expect((await inspectCall({ name: 'Read', input: { file_path } }, bench.context)).access).toMatchObject({ path });
  await bench.run('Edit', { ...edit('old', 'new'), file_path });
  expect((await bench.run('Read', { file_path })).text).toContain(`${path}]\nnew`);
  expect((await bench.run('Write', { file_path, content: 'copy' })).text).toContain(`${path} looks the same`);
  expect(bench.read(path).toString()).toBe('new');
});

test('replace_all agrees with replaceAll, in every encoding and across slices', async () => {
  const bench = await workbench({ seen: () => undefined });
  const text = (minLength: number) =>
    fc.string({ unit: fc.constantFrom('a', 'b', 'é', '\n'), minLength, maxLength: 5 });
  const saving = fc.constantFrom(SAVED_AS.utf8, SAVED_AS.utf16be, SAVED_AS.utf16le);
  const property = fc.asyncProperty(text(1), text(1), text(0), saving, async (unit, old, next, saved) => {
    const content = (unit + old).repeat(20_000);
    bench.write('a', saved(content));
    await bench.run('Edit', edit(old, next, true));
    expect(bench.read('a').equals(saved(content.replaceAll(old, next)))).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test.each(Object.entries(SAVED_AS))('the diff of an Edit deep in a large %s file applies', async (_, saved) => {
  const bench = await workbench();
  const content = Array.from({ length: 200_000 }, (_, index) => `línea ${index}\n`).join('');
  bench.write('a', saved(content));
  const { diff = '' } = await bench.run('Edit', edit('a 150000', 'b'));
  expect(diff).toContain('@@ -149998,7 +149998,7 @@');
  expect(applyPatch(content, diff) === content.replace('a 150000', 'b')).toBe(true);
});

test('an Edit that would pass the size limit is refused', async () => {
  const bench = await workbench();
  bench.write('a', 'x'.repeat(100_000));
  expect((await bench.run('Edit', edit('x', 'y'.repeat(100_000), true))).text).toContain('limit of 100 MB');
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
