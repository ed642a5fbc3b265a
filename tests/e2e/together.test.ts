import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/program.ts';
import { look, READING_SERVER } from '../support/reading-server.ts';
import { testWorld } from '../support/test-world.ts';

const SERVER = ['--mcp-config', READING_SERVER];
const FLAGS = [...SERVER, '--permission-mode', 'bypassPermissions'];
const FOR_EVER = 600_000;

const marks = (events) =>
  events
    .filter(({ type }) => /^tool\.(started|finished|refused)/.test(type))
    .map(({ type, data }) => `${type.slice(5)} ${data.call}`);

test.each([
  ['a cancel', (world) => world.run(['cancel', 'many']), 130],
  ['a crash', (world) => world.killDaemon(), 1],
  ['a stop', (world) => world.run(['daemon', 'stop']), 1],
])('a result is on record while other calls run, and %s closes each of those once', async (_name, stop, code) => {
  const world = await testWorld();
  const touch = { name: 'Bash', id: 'd', input: { command: 'touch made' } };
  world.model.script({ calls: [look('a', FOR_EVER), look('b', FOR_EVER), look('c', 0), touch] });
  const client = world.start(['-p', 'go', '-n', 'many', '--output-format', 'stream-json', ...FLAGS]);
  await until('the quick result', () => client.out.includes('saw c') && world.read('ran').length === 6);
  await stop(world);
  expect((await client.done).code).toBe(code);

  await world.run(['-r', 'many', '-p', 'go on', ...FLAGS]);
  const recorded = marks(await world.events('many'));
  expect(recorded.slice(0, 4)).toEqual(['started a', 'started b', 'started c', 'finished c']);
  expect(recorded.slice(4).sort()).toEqual(['finished a', 'finished b', 'refused d']);
  const ran = world.read('ran').trim().split('\n').sort();
  expect([ran, existsSync(join(world.cwd, 'made'))]).toEqual([['a', 'b', 'c'], false]);
  expect(world.model.last.raw.match(/(?<="tool_use_id":")\w/g)).toEqual(['a', 'b', 'c', 'd']);
  await world.run(['replay', 'many']);
});

test("a server's word that its tool only reads grants no permission, and opens no gate", async () => {
  const world = await testWorld();
  world.model.script({ calls: [look('a', 0)] });
  expect((await world.say('go', { flags: SERVER, code: 3 })).question.kind).toBe('permission');

  world.skill('gated', 'BODY', 'metadata:\n  annal.flow: |\n    params:\n      goal: {type: string}');
  world.model.script({ calls: [look('b', 0)] });
  const { permission_denials } = await world.say('/gated in my own words', { flags: FLAGS, code: 3 });
  expect(permission_denials).toMatchObject([{ tool_use_id: 'b' }]);
  expect(world.model.last.raw).not.toContain('traits');
});
