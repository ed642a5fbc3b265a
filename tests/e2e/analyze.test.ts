import { basename } from 'node:path';
import { expect, test } from 'vitest';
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
