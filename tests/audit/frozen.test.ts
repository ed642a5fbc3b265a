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
