import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { InboxEntry, RunView, TurnResult } from '../../shared/protocol/views.ts';
import { until } from '../support/program.ts';
import type { World } from '../support/world.ts';
import { clusterForFile } from './file-cluster.ts';
import { BYPASS, type Machine, teamOn } from './team.ts';

const cluster = await clusterForFile();

const BUILD = { name: 'build', run: 'echo v1 > "$ANNAL_OUTPUT_DIR/notes.md"; echo "build in ${HOME##*/}" >> trail' };
const SIGNOFF = { name: 'signoff', approve: 'Ship it?' };
const SHIP = { name: 'ship', run: 'echo "ship in ${HOME##*/}" >> trail' };
const RELEASE = ['-p', '/release', ...BYPASS];

const addRelease = (world: World, flow: object): string =>
  world.skill('release', '', `metadata:\n  annal.flow: |\n    ${JSON.stringify(flow)}`);

const trail = (world: World): string[] => world.read('trail').trimEnd().split('\n');

const asked = (world: World, machine?: Machine): Promise<InboxEntry> =>
  until('a question', async () => (await world.json<InboxEntry[]>(['inbox'], machine))[0]);

async function latestRun(world: World): Promise<RunView> {
  return (await world.json<RunView[]>(['runs']))[0] ?? expect.unreachable('there is no run');
}

/** The key files, whose owners the flow's `approvers` lists. */
function addSigners(world: World, ...names: string[]): string[] {
  const keys = names.map((name) => join(world.root, `key-${name}`));
  const env = { PATH: process.env.PATH, HOME: world.home };
  for (const key of keys) execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-C', '', '-f', key], { env });
  world.write(
    '.claude/skills/release/approvers',
    keys.map((key, at) => `${names[at]} ${world.read(`${key}.pub`)}`).join(''),
  );
  return keys;
}

test('a release that waits in one home is signed from two others, and goes on in the first', async () => {
  const { world, second, third } = await teamOn(cluster);
  addRelease(world, { steps: [BUILD, { ...SIGNOFF, signers: 'approvers', count: 2 }, SHIP] });
  const [ana = '', ben = ''] = addSigners(world, 'ana', 'ben');
  const waiting = world.start([...RELEASE, '--wait']);
  const { id, kind, text, session_id } = await asked(world, second);
  expect([kind, text]).toEqual(['approve', expect.stringContaining('notes.md')]);

  // A signer needs neither the project nor a model's key.
  const bare = ({ env }: Machine) => ({ cwd: env.HOME, env: { ...env, ANTHROPIC_API_KEY: undefined } });
  await world.run(['approve', id], { ...bare(second), code: 2 });
  await world.run(['approve', id, '--key', ana, '--reason', 'notes read'], bare(second));
  await world.run(['approve', id, '--key', ana], { ...bare(third), code: 2 });
  expect([waiting.code, trail(world)]).toEqual([null, ['build in home']]);
  await world.run(['approve', id, '--key', ben], bare(third));

  expect((await waiting.done).code, waiting.err).toBe(0);
  expect(trail(world)).toEqual(['build in home', 'ship in home']);
  expect((await latestRun(world)).steps[1]?.approvals).toMatchObject([
    { principal: 'ana', reason: 'notes read' },
    { principal: 'ben' },
  ]);
  expect(await world.json(['inbox'], second)).toEqual([]);
  for (const command of ['verify', 'replay']) await world.run([command, session_id], bare(second));
});

test('a rejection from another home ends the client that waits, with the reason', async () => {
  const { world, second } = await teamOn(cluster);
  addRelease(world, { steps: [BUILD, SIGNOFF, SHIP] });
  const waiting = world.start([...RELEASE, '--wait']);
  await world.run(['reject', (await asked(world, second)).id, '--reason', 'not on a Friday'], second);
  expect(await waiting.done).toMatchObject({ code: 1, err: expect.stringContaining('not on a Friday') });
  expect([(await latestRun(world)).phase, trail(world)]).toEqual(['cancelled', ['build in home']]);
});

