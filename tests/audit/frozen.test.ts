// tests/fixtures holds a database and an export of each released format. They are never regenerated.
import { copyFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { EVENTS } from '../../shared/events/index.ts';
import type { RunView, SearchHit, Verification } from '../../shared/protocol/views.ts';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

const FORMATS = [
  {
    folder: 'format-1',
    count: 213,
    types: 45,
    head: 'c8219c37b5b50195aec342dfbbc14744f48ec7865dc53d9479f6552faea204e9',
  },
  {
    folder: 'format-2',
    count: 430,
    types: 69,
    head: 'b1def1bc31219b20c70fa7b9df5f6da4f97f7c552e847460358e4754d392f872',
  },
];

const fixture = (folder: string, name: string) => join(import.meta.dirname, '../fixtures', folder, name);

const WAYS_IN = {
  async database(world: World, folder: string) {
    mkdirSync(world.annalHome, { mode: 0o700 });
    copyFileSync(fixture(folder, 'annal.db'), join(world.annalHome, 'annal.db'));
  },
  export: (world: World, folder: string) => world.run(['import', fixture(folder, 'session.jsonl')]),
};

describe.each(FORMATS)('$folder', ({ folder, count, head }) => {
  test.each(['database', 'export'] as const)('its %s opens, verifies, replays and can be resumed', async (way) => {
    const world = await testWorld();
    await WAYS_IN[way](world, folder);

    expect(await world.json<Verification[]>(['verify', 'fork', '--head', head])).toMatchObject([
      { ok: true, count, head },
    ]);
    expect(await world.events('fork')).toHaveLength(count);
    const { out, err } = await world.run(['replay', 'fork']);
    expect([out, out + err]).toEqual([
      expect.stringContaining('The trend is up.'),
      expect.not.stringContaining('not rechecked'),
    ]);
    expect(await world.json<RunView[]>(['runs', '--session', 'fork', '--skill', 'report'])).toMatchObject([
      { phase: 'cancelled' },
      { phase: 'done', params: { goal: { value: 'trend' } }, confirmed: { how: 'answer', host: 'laptop' } },
    ]);
    expect(await world.json<SearchHit[]>(['search', '你好'])).not.toEqual([]);

    await world.run(['-r', 'fork', '--cwd', world.cwd, '--provider', 'anthropic', '-p', 'Still there?']);
    expect(world.model.last.raw).toContain('In a fork.');
    await world.run(['verify']);
  });
});

test.each(FORMATS)(
  '$folder holds every event type of its time, and each of those is still known',
  ({ folder, types }) => {
    const exported = readFileSync(fixture(folder, 'session.jsonl'), 'utf8');
    expect(Object.keys(EVENTS).filter((type) => exported.includes(`"type":"${type}"`))).toHaveLength(types);
  },
);

test.each(['database', 'export'] as const)('what format 2 added is whole in its %s', async (way) => {
  const world = await testWorld();
  await WAYS_IN[way](world, 'format-2');
  const [{ subagents }] = await world.json<Verification[]>(['verify', 'fork', '--allow-redacted']);
  expect(subagents).toMatchObject([{ ok: true, count: 20 }]);
  const runs = await world.json<RunView[]>(['runs', '--session', 'fork', '--phase', 'done']);
  const [ship, report] = ['ship', 'report'].map((name) => runs.find(({ skill }) => skill === name));
  expect(ship.steps[1].approvals).toMatchObject([{ principal: 'lead', reason: 'checked' }]);
  expect((await world.run(['run', report.id, '--file', 'count.sh'])).out).toContain('echo counted');
});
