import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Client } from '../../client/connection/client.ts';
import type { RunView, SearchHit, SessionView, Verification } from '../../shared/protocol/views.ts';
import { signer } from '../support/flows.ts';
import { until } from '../support/program.ts';
import type { World } from '../support/world.ts';
import { query } from './cluster.ts';
import { clusterForFile } from './file-cluster.ts';
import { addSurveyFlow, bash, type Machine, teamOn } from './team.ts';

const cluster = await clusterForFile();
const ON_SQLITE = { env: { ANNAL_DATABASE_URL: undefined } };

const verified = (world: World, machine?: Partial<Machine> | typeof ON_SQLITE): Promise<Verification[]> =>
  world.json(['verify', world.session], machine);

test('a run is searched, read, replayed and rerun from a machine that never saw it', async () => {
  const { world, second } = await teamOn(cluster);
  addSurveyFlow(world);
  await world.say('/survey goal=Выбросы', { flags: ['--yes'] });
  const sent = world.model.last.raw;

  const hits = await world.json<SearchHit[]>(['search', 'выброс'], second);
  expect(hits[0]?.session_id).toBe(world.session);
  expect((await world.run(['request', world.session], second)).out).toBe(sent);
  await world.run(['replay', world.session], second);
  const [{ id = '' } = {}] = await world.json<RunView[]>(['runs'], second);
  expect((await world.run(['run', id, '--source'], second)).out).toBe(world.read('.claude/skills/survey/SKILL.md'));
  await world.run(['rerun', id, '--yes'], second);
  expect(world.model.requests).toHaveLength(2);
  expect(world.model.last.said.join()).toContain('Survey the data for Выбросы.');
});

test("a subscription has another machine's sessions, also where it missed the signal, and their removal", async () => {
  const { world, url, second } = await teamOn(cluster);
  await world.run(['daemon', 'start'], second);
  const client = new Client({ cwd: world.cwd, env: { ...world.env, ...second.env } }, { isGuest: true });
  onTestFinished(() => client.close());
  const items = [];
  client.request('sessions', { follow: true }, (item) => items.push(item)).catch(() => {});
  await until('the list', () => items.length > 0);
  world.model.script(bash('touch made'));
  await world.say('go', { code: 3 });
  await until('the wait', () => items.at(-1).sessions[0]?.state === 'waiting');
  await query(
    url,
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query = 'LISTEN annal' AND datname = current_database()",
  );
  await world.say('no');
  await until('the end', () => items.at(-1).sessions[0]?.state === 'idle');
  await world.run(['delete', world.session, '--yes']);
  await until('the removal', () => items.at(-1).removed[0] === world.session);
});

test("a collector gets another machine's events, also those whose signal it missed, and runs are summed up", async () => {
  const { world, url, second } = await teamOn(cluster);
  addSurveyFlow(world);
  await world.say('/survey goal=tides', { flags: ['--yes'] });
  const follower = world.start(['log', '--all', '--follow', '--json', '--since', '1h'], second);
  await until('the past', () => follower.out.includes('turn.ended'));
  await world.say('signalled');
  await query(
    url,
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query = 'LISTEN annal' AND datname = current_database()",
  );
  await world.say('missed');
  const events = (await world.events())
    .map((event) => `${JSON.stringify({ session_id: world.session, ...event })}\n`)
    .join('');
  await until('every event', () => follower.out.length >= events.length);
  expect(follower.out).toBe(events);
  expect(await world.json(['runs', '--stats', '--param', 'goal=tides', '--until', 'today'], second)).toMatchObject([
    { skill: 'survey', done: 1 },
  ]);
  expect((await world.run(['log', '--all', '--since', new Date().toISOString()], second)).out).toBe('');
  await world.run(['runs', '--phase', 'nonsense'], { code: 2 });
});

