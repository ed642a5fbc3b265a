import { execFileSync } from 'node:child_process';
import { rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sha256 } from '../../daemon/files/hash.ts';
import { MASK } from '../../daemon/files/mask.ts';
import { REPLACED_NOTE } from '../../shared/text.ts';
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

test.each([
  ['lines', numbered(4500), Infinity, [2001, 4001]],
  ['code points', `${'🙂'.repeat(999)}\n`.repeat(250), Infinity, [101, 201]],
  ["the window's bytes", 'éé\r\n'.repeat(25).trim(), 60, [11, 21]],
  ['nothing', numbered(2000), Infinity, []],
])(
  'a file comes in whole lines, limited by %s, and is seen once all have come',
  async (_, content, readBytes, offsets) => {
    const bench = await workbench({ readBytes });
    const file_path = bench.write('a', content);
    let joined = '';
    for (const [at, offset] of [1, ...offsets].entries()) {
      expect((await bench.run('Write', { file_path, content: 'new' })).error).toBe(true);
      const [text, next] = (await bench.run('Read', { file_path, offset })).text.split(/\[Lines .* offset (\d+)\.\]$/);
      expect(next).toBe(offsets[at]?.toString());
      joined += text;
    }
    expect(joined).toBe(content);
    expect((await bench.run('Write', { file_path, content: 'new' })).error).toBe(false);
  },
);

test('of a line that is too long the start is given, with no part of a key, and it does not count as seen', async () => {
  const bench = await workbench();
  const start = '🙂'.repeat(99_990);
  const file_path = bench.write('a', `short\n${start}${KEY}${'x'.repeat(1e6)}\nlast`);
  const read = async (offset) => (await bench.run('Read', { file_path, offset })).text;
  expect(await read(1)).toMatch(/^short\n\[.*offset 2\.\]$/);
  expect((await read(2)).replace(start, '')).toMatch(/^\n\[Line 2 is too long.*offset 3 /);
  expect(await read(3)).toBe('last');
  expect((await bench.run('Write', { file_path, content: 'new' })).text).toContain('lines 2 to 2');
});

test('a huge file is read from the top, and its binary part is not', async () => {
  const bench = await workbench();
  const file_path = bench.write('huge.log', numbered(50_000));
  truncateSync(file_path, 5e9);
  expect((await bench.run('Read', { file_path })).text).toMatch(/^línea 1\n.*5000000000 bytes.*offset 2001/s);
  expect((await bench.run('Read', { file_path, offset: 50_001 })).text).toContain('binary data');
});

test('a bad byte far down is noted where it is shown', async () => {
  const bench = await workbench();
  const file_path = bench.write('a', Buffer.concat([Buffer.from(numbered(50_000)), Buffer.from([0xff, 10])]));
  expect((await bench.run('Read', { file_path, offset: 50_000 })).text).toBe(`línea 50000\n\uFFFD\n[${REPLACED_NOTE}]`);
});

test('spilled output is read a part at a time, and spills no further', async () => {
  const bench = await workbench();
  const { spill } = await bench.run('Bash', { command: 'seq 50000' });
  const read = await bench.run('Read', { file_path: spill.path, offset: 2001 });
  expect([read.spill, read.text]).toEqual([undefined, expect.stringMatching(/^2001\n.*\n4000\n\[.*offset 4001/s)]);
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
