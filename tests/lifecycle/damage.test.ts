// The log's files are removed, replaced or restored, and the daemon stops answering.
import {
  chmodSync,
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { Client } from '../../client/connection/client.ts';
import type { Item } from '../../shared/protocol/methods.ts';
import type { Diagnosis, SessionView } from '../../shared/protocol/views.ts';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

const names = async (world: World) => (await world.json<SessionView[]>(['sessions'])).map(({ name }) => name);
const begin = (world: World, name: string) => world.run(['-p', name.repeat(3000), '-n', name]);
const kept = (world: World) =>
  readdirSync(world.annalHome)
    .filter((name) => name.includes('.replaced-'))
    .map((name) => join(world.annalHome, name));

/** The log holds `one` and `two`, the second in its write-ahead log alone. The backup and the plain copy hold `one`. */
async function grown() {
  const world = await testWorld();
  const [file, backup, copy] = [join(world.annalHome, 'annal.db'), join(world.cwd, 'b.db'), join(world.cwd, 'c.db')];
  await begin(world, 'one');
  await world.run(['backup', backup]);
  await world.run(['daemon', 'stop']);
  copyFileSync(file, copy);
  await begin(world, 'between');
  await world.run(['delete', 'between', '--yes']);
  await begin(world, 'two');
  return { world, file, backup, copy };
}

test('a log that is removed under the daemon is saved, and what comes next goes to a new one', async () => {
  const { world, file } = await grown();
  for (const end of ['', '-wal', '-shm']) rmSync(file + end);
  expect((await begin(world, 'three')).err).toContain(`Its log is kept as ${kept(world)}`);
  await world.killDaemon();
  expect(await names(world)).toEqual(['three']);
  await world.run(['restore', ...kept(world), '--yes']);
  expect(await names(world)).toEqual(['two', 'one']);
});

test.each(['-wal', '-shm'])('nothing is lost when %s is removed under the daemon', async (end) => {
  const { world, file } = await grown();
  rmSync(file + end);
  await begin(world, 'three');
  await world.killDaemon();
  expect(await names(world)).toEqual(['three', 'two', 'one']);
});

test.each([
  ['removed', (file: string) => rmSync(file)],
  ['cut off from its write-ahead log', (file: string) => truncateSync(`${file}-wal`)],
])('a reply is not acknowledged if the log was %s in mid-turn', async (_, spoil) => {
  const { world, file } = await grown();
  world.model.script(() => {
    spoil(file);
    return 'lost';
  });
  const { out } = await world.run(['-p', 'go'], { code: 1 });
  expect(out).not.toContain('lost');
});

test.each([
  ['backup', renameSync, false],
  ['backup', copyFileSync, false],
  ['backup', copyFileSync, true],
  ['copy', copyFileSync, false],
  ['copy', renameSync, true],
] as const)(
  'a %s that is put in place by hand (%#) is not corrupted, and the user is told',
  async (which, put, crashed) => {
    const { world, file, ...files } = await grown();
    if (crashed) await world.killDaemon();
    put(files[which], file);
    expect((await begin(world, 'three')).err).toContain('replaced');
    expect(await names(world)).toEqual(['three', 'one']);
    await world.run(['verify']);
    expect(await world.json<Diagnosis[]>(['doctor'])).toContainEqual(
      expect.objectContaining({ name: 'disk', level: 'warning' }),
    );
  },
);

test.each(['running', 'crashed', 'damaged'])(
  'restore replaces the log of a daemon that is %s, and keeps it',
  async (state) => {
    const { world, file, backup } = await grown();
    if (state !== 'running') await world.killDaemon();
    if (state === 'damaged') writeFileSync(file, 'no database');
    const before = readFileSync(backup);
    const { out } = await world.run(['restore', backup, '--yes']);
    expect([await names(world), readFileSync(backup).equals(before)]).toEqual([['one'], true]);
    const old = /kept as (.*)/.exec(out)?.[1] ?? '';
    expect(existsSync(old)).toBe(true);
    if (state === 'damaged') return;
    await world.run(['restore', old, '--yes']);
    expect(await names(world)).toEqual(['two', 'one']);
  },
);

test('restore changes nothing for a file that is no sound log, or without a yes', async () => {
  const { world, backup } = await grown();
  const pid = await world.daemonPid();
  await world.run(['restore', backup], { code: 2 });
  await world.run(['restore', 'absent.db', '--yes'], { code: 2 });
  await world.run(['restore', backup, '--yes'], { code: 2, env: { ANNAL_SESSION: 'tool' } });
  new Sqlite(backup).exec("UPDATE events SET actor = 'tool' WHERE seq = 2").close();
  expect((await world.run(['restore', backup, '--yes'], { code: 1 })).err).toContain('does not verify');
  expect((await world.run(['restore', world.write('text.db', 'text'), '--yes'], { code: 1 })).err).toContain(
    'text.db is damaged',
  );
  expect([await world.daemonPid(), await names(world), kept(world)]).toEqual([pid, ['two', 'one'], []]);
});

test('restore does not blame a backup that it could not copy', async () => {
  const { world, backup } = await grown();
  mkdirSync(`${backup}-wal`);
  expect((await world.run(['restore', backup, '--yes'], { code: 1 })).err).toContain('the disk has room for a copy');
});

test('redact and delete name an earlier log, which they leave as it is', async () => {
  const { world, backup } = await grown();
  await world.run(['restore', backup, '--yes']);
  const warning = `${kept(world)} is an earlier log`;
  expect((await world.run(['redact', 'one'], { stdin: 'oneoneone' })).err).toContain(warning);
  expect((await world.run(['delete', 'one', '--yes'])).err).toContain(warning);
});

test('a loss is told even if the first request, like that of the terminal UI, shows no notices', async () => {
  const { world, file } = await grown();
  rmSync(`${file}-wal`);
  await world.run(['daemon', 'start']);
  // As a tool's client, it makes do with the built daemon.
  const client = new Client({ cwd: world.cwd, env: { HOME: world.home, ANNAL_SESSION: 'tool' } });
  const items: Item[] = [];
  await client.request('skills', {});
  await client.request('sessions', {}, (item) => items.push(item)).finally(() => client.close());
  expect(items).toEqual([{ kind: 'notice', text: expect.stringContaining('was removed or replaced') }]);
});

test('-c goes on with the session last written to, whatever the clock said', async () => {
  const { world, file } = await grown();
  new Sqlite(file).exec("UPDATE sessions SET updated = '2999-01-01T00:00:00.000Z' WHERE name = 'one'").close();
  await world.run(['-c', '-p', 'next']);
  expect(world.model.last.raw).toContain('twotwo');
});

test('a cached blob that was changed is written anew before the model gets it', async () => {
  const world = await testWorld();
  await world.say('look', { stdin: 'true line\n'.repeat(9000) });
  const [blob] = readdirSync(join(world.annalHome, 'blobs')).map((name) => join(world.annalHome, 'blobs', name));
  for (const [name, input] of [
    ['Read', { file_path: blob, limit: 1 }],
    ['Bash', { command: `head -1 ${blob}` }],
  ] as const) {
    chmodSync(blob, 0o600);
    writeFileSync(blob, 'false line\n');
    world.model.script({ calls: [{ name, input }] });
    await world.say('again', { flags: ['--allowedTools', 'Bash'] });
    expect(world.model.last.raw).not.toContain('false line');
  }
});

test('a daemon that does not answer is named by those who wait for it, and ended by stop', async () => {
  const world = await testWorld();
  const frozen = new Promise<number>((resolve) => {
    world.model.script(async () => {
      const pid = await world.daemonPid();
      process.kill(pid, 'SIGSTOP');
      resolve(pid);
      return 'late';
    });
  });
  const inTurn = world.run(['-p', 'go'], { code: 1 });
  const pid = await frozen;
  for (const { err } of await Promise.all([inTurn, world.run(['sessions'], { code: 1 })]))
    expect(err).toContain(`(pid ${pid}) does not answer`);
  await world.run(['daemon', 'stop']);
  await world.run(['-c', '-p', 'again']);
});
