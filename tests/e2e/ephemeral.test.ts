import { existsSync, lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { isAlive, until } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

const WORDS = 'PRIVATE-WORDS';
const FLAG = '--no-session-persistence';
const BYPASS = ['--permission-mode', 'bypassPermissions'];
const call = (name: string, input: object) => ({ calls: [{ name, input }] });
const agent = call('Agent', { prompt: `help with ${WORDS}` });

function filesHolding({ annalHome }: World, text: string): string[] {
  return readdirSync(annalHome, { recursive: true, encoding: 'utf8' }).filter((name) => {
    const path = join(annalHome, name);
    return lstatSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(text);
  });
}

async function expectNothingKept(world: World): Promise<void> {
  expect(filesHolding(world, WORDS)).toEqual([]);
  expect(await world.json(['verify'])).toEqual([]);
}

test('its tree, blobs, work files and jobs go before the result comes, and its outputs stay', async () => {
  const world = await testWorld();
  world.skill('deliver', 'Deliver $ARGUMENTS');
  const write = `echo ${WORDS} > "$ANNAL_WORK_DIR/a"; echo result > "$ANNAL_OUTPUT_DIR/b"`;
  const job = { command: `echo $$ > pid; echo ${WORDS}; exec sleep 60`, run_in_background: true };
  world.model.script(call('Bash', job), agent, call('Bash', { command: write }), WORDS, 'the answer');
  const stdin = `${WORDS}\n`.repeat(50_000);
  const { result, runs } = await world.say(`/deliver ${WORDS}`, { flags: [FLAG, ...BYPASS], stdin });
  await expectNothingKept(world);
  expect([result, isAlive(Number(world.read('pid')))]).toEqual(['the answer', false]);
  expect(world.read(runs[0]?.outputs[0]?.path ?? '')).toBe('result\n');
  expect((await world.run(['-r', world.session, '-p', 'more'], { code: 2 })).err).toContain('there is no session');
});

test('it is for a new session or a fork, which leaves the original and its subagents as they were', async () => {
  const world = await testWorld();
  world.model.script(call('Agent', { prompt: 'a job' }));
  await world.say('kept');
  const before = await world.json(['verify']);
  for (const flags of [['-c'], ['-r', world.session], ['--detach']])
    expect((await world.run(['-p', WORDS, FLAG, ...flags], { code: 2 })).err).toContain(FLAG);
  const [hits, asked] = [await world.json(['search', 'kept']), world.model.requests.length];
  let release = () => {};
  world.model.script({ text: 'done', hold: new Promise<void>((resolve) => (release = resolve)) });
  const fork = world.say(WORDS, { flags: [FLAG, '--fork-session'] });
  await until('the request', () => world.model.requests.length > asked);
  expect(await world.json(['search', 'kept'])).toEqual(hits);
  release();
  await fork;
  expect(world.model.last.raw).toContain('kept');
  expect([filesHolding(world, WORDS), await world.json(['verify'])]).toEqual([[], before]);
});

test('a question ends it, unless its client waits', async () => {
  const world = await testWorld();
  const asking = [agent, call('Bash', { command: 'touch made' })];
  world.model.script(...asking);
  expect((await world.run(['-p', WORDS, FLAG], { code: 3 })).err).toContain('cannot be answered');
  await expectNothingKept(world);

  world.model.script(...asking);
  const waiting = world.start(['-p', WORDS, FLAG, '--wait']);
  await until('the question', () => waiting.err.includes('Waiting for an answer'));
  const [{ id }] = await world.json<[{ id: string }]>(['inbox']);
  await world.run(['--answer', id, '-p', 'yes']);
  expect([(await waiting.done).code, existsSync(join(world.cwd, 'made'))]).toEqual([0, true]);
  await expectNothingKept(world);
});

test.each(['a cancel', 'the loss of its client', 'a crash'])('it is hidden, and gone after %s', async (end) => {
  const world = await testWorld();
  let release = () => {};
  world.model.script(agent, { text: WORDS, hold: new Promise<void>((resolve) => (release = resolve)) });
  const turn = world.start(['-p', WORDS, FLAG, '-n', 'brief']);
  await until('the subagent', () => world.model.requests.length === 2);
  expect([await world.json(['sessions']), await world.json(['search', WORDS])]).toEqual([[], []]);
  for (const flags of [[], ['--fork-session']])
    expect((await world.run(['-r', 'brief', '-p', 'more', ...flags], { code: 2 })).err).toContain(FLAG);

  if (end === 'a crash') await world.killDaemon();
  else turn.child.kill(end === 'a cancel' ? 'SIGINT' : 'SIGKILL');
  const { code } = await turn.done;
  expect(code).toBe({ 'a cancel': 130, 'a crash': 1 }[end] ?? 'SIGKILL');
  release();
  if (end === 'a crash') await world.run(['daemon', 'start']);
  if (code === 'SIGKILL') await until('the turn to end', () => filesHolding(world, WORDS).length === 0);
  await expectNothingKept(world);
});
