import { basename } from 'node:path';
import { expect, test } from 'vitest';
import { xlsx } from '../skills/analyze/xlsx.ts';
import { testWorld } from '../support/test-world.ts';

test('analyze profiles the file once confirmed, with no permission question', async () => {
  const world = await testWorld();
  world.write('shop data.csv', '\ufeffday;visits\nMon;4\nTue;8\n');
  const asked = await world.say(`/analyze file=shop data.csv goal="what's busiest"`, { code: 3 });
  expect([asked.question?.kind, asked.runs[0]?.outputs]).toEqual(['confirm', []]);

  const [run] = (await world.say('yes')).runs;
  expect(world.model.last.said[0]).toContain('Rows: 2. Columns: 2.');
  expect(run).toMatchObject({ phase: 'done', state: { progress: { rows: 2 } } });
  expect(run?.outputs.map(({ path }) => basename(path))).toEqual(['profile.json', 'report.md']);
});

test('analyze fails on an empty file, before any model call', async () => {
  const world = await testWorld();
  world.write('blank.csv', '');
  const { err } = await world.run(['-p', '/analyze file=blank.csv goal=anything', '--yes'], { code: 1 });
  expect(err).toContain('blank.csv: it is empty');
  expect(world.model.requests).toEqual([]);
});

test('analyze passes sheet= and encoding= to its script', async () => {
  const world = await testWorld();
  world.write('book.xlsx', xlsx({ First: [['a'], [1]], 'Q2 costs': [['cost'], [7], [9]] }));
  await world.run(['-p', '/analyze file=book.xlsx goal=sums sheet="Q2 costs"', '--yes']);
  expect(world.model.last.said[0]).toContain('Rows: 2. Columns: 1. Sheet "Q2 costs"');

  world.write('cities.csv', Buffer.from('city,n\n\xb1\xb1\xbe\xa9,1\n', 'latin1'));
  await world.run(['-p', '/analyze file=cities.csv goal=sums encoding=gbk', '--yes']);
  expect(world.model.last.said[0]).toContain('北京 (1)');
});
