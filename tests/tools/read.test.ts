import { execFileSync } from 'node:child_process';
import { rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../daemon/files/hash.ts';
import { MASK } from '../../daemon/files/mask.ts';
import { KEY, PNG, SAVED_AS, workbench } from './workbench.ts';

const numbered = (count: number): string =>
  Array.from({ length: count }, (_, index) => `línea ${index + 1}\n`).join('');

test('gives the exact text, with keys masked, and notes the hash of the file', async () => {
  const bench = await workbench();
  const path = bench.write('a.txt', `one\r\n\t${KEY} `);
  expect(await bench.run('Read', { file_path: 'a.txt' })).toMatchObject({
    text: `one\r\n\t${MASK} `,
    error: false,
    file: { path, sha256: sha256(bench.read(path)) },
  });
});

test.each(Object.entries(SAVED_AS))('reads %s, whole or by lines', async (_, saved) => {
  const bench = await workbench();
  bench.write('small', saved(numbered(3)));
  bench.write('large', saved(numbered(50_000)));
  const read = async (input: object) =>
    (await bench.run('Read', { ...input })).text.replace(/\[.* is not UTF-8.*\]\n?/, '');
  expect(await read({ file_path: 'small' })).toBe(numbered(3));
  expect(await read({ file_path: 'large', limit: 2 })).toBe(numbered(2));
  expect(await read({ file_path: 'large', offset: 49_999 })).toBe('línea 49999\nlínea 50000\n');
  expect((await bench.run('Read', { file_path: 'small', offset: 4 })).text).toContain('has 3 lines');
});

test('the inline limit counts code points', async () => {
  const bench = await workbench();
  bench.write('at', '🙂'.repeat(30_000));
  const past = bench.write('past', `x${'🙂'.repeat(30_000)}`);
  expect((await bench.run('Read', { file_path: 'at' })).text).toBe('🙂'.repeat(30_000));
  const { text, spill } = await bench.run('Read', { file_path: 'past' });
  for (const part of [past, spill?.path, '120001 bytes']) expect(text).toContain(part);
  expect(text.isWellFormed() && !text.includes('\uFFFD')).toBe(true);
});

test('a huge file is shown from where it is', async () => {
  const bench = await workbench();
  const path = bench.write('huge.log', numbered(50_000));
  truncateSync(path, 5e9);
  const { text, spill } = await bench.run('Read', { file_path: path });
  expect(text).toMatch(/5000000000 bytes.*huge\.log.*línea 1\n/s);
  expect(spill).toBeUndefined();
});

test('an image is typed by its bytes, unless the APIs would refuse it', async () => {
  const bench = await workbench();
  const wide = Buffer.from(PNG);
  wide.writeUInt32BE(8001, 16);
  const image = await bench.run('Read', { file_path: bench.write('photo.jpg', PNG) });
  expect(image.parts).toEqual([{ type: 'image', media_type: 'image/png', blob: sha256(PNG) }]);
  expect(await bench.context.blobs.read(sha256(PNG))).toEqual(PNG);
  for (const bytes of [wide, Buffer.concat([PNG, Buffer.alloc(4e6)])]) {
    expect((await bench.run('Read', { file_path: bench.write('big.png', bytes) })).text).toContain('too large');
  }
});

test('a binary file is described', async () => {
  const bench = await workbench();
  const { text } = await bench.run('Read', { file_path: bench.write('a.bin', Buffer.from([1, 0, 200])) });
  expect(text).toContain('binary file of 3 bytes');
});

test('a missing file, a directory, a pipe and a device are errors', async () => {
  const bench = await workbench();
  execFileSync('mkfifo', [join(bench.context.cwd, 'pipe')]);
  const causes = { missing: 'does not exist', '.': 'directory', pipe: 'not a regular', '/dev/zero': 'not a regular' };
  for (const [file_path, cause] of Object.entries(causes)) {
    expect(await bench.run('Read', { file_path })).toMatchObject({ error: true, text: expect.stringContaining(cause) });
  }
});

test("a blob's file comes back from the store, also under another machine's path", async () => {
  const bench = await workbench();
  const blob = await bench.context.blobs.keep(Buffer.from('kept'));
  const path = bench.context.blobs.pathOf(blob);
  expect((await bench.run('Read', { file_path: join(bench.root, 'elsewhere/blobs', blob) })).text).toBe('kept');
  rmSync(path);
  expect((await bench.run('Bash', { command: `cat '${path}'` })).text).toBe('kept');
});
