import { symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { KEY, type Workbench, workbench } from './workbench.ts';

async function project(): Promise<Workbench> {
  const bench = await workbench({ isDenied: (path) => path.endsWith('.env') });
  utimesSync(bench.write('a.ts', 'one\r\nNeedle\r\nthree\r\n'), 1, 1);
  bench.write('src/b c.ts', 'needle\nneedle\n');
  bench.write('built.js', 'needle');
  bench.write('.gitignore', 'built.js');
  bench.write('.git/config', 'needle');
  bench.write('.env', 'needle');
  bench.write('../outside/d.ts', 'needle');
  symlinkSync(join(bench.root, 'outside'), join(bench.context.cwd, 'link'));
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
