import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { MASK } from '../../daemon/files/mask.ts';
import { pdfText } from '../../daemon/files/pdf.ts';
import { pdfOf } from './pdf-file.ts';
import { KEY, workbench } from './workbench.ts';

const THREE = pdfOf([`one\n${KEY}`, '', 'three']);
const hex = (bytes) => `<${'ab'.repeat(bytes)}>`;
const LOCK = `/ID [${hex(16)} ${hex(16)}] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${hex(32)} /U ${hex(32)} >>`;

test('a PDF is known by its bytes, and given as masked text that does not let Write replace it', async () => {
  const bench = await workbench();
  bench.write('paper', THREE);
  expect((await bench.run('Read', { file_path: 'paper' })).text).toBe(
    `[Page 1 of 3]\none\n${MASK}\n[Page 2 of 3 has no text]\n[Page 3 of 3]\nthree\n`,
  );
  expect((await bench.run('Write', { file_path: 'paper', content: 'new' })).error).toBe(true);
});

test.each([
  [3, ['3']],
  ['1-2', ['1', '2']],
  ['2-', ['2', '3']],
  ['3-99', ['3']],
])('pages %s', async (pages, given) => {
  const bench = await workbench();
  const { text } = await bench.run('Read', { file_path: bench.write('a.pdf', THREE), pages });
  expect(text.match(/(?<=Page )\d/g)).toEqual(given);
  expect(text).not.toContain('To go on');
});

test('a long one comes in whole pages, or as the start of one, and says where to go on', async () => {
  const bench = await workbench({ readBytes: 100 });
  const file_path = bench.write('a.pdf', pdfOf(['a'.repeat(50), 'b'.repeat(200), 'c']));
  expect((await bench.run('Read', { file_path })).text).toMatch(/\na{50}\n\[To go on, Read with pages "2-3"\.\]$/);
  expect((await bench.run('Read', { file_path, pages: '2-3' })).text).toMatch(/\nb{86}\n.*only its start.*"3-3"/s);
});

test.each([
  ['is encrypted', pdfOf(['secret'], LOCK), ''],
  ['is a damaged PDF', THREE.subarray(0, 60), ''],
  ['may be scanned', pdfOf(['', '']), ''],
  ['no text to extract on pages 2-2 of 3', THREE, '2'],
  ['has 3 pages', THREE, '4'],
  ['one page or one range', THREE, '3-1'],
  ['one page or one range', THREE, '0'],
  ['one page or one range', THREE, '1,3'],
])('an error says: %s', async (cause, bytes, pages) => {
  const bench = await workbench();
  const { error, text } = await bench.run('Read', { file_path: bench.write('a.pdf', bytes), pages });
  expect([error, text]).toEqual([true, expect.stringContaining(cause)]);
});

test('one that is too large is not opened', async () => {
  const bench = await workbench();
  const file_path = bench.write('a.pdf', THREE);
  truncateSync(file_path, 5e9);
  expect((await bench.run('Read', { file_path })).text).toContain('over 50 MB');
});

test('reading stops once there is enough, and on a cancel', async () => {
  const stop = new AbortController();
  const request = { name: 'it', characters: 2, signal: stop.signal };
  expect(await pdfText(THREE, request)).toEqual({ pages: ['one'], total: 3 });
  const reading = pdfText(THREE, request);
  stop.abort(new Error('cancelled'));
  await expect(reading).rejects.toThrow('cancelled');
});
