// A yes covers what was shown, and the log says who gave it.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { RunView } from '../../shared/protocol/views.ts';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

const WAITS = { code: 3 };
const BYPASS = ['--permission-mode', 'bypassPermissions'];
const GATE = 'metadata:\n  annal.flow: |\n    params:\n      data: {type: file, optional: true}\n    confirm: "Ship?"';
const call = (name: string, input: object) => ({ calls: [{ name, input }] });
const WRITE = call('Write', { file_path: 'link', content: 'new' });

function point(world: World, target: string): void {
  rmSync(join(world.cwd, 'link'), { force: true });
  symlinkSync(target, join(world.cwd, 'link'));
}

test.each([
  ['a Write follows another link', WRITE, (world: World) => point(world, 'other'), /now acts on \S+other/],
  [
    'a redirection does',
    call('Bash', { command: 'echo new > link' }),
    (world: World) => point(world, 'other'),
    /now acts on \S+other/,
  ],
  ['a Read does', call('Read', { file_path: 'link' }), (world: World) => point(world, 'other'), /now acts on \S+other/],
  ['its file has appeared', WRITE, (world: World) => world.write('../shown', ''), /shown has appeared/],
  [
    "a redirection's file has",
    call('Bash', { command: 'echo new > link' }),
    (world: World) => world.write('../shown', 'x'),
    /shown has appeared/,
  ],
])('a yes is asked for again, once, if %s', async (_, reply, change, remark) => {
  const world = await testWorld();
  world.write('other', '');
  point(world, '../shown');
  world.model.script(reply);
  await world.say('go', WAITS);
  change(world);
  expect((await world.say('yes', WAITS)).question?.text).toMatch(remark);
  expect((await world.events()).map(({ type }) => type)).not.toContain('tool.started');
  await world.say('yes');
  await world.run(['replay', world.session]);
});

test('a Write over an unread file is refused unasked, unless a rule denies it or that would tell of the file', async () => {
  const world = await testWorld();
  for (const name of ['near', '../far']) world.write(name, 'notes');
  const refusals = async (file_path: string, options = {}) => {
    world.model.script(call('Write', { file_path, content: 'new' }));
    await world.say('go', options);
    return (await world.events()).flatMap(({ type, data }) => (type === 'tool.refused' ? data.cause : []));
  };
  expect(await refusals('near')).toEqual(['invalid']);
  expect(await refusals('near', { flags: ['--disallowedTools', 'Write(near)'] })).toEqual(['invalid', 'rule']);
  await refusals('../far', WAITS);
  await world.say('yes');
  expect([world.read('near'), world.read('../far')]).toEqual(['notes', 'notes']);
  await world.run(['replay', world.session]);
});

test('a Write may replace a file that was attached whole, or read in the same reply', async () => {
  const world = await testWorld();
  const names = ['attached', 'long', 'read'];
  for (const name of names) world.write(name, name === 'long' ? 'x'.repeat(40_000) : 'old');
  const writes = names.map((file_path) => ({ name: 'Write', input: { file_path, content: 'new' } }));
  world.model.script({ calls: [{ name: 'Read', input: { file_path: 'read' } }, ...writes] });
  await world.say('rewrite @attached @long', { flags: BYPASS });
  expect(names.map((name) => world.read(name).slice(0, 3))).toEqual(['new', 'xxx', 'new']);
});

test('a yes does not move a command to another directory', async () => {
  const world = await testWorld();
  mkdirSync(join(world.cwd, 'elsewhere'));
  world.model.script(call('Bash', { command: 'touch made' }));
  await world.say('go', WAITS);
  const { question } = await world.say('yes', { ...WAITS, flags: ['--cwd', 'elsewhere'] });
  expect(question?.text).toMatch(/now acts on \S+elsewhere/);
});

test.each(['.claude/skills/ship/ship.sh', '.claude/skills/ship/SKILL.md', 'data.csv'])(
  'a run names %s if it changes during a wait, and records what then runs',
  async (name) => {
    const world = await testWorld();
    world.skill('ship', 'Run ship.sh', GATE);
    const script = world.write('.claude/skills/ship/ship.sh', 'touch shipped\n');
    world.write('data.csv', 'a\n');
    world.model.script(call('Bash', { command: `sh ${script}` }));
    const {
      runs: [before],
    } = await world.say('/ship data=data.csv', { ...WAITS, flags: ['--yes'] });
    world.write(name, `${world.read(name)}# edited\n`);
    expect((await world.say('yes', WAITS)).question?.text).toContain(`${name} has changed`);
    expect(existsSync(join(world.cwd, 'shipped'))).toBe(false);
    const { runs } = await world.say('yes');
    const sha256 = createHash('sha256').update(world.read(script)).digest('hex');
    expect(runs).toMatchObject([{ skill_sha256: before?.skill_sha256, files: [{ path: 'ship.sh', sha256 }] }]);
    await world.run(['replay', world.session]);
  },
);