test('a sealed tree is redacted, moved and deleted from another machine', async () => {
  const { world, second } = await teamOn(cluster);
  world.model.script({ calls: [{ name: 'Agent', input: { prompt: 'mind hunter-2291' } }] }, 'found it');
  await world.say('go');
  expect(await world.json(['search', 'found it'], second)).toMatchObject([{ root: world.session }]);
  await world.run(['redact', world.session], { ...second, stdin: 'hunter-2291' });
  const { out } = await world.run(['export', world.session], second);
  expect(out).not.toContain('hunter-2291');
  const { key, line } = signer(world, 'auditor');
  await world.run(['seal', 'seal.txt', '--key', key]);
  const bySeal = ['verify', '--seal', 'seal.txt', '--signers', world.write('signers', line), '--files'];
  await world.run(['delete', world.session, '--yes'], second);
  expect(await world.json(['verify'])).toEqual([]);
  expect((await world.run(bySeal, { code: 1 })).out.match(/FAULT {2}deleted by/g)).toHaveLength(2);
  await world.run([...bySeal, '--allow-deleted']);
  await world.run(['import', world.write('tree.jsonl', out)], second);
  expect(await verified(world)).toMatchObject([{ ok: true, subagents: [{ ok: true }] }]);
  await world.run(bySeal);
});

test('a session that is not to be kept is left to its own machine, also after a crash', async () => {
  const { world, url, second } = await teamOn(cluster);
  world.model.script(bash('touch made'));
  const turn = world.start(['-p', 'go', '--no-session-persistence', '--wait']);
  await until('the question', () => turn.err.includes('Waiting for an answer'));
  expect(await world.json(['inbox'], second)).toHaveLength(1);
  turn.child.kill('SIGSTOP');
  await world.killDaemon();
  await world.run(['daemon', 'start']);
  expect(await query(url, 'SELECT seq FROM events')).toEqual([]);
});

test('text redacted on one machine leaves the database, its forks and what another machine sends next', async () => {
  const { world, url, second } = await teamOn(cluster);
  await world.say('the word is hunter-2291');
  const fork = await world.say('and in a copy', { ...second, flags: ['--fork-session'] });
  await world.run(['redact', world.session], { ...second, stdin: 'hunter-2291' });

  await world.say('what was the word?');
  expect(world.model.last.raw).not.toContain('hunter-2291');
  await world.run(['-r', fork.session_id ?? '', '-p', 'and here?']);
  expect(world.model.last.raw).not.toContain('hunter-2291');
  expect(await world.json(['search', 'hunter-2291'])).toEqual([]);
  expect(JSON.stringify(await query(url, 'SELECT * FROM events'))).not.toContain('hunter-2291');
  expect((await verified(world))[0]?.redacted).not.toEqual([]);
});

test('a session deleted on one machine is gone on another, and its id can begin a new history', async () => {
  const { world, second } = await teamOn(cluster);
  await world.say('the old history');
  await world.run(['delete', world.session, '--yes'], second);
  expect(await world.json<SessionView[]>(['sessions'])).toEqual([]);

  await world.run(['-p', 'the new history', '--session-id', world.session], second);
  await world.say('go on');
  expect(world.model.last.messages.map(({ text }) => text)).toEqual(['the new history', 'ok', 'go on']);
  await world.run(['verify']);
});

test('a session moves from PostgreSQL to SQLite and back with the same hashes', async () => {
  const { world, second } = await teamOn(cluster);
  addSurveyFlow(world);
  await world.say('/survey goal="é 😀"', { flags: ['--yes'] });
  await world.run(['import', world.write('out.jsonl', (await world.run(['export', world.session])).out)], ON_SQLITE);
  expect(await verified(world, ON_SQLITE)).toEqual(await verified(world));

  await world.say('said on SQLite', ON_SQLITE);
  const back = world.write('back.jsonl', (await world.run(['export', world.session], ON_SQLITE)).out);
  await world.run(['import', back], second);
  expect(await verified(world)).toEqual(await verified(world, ON_SQLITE));
  await world.say('said on PostgreSQL');
  expect(world.model.last.raw).toContain('said on SQLite');
});

test('a backup opens as a SQLite home with the same history', async () => {
  const { world } = await teamOn(cluster);
  await world.say('keep this');
  await world.run(['backup', 'copy.db']);
  const restored = join(world.root, 'restored');
  mkdirSync(restored);
  renameSync(join(world.cwd, 'copy.db'), join(restored, 'annal.db'));
  const env = { ...ON_SQLITE.env, ANNAL_HOME: restored };
  expect(await verified(world, { env })).toEqual(await verified(world));
});
