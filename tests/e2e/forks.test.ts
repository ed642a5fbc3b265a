import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { RunView, TurnResult } from '../../shared/protocol/views.ts';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

const BYPASS = ['--permission-mode', 'bypassPermissions'];
const FORK = '--fork-session';
const bash = (command: string) => ({ calls: [{ name: 'Bash', input: { command } }] });

const userTexts = ({ model }: World): string[] =>
  model.last.messages.flatMap(({ role, text }) => (role === 'user' && text ? [text] : []));

async function latestRun(world: World): Promise<string> {
  return (await world.json<RunView[]>(['runs']))[0]?.id ?? '';
}

async function rerun(world: World, args: string[], code = 0): Promise<TurnResult> {
  return JSON.parse((await world.run(['rerun', ...args, '--output-format', 'json'], { code })).out);
}

test('a fork has a work folder of its own, copied less what cannot be', async () => {
  const world = await testWorld();
  world.model.script(bash('cd "$ANNAL_WORK_DIR"; echo parent > notes; mkfifo pipe'));
  await world.say('take notes', { flags: BYPASS });

  world.model.script(bash('(cd "$ANNAL_WORK_DIR"; echo fork >> notes; ls; cat notes)'));
  await world.say('add to them', { flags: [FORK, ...BYPASS] });
  expect(world.model.last.results[0]?.text.trim()).toBe('notes\nparent\nfork');
  expect(world.read(`${world.annalHome}/work/${world.session}/notes`)).toBe('parent\n');
});

test("a yes in a fork does not answer the parent's question, which stays open", async () => {
  const world = await testWorld();
  world.model.script(bash('echo ran >> count'));
  await world.say('count', { code: 3 });
  await world.say('yes', { flags: [FORK] });
  await world.say('yes');
  expect(world.read('count')).toBe('ran\n');
});

test('--at cuts before the turn of an event, and a prompt belongs to the turn that it starts', async () => {
  const world = await testWorld();
  world.skill('third', 'three');
  await world.say('one');
  world.model.script(bash('make'));
  await world.say('two', { code: 3 });
  await world.say('/third');
  const events = await world.events();

  const cuts = [
    ['question.asked', ['one', 'forked']],
    ['prompt.received', ['one', 'two', 'forked']],
    ['session.created', ['forked']],
  ] as const;
  for (const [type, expected] of cuts) {
    await world.say('forked', { flags: [FORK, '--at', String(events.findLast((event) => event.type === type)?.seq)] });
    expect(userTexts(world)).toEqual(expected);
  }
  await world.run(['verify']);
});

test('a rerun repeats one skill of a stack as it was recorded, after what came before it', async () => {
  const world = await testWorld();
  world.skill('lint', 'Lint $0');
  const file = world.skill('ship', 'Ship $0');
  await world.say('earlier');
  await world.say('/lint /ship v2');
  const run = await latestRun(world);

  world.skill('ship', 'Deliver $0');
  const { session_id } = await rerun(world, [run]);
  expect([session_id === world.session, userTexts(world)]).toEqual([false, ['earlier', 'Ship v2']]);
  await rerun(world, [run, '--current-skills']);
  expect(userTexts(world)).toEqual(['earlier', 'Deliver v2']);
  rmSync(file);
  expect((await rerun(world, [run, '--current-skills'], 2)).result).toContain('no skill /ship');
});

test("a rerun on another provider sends nothing to the one that the skill's model came from", async () => {
  const world = await testWorld();
  world.skill('quick', 'Be quick', 'model: haiku');
  await world.say('/quick');
  const run = await latestRun(world);

  await world.run(['rerun', run, '--provider', 'openrouter'], { env: world.model.env('chat') });
  expect(world.model.last).toMatchObject({ api: 'chat', body: { model: expect.stringContaining('haiku') } });
  world.skill('quick', 'Edited since', 'model: haiku');
  expect((await rerun(world, [run, '--provider', 'echo'])).result).toContain('Be quick');
  expect(world.model.requests).toHaveLength(2);
});

test('a run whose session is deleted is still shown, and rerun, from a fork', async () => {
  const world = await testWorld();
  await world.say('/apple 1');
  const fork = await world.say('more', { flags: [FORK] });
  await world.run(['delete', world.session, '--yes']);

  expect(await world.json(['runs'])).toMatchObject([{ session_id: fork.session_id }]);
  const run = await latestRun(world);
  expect((await world.run(['run', run])).out).toContain('Timeline');
  expect((await rerun(world, [run])).subtype).toBe('success');
});

test("a rerun appends no arguments to a forked skill that the model chose, and takes a prompt's attachments", async () => {
  const world = await testWorld();
  world.skill('aside', 'Think.', 'context: fork');
  world.model.script({ calls: [{ name: 'Skill', input: { skill: 'aside', args: 'tides' } }] });
  const [run] = (await world.say('go')).runs;
  await world.run(['rerun', run?.id ?? '', '--file', world.write('a.txt', 'FILED'), '--stdin'], { stdin: 'PIPED' });
  expect(world.model.last.said).toEqual(['Think.', expect.stringContaining('FILED'), expect.stringContaining('PIPED')]);
});