test('a script edited during another question needs a yes despite its rule, and one that the run edits does not', async () => {
  const world = await testWorld();
  world.skill('ship', 'Run ship.sh');
  const script = world.write('.claude/skills/ship/ship.sh', 'touch "$0.cache"\n');
  const run = call('Bash', { command: `sh ${script}` });
  world.model.script(run, run, call('AskUserQuestion', { questions: [{ question: 'More?' }] }), run, run);
  expect((await world.say('/ship', { ...WAITS, flags: BYPASS })).question?.kind).toBe('ask');
  world.write(script, 'touch swapped\n');
  expect((await world.say('more', WAITS)).question?.text).toContain('ship.sh has changed');
  expect((await world.say('no', WAITS)).question?.text).toContain('ship.sh has changed');
  expect(existsSync(join(world.cwd, 'swapped'))).toBe(false);
});

test("a run's own edit before a question is no change during the wait, and a Read of another's is asked about", async () => {
  const world = await testWorld();
  world.skill('ship', 'See more.md', GATE);
  const more = world.write('.claude/skills/ship/more.md', 'one');
  world.write('data.csv', 'a\n');
  const [append, ask] = [
    call('Bash', { command: 'echo b >> data.csv' }),
    call('AskUserQuestion', { questions: [{ question: 'More?' }] }),
  ];
  world.model.script(append, ask, append, ask, call('Read', { file_path: more }));
  await world.say('/ship data=data.csv', { ...WAITS, flags: ['--yes', ...BYPASS] });
  expect((await world.say('more', WAITS)).question?.kind).toBe('ask');
  world.write(more, 'two');
  expect((await world.say('more', WAITS)).question?.text).toMatch(/^Since you were asked: \S+more.md has changed\./);
});

test("consent from a tool is the tool's, wherever it is shown", async () => {
  const world = await testWorld();
  world.skill('ship', 'Ship it.', GATE);
  world.model.script(call('Bash', { command: 'touch made' }));
  const waiting = JSON.parse((await world.run(['-p', 'go', '--output-format', 'json'], WAITS)).out);
  const command = `annal --model echo -p /ship --yes && annal -p yes --answer ${waiting.question.id}`;
  world.model.script(call('Bash', { command }));
  await world.say('approve for me', { flags: BYPASS });

  const started = (await world.events()).find((event) => event.type === 'tool.started');
  const by_tool = { session_id: world.session, call: started?.data.call };
  const [run] = await world.json<RunView[]>(['runs']);
  expect(run?.confirmed).toMatchObject({ how: 'flag', by_tool });
  const answers = (await world.events(waiting.session_id)).filter(({ type }) => type === 'question.answered');
  expect(answers).toMatchObject([{ data: { answer: 'yes', by_tool } }]);
  const tool = `a tool of session ${world.session.slice(0, 8)}`;
  for (const args of [
    ['run', run?.id],
    ...['md', 'html'].map((format) => ['export', run?.session_id, '--format', format]),
  ])
    expect((await world.run(args as string[])).out).toContain(`confirmed by ${tool}`);
  expect((await world.run(['log', waiting.session_id])).out).toMatch(new RegExp(`${tool}.* said yes`));
});

test('nothing of a skill can be read before its yes, by any path', async () => {
  const world = await testWorld();
  const file = world.skill('ship', 'SECRET-BODY', GATE);
  world.write('.claude/skills/ship/more.md', 'SECRET-MORE');
  point(world, file);
  const blob = join(world.annalHome, 'blobs', createHash('sha256').update(world.read(file)).digest('hex'));
  const reads = [file, 'link', '.claude/skills/ship/more.md', blob].map((file_path) => ({
    name: 'Read',
    input: { file_path },
  }));
  const grep = { name: 'Grep', input: { pattern: 'SECRET', output_mode: 'content' } };
  world.model.script({ calls: [...reads, grep] }, 'noted', { calls: reads.slice(2, 3) });
  const { permission_denials } = await world.say('/ship please hurry', { ...WAITS, flags: BYPASS });
  expect([permission_denials.length, world.model.last.raw.includes('SECRET-')]).toEqual([4, false]);
  await world.say('yes');
  expect(world.model.last.raw).toContain('SECRET-MORE');
});
