import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { until } from '../support/program.ts';
import { agent } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

const ALL = ['log', '--all', '--json'];
const linesOf = (out: string) =>
  out
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
const promptsOf = (out: string) =>
  linesOf(out).flatMap(({ type, data }) => (type === 'prompt.received' ? [data.text] : []));
const hashesOf = (out: string) =>
  linesOf(out)
    .map(({ hash }) => hash)
    .sort();
const past = async (world: World, ...flags: string[]) => (await world.run([...ALL, ...flags])).out;

test('a follower gets each event once and in order, through forks, a crash, a stop and a redaction', async () => {
  const world = await testWorld();
  world.model.script(agent('task'));
  await world.say('one');
  const follower = world.start([...ALL, '--follow']);
  await until('the past', () => follower.out.includes('task'));
  await world.say('forked', { flags: ['--fork-session'] });
  await world.run(['-p', 'unkept', '--no-session-persistence']);
  await world.killDaemon();
  await world.say('hunter-2291');
  await world.run(['daemon', 'stop']);
  await world.run(['redact', world.session], { stdin: 'hunter-2291' });

  const all = hashesOf(await past(world));
  await until('the rest', () => linesOf(follower.out).length >= all.length);
  expect(hashesOf(follower.out)).toEqual([...new Set(all)]);
  expect(promptsOf(follower.out)).toHaveLength(4);
  expect(follower.out).not.toContain('unkept');
  const own = linesOf(follower.out).filter(({ session_id }) => session_id === world.session);
  expect(own.map(({ hash }) => hash)).toEqual((await world.events()).map(({ hash }) => hash));
});

test('the events of a deleted parent come once, from one of its forks', async () => {
  const world = await testWorld();
  await world.say('parent');
  for (const text of ['a', 'b']) await world.say(text, { flags: ['--fork-session'] });
  const before = hashesOf(await past(world));
  await world.run(['delete', world.session, '--yes']);
  expect(hashesOf(await past(world))).toEqual(before);
});

test('--since passes over the past, but not over an import or a reused id that arrives later', async () => {
  const world = await testWorld();
  const elsewhere = { env: { ANNAL_HOME: join(world.root, 'other') } };
  await world.say('imported', elsewhere);
  const file = world.write('one.jsonl', (await world.run(['export', world.session], elsewhere)).out);
  const id = randomUUID();
  await world.run(['-p', 'old', '--session-id', id]);
  const since = ['--since', new Date().toISOString()];
  await world.run(['-p', 'new', '-r', id]);
  expect(promptsOf(await past(world, ...since))).toEqual(['new']);

  const follower = world.start([...ALL, '--follow', ...since]);
  await until('the past', () => follower.out.includes('turn.ended'));
  await world.run(['daemon', 'stop']);
  await world.run(['import', file]);
  await world.run(['delete', id, '--yes']);
  await world.run(['-p', 'reused', '--session-id', id]);
  await until('the rest', () => promptsOf(follower.out).length >= 3);
  expect(promptsOf(follower.out).sort()).toEqual(['imported', 'new', 'reused']);
});

test('a reader that stalls holds up no turn, and misses nothing', async () => {
  const world = await testWorld();
  await world.say('first');
  const follower = world.start([...ALL, '--follow']);
  await until('the past', () => follower.out.includes('turn.ended'));
  follower.child.stdout.pause();
  for (let turn = 0; turn < 6; turn++) await world.run(['-p', `${turn} ${'long '.repeat(20_000)}`, '--model', 'echo']);
  const all = await past(world);
  expect(follower.out.length).toBeLessThan(all.length / 2);
  follower.child.stdout.resume();
  await until('the rest', () => follower.out.length >= all.length);
  expect(hashesOf(follower.out)).toEqual(hashesOf(all));
});

test('a damaged event is named, and the rest are given', async () => {
  const world = await testWorld();
  await world.say('one');
  const { length } = await world.events();
  await world.run(['daemon', 'stop']);
  new Database(join(world.annalHome, 'annal.db')).exec("UPDATE events SET payload = '{' WHERE seq = 2").close();
  const { out, err } = await world.run(ALL, { code: 1 });
  expect(err).toContain('event 2 (prompt.received)');
  expect(linesOf(out)).toHaveLength(length - 1);
});
