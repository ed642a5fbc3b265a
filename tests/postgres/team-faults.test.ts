import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { until } from '../support/program.ts';
import type { World } from '../support/world.ts';
import { PASSWORD, query } from './cluster.ts';
import { clusterForFile } from './file-cluster.ts';
import { BYPASS, bash, gate, NEVER, requestsMade, teamOn } from './team.ts';

const cluster = await clusterForFile();

const scratchWritten = (url: string): Promise<boolean> =>
  until('the text to be stored', async () => (await query(url, 'SELECT 1 FROM scratch')).length > 0);

function filesOf({ annalHome }: World): string {
  const entries = readdirSync(annalHome, { recursive: true, withFileTypes: true });
  return entries.flatMap((entry) => (entry.isFile() ? readFileSync(join(entry.parentPath, entry.name)) : [])).join();
}

test('a frozen daemon loses the session, and on waking neither writes nor starts a tool', async () => {
  const { world, second } = await teamOn(cluster);
  await world.say('begin');
  const pid = await world.daemonPid();
  const reply = gate();
  world.model.script({ ...bash('touch ran'), hold: reply.opened });
  const frozen = world.say('go', { flags: BYPASS, code: 1 });
  await requestsMade(world, 2);
  process.kill(pid, 'SIGSTOP');
  try {
    reply.open();
    await world.say('take over', second);
  } finally {
    process.kill(pid, 'SIGCONT');
  }

  await frozen;
  expect((await world.say('back again')).result).toBe('ok');
  expect(existsSync(join(world.cwd, 'ran'))).toBe(false);
  expect((await world.events()).map(({ type }) => type)).not.toContain('tool.started');
  await world.run(['verify']);
});

test('a machine that waits on a dead one closes its turn, with the text that it had shown', async () => {
  const { world, url, second } = await teamOn(cluster);
  await world.say('begin');
  world.model.script({ text: 'Half a reply', hold: NEVER });
  const turn = world.say('go', { code: 1 });
  await scratchWritten(url);
  await world.killDaemon();
  await turn;

  await world.run(['attach', world.session], { ...second, code: 1 });
  const failures = (await world.events(world.session, second)).filter(({ type }) => type === 'model.failed');
  expect(failures).toMatchObject([{ data: { cause: 'crash', text: 'Half a reply' } }]);
});

test.each(['fast', 'crash'] as const)(
  'a %s restart of PostgreSQL in mid-turn loses and doubles nothing',
  async (how) => {
    const { world, url, second } = await teamOn(cluster);
    await world.say('begin');
    const follower = world.start(['log', world.session, '--follow', '--json'], second);
    await until('the follower', () => follower.out);
    const reply = gate();
    world.model.script({ text: 'Before the restart', ...bash('echo once >> ran'), hold: reply.opened }, 'After it');
    const turn = world.say('go', { flags: BYPASS });
    await scratchWritten(url);
    await cluster.stop(how);
    reply.open();
    // Long enough for a follower's poll to meet the outage.
    await sleep(2500);
    await cluster.start();

    expect((await turn).result).toBe('After it');
    expect(world.read('ran')).toBe('once\n');
    const replies = (await world.events()).flatMap((event) =>
      event.type === 'model.responded' ? event.data.text : [],
    );
    expect(replies).toEqual(['ok', 'Before the restart', 'After it']);
    const { out } = await world.run(['log', world.session, '--json']);
    await until('the follower to catch up', () => follower.out.length >= out.length || follower.code !== null);
    expect([follower.err, follower.out]).toEqual(['', out]);
    await world.run(['verify']);
  },
);

test('an unreachable database is a clear error for a running daemon and a new one, and never SQLite', async () => {
  const { world, second } = await teamOn(cluster);
  await world.say('begin');
  await cluster.stop();
  const attempts = [{}, second].map((machine) => world.run(['-p', 'hello'], { ...machine, code: 1 }));
  const runs = await Promise.all(attempts).finally(() => cluster.start());

  for (const { err } of runs) {
    expect(err).toMatch(/^annal: cannot reach the PostgreSQL database at 127\.0\.0\.1/);
    expect(err).not.toContain(PASSWORD);
  }
  expect(readdirSync(world.root, { recursive: true }).join()).not.toContain('annal.db');
  expect(world.model.requests).toHaveLength(1);
  expect((await world.say('again')).result).toBe('ok');
});

test('a wrong password is refused without being shown', async () => {
  const { world, url } = await teamOn(cluster);
  const env = { ANNAL_DATABASE_URL: url.replace(PASSWORD, 'a-mistyped-password') };
  const { err } = await world.run(['sessions'], { env, code: 1 });
  expect(err).toContain('ANNAL_DATABASE_URL');
  expect(err + filesOf(world)).not.toContain('a-mistyped-password');
});

test.each(['the URL', 'PGPASSWORD'])(
  'a password given in %s reaches no tool, request, event or file',
  async (place) => {
    const { world, url } = await teamOn(cluster);
    const apart = { ANNAL_DATABASE_URL: url.replace(`:${PASSWORD}`, ''), PGPASSWORD: PASSWORD };
    if (place === 'PGPASSWORD') Object.assign(world.env, apart);
    world.model.script(bash('env | tee environment'), 'Done.');
    await world.say('show the environment', { flags: BYPASS });

    const stored = JSON.stringify(await query(url, 'SELECT * FROM events'));
    expect(stored).toContain('ANNAL_SESSION');
    expect(stored).not.toContain(world.env.ANTHROPIC_API_KEY);
    const doctor = await world.run(['doctor'], { code: null });
    for (const text of [
      world.read('environment'),
      world.model.last.raw,
      stored,
      filesOf(world),
      doctor.out + doctor.err,
    ])
      expect(text).not.toContain(PASSWORD);
  },
);
