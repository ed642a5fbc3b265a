import { expect, test } from 'vitest';
import { expanded, notice, prompt, reply, runStarted, toolFinished, toolStarted } from '../facts.ts';
import type { NewPlace } from '../place.ts';
import { Writer } from '../writer.ts';

export const TEXT = 'Анализ ОТЧЁТА 销售数据 Straße ΟΔΌΣ İzmir 😀x sales-2026.csv 100% "quoted" a_b c\\d nul\0led';
export const FOUND = [
  'отчёта',
  'чёт',
  '销',
  '销售',
  '售数据',
  'STRASSE',
  'οδός',
  'izm',
  '😀',
  '😀X ',
  'ES-2026.C',
  '%',
  '"quoted" a',
  'c\\d',
  'l\0l',
];
export const NOT_FOUND = [
  '',
  '销数',
  'sales 2026',
  'a%b',
  's_les',
  '"unbalanced AND (',
  'sales*',
  'sales-2026.csv 100% "quoted" b',
];

export function searchContract(newPlace: NewPlace): void {
  const open = async () => (await newPlace()).open();

  test('text is found literally, inside words, in any script and letter case', async () => {
    const store = await open();
    const { id } = await Writer.begin(store, prompt(TEXT));
    for (const text of FOUND) expect(await store.search(text), text).toMatchObject([{ session_id: id, seq: 2 }]);
    for (const text of NOT_FOUND) expect(await store.search(text), text).toEqual([]);
  });

  test('prompts, replies and skill runs are searched, newest first, but no summary or notice', async () => {
    const store = await open();
    const searched = [prompt('tide'), runStarted({ arguments: 'tide' }), expanded('tide'), reply('tide')];
    await Writer.begin(store, ...searched, reply('tide', { purpose: 'summary' }), notice('tide'));
    expect((await store.search('tide')).map(({ seq }) => seq)).toEqual([5, 4, 3, 2]);
  });

  test('commands, paths, addresses and the start of output are searched, and each hit has its kind', async () => {
    const store = await open();
    await Writer.begin(
      store,
      toolStarted({ command: 'grep tide' }),
      toolStarted({ file_path: '/tide.txt', content: 'unsearched' }),
      toolStarted({ urls: ['https://a.example', 'https://tide.example'] }),
      toolFinished(`${'x'.repeat(496)}TIDEunsearched`),
      prompt('tide'),
    );
    expect((await store.search('tide')).map(({ kind }) => kind)).toEqual([
      'prompt',
      'output',
      'url',
      'path',
      'command',
    ]);
    expect(await store.search('unsearched')).toEqual([]);
  });

  test('every hit is returned, with a bounded snippet that shows the match as it was written', async () => {
    const store = await open();
    await Writer.begin(
      store,
      ...Array.from({ length: 150 }, () => prompt(`${'ß😀'.repeat(500)} a\nNeedle ${'😀'.repeat(500)}`)),
    );
    const hits = await store.search('needle');
    expect(hits).toHaveLength(150);
    expect(hits[0]?.snippet).toMatch(/^…[ß😀]{20,60} a Needle 😀{20,60}…$/u);
  });
}
