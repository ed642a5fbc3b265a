import { symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { KEY, SAVED_AS, type Workbench, workbench } from './workbench.ts';

async function project(): Promise<Workbench> {
  const bench = await workbench({ isDenied: (path) => path.endsWith('.env') });
  utimesSync(bench.write('a.ts', 'one\r\nNeedle\r\nthree\r\n'), 1, 1);
  bench.write('src/b c.ts', 'needle\nneedle\n');
  bench.write('built.js', 'needle');
  bench.write('.gitignore', 'built.js');
  bench.write('.git/config', 'needle');
  bench.write('.env', 'needle');
  return bench;
}

test.each([
  [{ pattern: '*.ts' }, 'src/b c.ts\na.ts\n'],
  [{ pattern: './*.{ts,md}' }, 'a.ts\n'],
  [{ pattern: 'src/**/*.ts' }, 'src/b c.ts\n'],
  [{ pattern: '*.ts', path: 'src' }, 'src/b c.ts\n'],
  [{ pattern: '*.js' }, 'built.js\n'],
  [{ pattern: '**/{.env,config}' }, 'No files found.'],
  [{ pattern: 'none/*' }, 'No files found.'],
])('Glob %j', async (input, text) => {
  expect(await (await project()).run('Glob', input)).toMatchObject({ text, error: false });
});

test.each([
  [{}, 'src/b c.ts\n'],
  [{ '-i': true }, 'a.ts\nsrc/b c.ts\n'],
  [{ '-i': true, glob: 'a.*,*.md' }, 'a.ts\n'],
  [{ glob: '*.md' }, 'No matches found.'],
  [{ glob: '*' }, 'src/b c.ts\n'],
  [{ glob: '*.js' }, 'No matches found.'],
  [{ glob: 'src/b c.ts' }, 'src/b c.ts\n'],
  [{ '-i': true, glob: './src/**' }, 'src/b c.ts\n'],
  [{ '-i': true, glob: '!src' }, 'a.ts\n'],
  [{ glob: '*', type: 'py' }, 'No matches found.'],
  [{ output_mode: 'count' }, 'src/b c.ts:2\n'],
  [{ output_mode: 'content', path: 'built.js', '-n': false }, 'built.js:needle\n'],
  [
    { output_mode: 'content', '-i': true, '-B': 1 },
    'a.ts:1-one\na.ts:2:Needle\n--\nsrc/b c.ts:1:needle\nsrc/b c.ts:2:needle\n',
  ],
  [{ output_mode: 'content', head_limit: 1 }, 'src/b c.ts:1:needle\n[There is more: go on with offset 1.]\n'],
  [{ output_mode: 'content', offset: 1 }, 'src/b c.ts:2:needle\n'],
  [{ pattern: 'one.*three', multiline: true }, 'a.ts\n'],
  [{ pattern: '--files' }, 'No matches found.'],
])('Grep %j', async (input, text) => {
  expect(await (await project()).run('Grep', { pattern: 'needle', ...input })).toMatchObject({ text, error: false });
});

test('a bad pattern and a missing folder are errors', async () => {
  const bench = await project();
  expect(await bench.run('Grep', { pattern: '(' })).toMatchObject({
    error: true,
    text: expect.stringContaining('unclosed'),
  });
  expect((await bench.run('Glob', { pattern: '*', path: 'none' })).text).toContain('does not exist');
});

test('a long line that is cut inside a key shows none of it', async () => {
  const bench = await workbench();
  bench.write('a', `needle${' '.repeat(1974)}${KEY} needle\n`);
  const { text } = await bench.run('Grep', { pattern: 'needle', output_mode: 'content' });
  expect(text).toMatch(/^a:1:needle +\[\.\.\.\]\n$/);
});

test.each([
  ['app/[slug]/**', 'app/[slug]/(shop)/p.ts'],
  ['**/[slug]/**/*.ts', 'app/[slug]/(shop)/p.ts'],
  ['app/[slug]/*/*.[jt]s', 'app/[slug]/(shop)/p.ts'],
  ['app/\\[slug\\]/**', 'app/[slug]/(shop)/p.ts'],
  ['**/[[...all]]/[user-id].*', 'app/[[...all]]/[user-id].ts'],
  ['app/[rs]/*', 'app/s/p.c'],
  ['*.[ch]', 'app/s/p.c'],
  ['café*', 'cafe\u0301.md'],
])('Glob and Grep take %s to mean %s', async (glob, file) => {
  const bench = await workbench();
  for (const name of ['app/[slug]/(shop)/p.ts', 'app/[[...all]]/[user-id].ts', 'app/s/p.c', 'cafe\u0301.md'])
    bench.write(name, 'needle');
  expect((await bench.run('Glob', { pattern: glob })).text).toBe(`${file}\n`);
  expect((await bench.run('Grep', { pattern: 'needle', glob })).text).toBe(`${file}\n`);
});

test("a file that .gitignore takes back must still match Grep's glob", async () => {
  const bench = await project();
  bench.write('.gitignore', '*.js\n!built.js');
  expect((await bench.run('Grep', { pattern: 'needle', glob: '*.ts' })).text).toBe('src/b c.ts\n');
});

test('ignored files come last, and do not crowd out the others', async () => {
  const bench = await project();
  for (let index = 0; index < 400; index++) bench.write(`node_modules/${'x'.repeat(100)}${index}.ts`, '');
  const { text, spill } = await bench.run('Glob', { pattern: '*.ts' });
  expect(text).toMatch(/^src\/b c.ts\na.ts\nnode_modules.*\[\d+ more files match/s);
  expect(spill).toBeUndefined();
});

test('links are looked for in all of the project, but not all through an ignored tree', async () => {
  const bench = await workbench();
  bench.write('.git/HEAD', '');
  const target = bench.write('.gitignore', 'build');
  for (let n = 0; n < 250; n++) bench.write(`build/${n}/deep/x`, '');
  bench.write('src/a/b/c/x', '');
  for (const folder of ['build/0/deep', 'src/a/b/c']) symlinkSync(target, join(bench.context.cwd, folder, 'link'));
  expect((await bench.run('Grep', { pattern: 'absent' })).text).toContain('not followed: src/a/b/c/link. To');
});

test('a link to a file is listed, and one to a folder is named but not followed', async () => {
  const bench = await project();
  bench.write('../outside/d.ts', 'hidden');
  const links = { out: '../outside', 'l.ts': 'a.ts', 'l.md': 'a.ts', 'denied.ts': '.env' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(bench.context.cwd, name));
  expect((await bench.run('Glob', { pattern: '*.ts' })).text).toMatch(/^src.b c.ts\na.ts\nl.ts\n\[.*followed: out\. /);
  expect((await bench.run('Glob', { pattern: './*.md' })).text).toBe('l.md\n');
  expect((await bench.run('Grep', { pattern: 'hidden' })).text).toMatch(/^No matches found.\n.*not followed: .*out/);
  expect((await bench.run('Grep', { pattern: 'hidden', path: 'out' })).text).toBe('out/d.ts\n');
});

test.each(Object.entries(SAVED_AS))('a long line in %s is shown around its match', async (_, saved) => {
  const bench = await workbench();
  bench.write('a', saved(`é\n${'é'.repeat(90_000)}${KEY}${'x'.repeat(490)}<needle>${'y'.repeat(9000)}\nnext\n`));
  const { text } = await bench.run('Grep', { pattern: 'needle', output_mode: 'content', '-A': 1 });
  expect(text).toMatch(/^a:2:\[\.\.\.\] .{0,30}x+<needle>y+ \[\.\.\.\]\na:3-next\n$/);
  expect(text).not.toContain(KEY.slice(-4));
});