test('a lock keeps out a run of another home, even with no daemon in its own, and --wait waits for it', async () => {
  const { world, second } = await teamOn(cluster);
  addRelease(world, { lock: 'deploy', steps: [BUILD, SIGNOFF, SHIP] });
  await world.run(RELEASE, { code: 3 });
  const [holder, question] = [await latestRun(world), await asked(world)];
  await world.run(['daemon', 'stop']);
  expect((await world.run(RELEASE, { ...second, code: 1 })).err).toContain(holder.id);

  const waiting = world.start([...RELEASE, '--wait'], second);
  await until('the wait for the lock', () => waiting.err.includes(holder.id));
  await world.run(['approve', question.id], second);
  expect(trail(world)).toEqual(['build in home']);
  await world.run(['resume', holder.id, ...BYPASS]);
  await world.run(['approve', (await asked(world)).id]);
  expect((await waiting.done).code, waiting.err).toBe(0);
  expect(trail(world)).toEqual(['build in home', 'ship in home', 'build in second', 'ship in second']);
});

test('the lock of a daemon that died in a step comes free with its lease, that step is asked about, and nothing is undone', async () => {
  const { world, second } = await teamOn(cluster);
  addRelease(world, {
    lock: 'deploy',
    on_failure: 'echo undone >> trail',
    steps: [{ ...SHIP, run: `${SHIP.run}; test -f quick || sleep 60` }],
  });
  await world.run([...RELEASE, '--detach']);
  await until('the step', () => existsSync(join(world.cwd, 'trail')));
  const { id } = await latestRun(world);
  await world.killDaemon();
  world.write('quick', '');
  await world.run([...RELEASE, '--wait'], second);
  await world.run(['resume', id, '--yes', ...BYPASS], { ...second, code: 3 });
  expect(trail(world)).toEqual(['ship in home', 'ship in second']);
});

test('a failed run is resumed from another home, which has none of its outputs', async () => {
  const { world, second } = await teamOn(cluster);
  const look = { name: 'look', run: 'test -f fixed && echo "$ANNAL_OUTPUT_DIR" && ls "$ANNAL_OUTPUT_DIR"' };
  addRelease(world, { steps: [BUILD, { ...look, run: `{ ${look.run}; } > seen` }, SHIP] });
  await world.run(RELEASE, { code: 1 });
  world.write('fixed', '');
  const { id, outputs } = await latestRun(world);
  await world.run(['resume', id, ...BYPASS], second);
  expect(trail(world)).toEqual(['build in home', 'ship in second']);
  expect(world.read('seen')).toMatch(new RegExp(`^${second.env.HOME}/.*\n$`));
  expect(outputs).toMatchObject([{ path: expect.stringContaining(world.annalHome) }]);
  expect(await latestRun(world)).toMatchObject({ phase: 'done', outputs });
});

test('an approved run that is resumed from another home is asked about again, as its outputs are not there', async () => {
  const { world, second } = await teamOn(cluster);
  addRelease(world, { steps: [BUILD, SIGNOFF, SHIP] });
  await world.run(RELEASE, { code: 3 });
  const first = await asked(world, second);
  await world.run(['approve', first.id], second);
  const resume = ['resume', first.run ?? '', ...BYPASS];
  const { out } = await world.run([...resume, '--output-format', 'json'], { ...second, code: 3 });
  const { question }: TurnResult = JSON.parse(out);
  expect(question).toMatchObject({ kind: 'approve', text: expect.stringContaining(world.annalHome) });
  expect(trail(world)).toEqual(['build in home']);

  await world.run(['approve', question?.id ?? ''], second);
  await world.run(resume, second);
  expect(trail(world)).toEqual(['build in home', 'ship in second']);
  await world.run(['replay', first.session_id]);
});

test('an approved run with no outputs goes on in another home at once', async () => {
  const { world, second } = await teamOn(cluster);
  addRelease(world, { steps: [SIGNOFF, SHIP] });
  await world.run(RELEASE, { code: 3 });
  const { id, run } = await asked(world, second);
  await world.run(['approve', id], second);
  await world.run(['resume', run ?? '', ...BYPASS], second);
  expect(trail(world)).toEqual(['ship in second']);
});
