import { once } from 'node:events';
import { cpSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import WebSocket from 'ws';
import type { DaemonView, TurnEnd } from '../../shared/protocol/views.ts';
import { PROTOCOL_VERSION } from '../../shared/protocol/wire.ts';
import { until } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

/** The command line makes up an id for each call, so only a client of our own can send one again. */
async function sendCommand(world: World, command: string, more = {}): Promise<TurnEnd> {
  const { socket } = await world.json<DaemonView>(['daemon', 'start']);
  const daemon = new WebSocket('ws://localhost/', { createConnection: () => connect(socket) });
  await once(daemon, 'open');
  daemon.send(JSON.stringify({ type: 'hello', protocol: PROTOCOL_VERSION, cwd: world.cwd, env: world.env }));
  await once(daemon, 'message');
  daemon.send(
    JSON.stringify({ type: 'request', id: 1, method: 'prompt', params: { command, text: 'hello', ...more } }),
  );
  return new Promise<TurnEnd>((resolve) => {
    daemon.on('message', (data) => {
      const frame = JSON.parse(String(data));
      if (frame.type !== 'item') resolve(frame.result);
    });
  }).finally(() => daemon.close());
}

test('a command takes effect once, whether it is sent again at once or after a crash', async () => {
  const world = await testWorld();
  world.model.script('first', 'second');
  const ends = await Promise.all([sendCommand(world, 'same'), sendCommand(world, 'same')]);
  await world.killDaemon();
  ends.push(await sendCommand(world, 'same'));
  expect(ends.map(({ reply }) => reply)).toEqual(['first', 'first', 'first']);
  expect(await world.json(['sessions'])).toHaveLength(1);
});

test('attach gives the running turn from its start, and later the latest turn with its exit', async () => {
  const world = await testWorld();
  let release = (): void => {};
  world.model.script({ text: ['half ', 'and half'], hold: new Promise<void>((resolve) => (release = resolve)) });
  world.session = (await world.run(['-p', 'go', '--detach'])).out.trim();
  const attached = world.start([
    'attach',
    world.session,
    '--output-format',
    'stream-json',
    '--include-partial-messages',
  ]);
  await until('the text so far', () => attached.out.includes('and half'));
  release();
  expect(await attached.done).toMatchObject({ code: 0, out: expect.stringContaining('"result":"half and half"') });

  world.model.script({ calls: [{ name: 'Bash', input: { command: 'make all' } }] });
  await world.say('build', { code: 3 });
  await world.killDaemon();
  expect((await world.run(['attach', world.session], { code: 3 })).out).toContain('make all');
});

test.each(['messages', 'chat', 'responses'] as const)(
  'a compacted session goes on from its summary after a crash (%s)',
  async (api) => {
    const world = await testWorld({ api });
    world.model.script({ thinking: 'hm', calls: [{ name: 'Glob', input: { pattern: '*' } }] }, 'Nothing.', 'IN-SHORT');
    await world.say('AT-LENGTH');
    await world.say('/compact');
    await world.killDaemon();
    await world.say('go on');

    expect(world.model.last.said).toEqual([expect.stringContaining('IN-SHORT'), 'go on']);
    expect(world.model.last.raw).not.toContain('AT-LENGTH');
    expect((await world.run(['request', world.session])).out).toBe(world.model.last.raw);
    expect((await world.run(['replay', world.session])).out).toContain('AT-LENGTH');
  },
);

test('a yes answers no question that was asked after the last event its client had shown', async () => {
  const world = await testWorld();
  world.model.script({ calls: [{ name: 'Bash', input: { command: 'touch made' } }] });
  await world.say('go', { code: 3 });
  await sendCommand(world, 'early', { text: 'yes', target: { resume: world.session, seen: 2 } });
  expect((await world.events()).map(({ type }) => type)).not.toContain('tool.started');
  expect(world.model.last.said.at(-1)).toBe('yes');
});

test('following a session ends when it is deleted', async () => {
  const world = await testWorld();
  await world.say('hello');
  const follower = world.start(['log', world.session, '--follow', '--json']);
  await until('the log', () => follower.out.includes('turn.ended'));
  await world.run(['delete', world.session, '--yes']);
  expect((await follower.done).err).toContain('has been deleted');
});

test('a long session goes on from its snapshot with the very request that its log alone would give', async () => {
  const world = await testWorld();
  const line = (turn: number) => JSON.stringify({ type: 'user', message: { role: 'user', content: `第 ${turn} 问` } });
  const stdin = Array.from({ length: 40 }, (_, turn) => `${line(turn)}\n`).join('');
  await world.run(['-p', '--input-format', 'stream-json', '--name', 'long'], { stdin });
  await world.run(['daemon', 'stop']);
  const bare = { ANNAL_HOME: join(world.root, 'bare') };
  cpSync(world.annalHome, bare.ANNAL_HOME, { recursive: true });
  const copy = new Sqlite(join(bare.ANNAL_HOME, 'annal.db'));
  expect(copy.prepare('DELETE FROM snapshots').run().changes).toBe(1);
  copy.close();

  for (const env of [{}, bare]) await world.run(['-r', 'long', '-p', 'next'], { env });
  expect(world.model.requests.at(-2)?.raw).toBe(world.model.last.raw);
  expect((await world.run(['request', 'long'])).out).toBe(world.model.last.raw);
  await world.run(['verify']);
});
