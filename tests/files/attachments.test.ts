import { rmSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readAttachments } from '../../daemon/files/attachments.ts';
import { sha256 } from '../../daemon/files/hash.ts';
import { MASK } from '../../daemon/files/mask.ts';
import type { Attachment } from '../../shared/events/turn.ts';
import { DATA_BYTES } from '../../shared/limits.ts';
import { KEY, PNG, textOf, type Workbench, workbench } from '../tools/workbench.ts';

type Request = Partial<Parameters<typeof readAttachments>[0]>;

function attach({ context, root }: Workbench, request: Request): Promise<Attachment[]> {
  return readAttachments({
    ...context,
    text: '',
    sessionCwd: context.cwd,
    clientCwd: join(root, 'client'),
    ...request,
  });
}

const sent = (attachments: Attachment[]): string => textOf(attachments.flatMap(({ parts }) => parts));

test.each([
  ['see @a.csv', '@a.csv'],
  ['(see @a.csv).', '@a.csv'],
  ["@a.csv's rows", '@a.csv'],
  ['file=@./a.csv,next', '@./a.csv'],
  ['分析@a.csv的趋势', '@a.csv'],
  ['see @"my data.csv"!', '@"my data.csv"'],
  ['see @“my data.csv”', '@“my data.csv”'],
  ['see @my\\ data.csv', '@my\\ data.csv'],
  ['see @~/project/a.csv?', '@~/project/a.csv'],
])('%s attaches a file', async (text, mention) => {
  const bench = await workbench();
  for (const name of ['a.csv', 'my data.csv']) bench.write(name, 'x');
  expect(await attach(bench, { text })).toMatchObject([{ mention }]);
});

test.each([
  { text: 'see @"Cafe\u0301 9.15 AM.png".' },
  { text: 'see @Café\\ 9.15\u202fAM.png.' },
  { files: ['../project/Café 9.15 AM.png'] },
])('%j finds a name that looks the same', async (request) => {
  const bench = await workbench();
  const path = bench.write('Cafe\u0301 9.15\u202fAM.png', PNG);
  expect(await attach(bench, request)).toMatchObject([{ file: { path } }]);
});

test('an address, punctuation and a word that names no file are plain text', async () => {
  const bench = await workbench();
  bench.write('a.csv', 'x');
  expect(
    await attach(bench, { text: `me@a.csv иван@a.csv @a.csv.bak @someone @. @/ @.. @~ @ @\0 @${'x'.repeat(5000)}` }),
  ).toEqual([]);
});

test("--file starts from the client's directory, and @path from the session's first", async () => {
  const bench = await workbench();
  const paths = ['../client/a', 'a', '../client/b'].map((path) => bench.write(path, path));
  const attachments = await attach(bench, { files: ['a'], text: '@a @b' });
  expect(attachments.map(({ file }) => file?.path)).toEqual(paths);
});

test('a file named twice is attached once, masked, with the hash of its real bytes', async () => {
  const bench = await workbench();
  const path = bench.write('a', KEY);
  const attachments = await attach(bench, { files: [path], text: '@a and @./a' });
  expect(attachments).toMatchObject([{ mention: '@a', file: { path, sha256: sha256(KEY) } }]);
  expect(sent(attachments)).toContain(`\n${MASK}\n`);
});

test('a missing file, a directory, a denied file and too much piped data are refused', async () => {
  const bench = await workbench({ isDenied: (path) => path.endsWith('.env') });
  bench.write('.env', '');
  const spool = bench.write('spool', '');
  truncateSync(spool, DATA_BYTES + 1);
  for (const request of [{ files: ['none'] }, { files: [bench.root] }, { text: '@.env' }, { stdin: { path: spool } }]) {
    await expect(attach(bench, request)).rejects.toMatchObject({ code: 'refused' });
  }
});

test('@folder attaches a listing, less what is ignored, denied or linked', async () => {
  const bench = await workbench({ isDenied: (path) => path.includes('/secrets') });
  for (const name of ['a.ts', 'deep/b.ts', 'x.log', 'secrets/key', 'odd\nname', KEY])
    bench.write(`src/${name}`, 'BODY');
  bench.write('.gitignore', '*.log');
  const folder = join(bench.context.cwd, 'src');
  symlinkSync(bench.root, join(folder, 'link'));
  const attachments = await attach(bench, { text: 'see @src/, and @src.' });
  expect(attachments).toMatchObject([{ file: null, folder }]);
  expect(sent(attachments).split('\n').slice(1, -1)).toEqual(['a.ts', 'deep/', 'deep/b.ts', 'odd\\nname', MASK]);
  await expect(attach(bench, { text: '@src/secrets' })).rejects.toMatchObject({ code: 'refused' });
});

test("a large folder's listing keeps what is nearest the top", async () => {
  const bench = await workbench();
  for (let i = 0; i < 300; i++) bench.write(`a/${i}`, '');
  bench.write('z.txt', '');
  const listing = sent(await attach(bench, { text: '@./' }));
  expect(listing).toContain('z.txt\n[There is more.');
  expect(listing.split('\n')).toHaveLength(203);
});

test('a large file stays where it is, and no piece of a key shows at a cut', async () => {
  const bench = await workbench();
  const path = bench.write('big', `START${KEY.repeat(10_000)}END`);
  const attachments = await attach(bench, { files: [path] });
  expect(attachments[0]?.spill).toBeUndefined();
  expect(sent(attachments)).toMatch(/290008 bytes.*\/big .*START.*END/s);
  expect(sent(attachments)).not.toMatch(/sk-|hij/);
});

test('piped data goes inline if small, and otherwise outlives its spool file', async () => {
  const bench = await workbench();
  expect(await attach(bench, { stdin: { text: '' } })).toEqual([]);
  expect(sent(await attach(bench, { stdin: { text: KEY } }))).toBe(`<piped-data>\n${MASK}\n</piped-data>`);
  for (const bytes of [Buffer.from('line\n'.repeat(100_000)), Buffer.from([0, 255, 254])]) {
    const path = bench.write('spool', bytes);
    const attachments = await attach(bench, { stdin: { path } });
    rmSync(path);
    const kept = attachments[0]?.spill?.path ?? '';
    expect(sent(attachments)).toContain(kept);
    expect(bench.read(kept).equals(bytes)).toBe(true);
  }
});

test('an image is an image, attached or piped', async () => {
  const bench = await workbench();
  const path = bench.write('photo.txt', PNG);
  const attachments = await attach(bench, { files: [path], stdin: { path } });
  const image = { type: 'image', media_type: 'image/png', blob: sha256(PNG) };
  expect(attachments.map(({ parts }) => parts.at(-1))).toEqual([image, image]);
});
