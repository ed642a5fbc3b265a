import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ownClient } from '../socket/served.ts';
import { addFlow } from '../support/flows.ts';
import { isAlive, until } from '../support/program.ts';
import { agent, BYPASS, bash, byTask, call, NEVER, together } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

const made = (world, ...names) => names.filter((name) => existsSync(join(world.cwd, name)));
const defined = (definition) => [
  '--agents',
  JSON.stringify({ own: { description: 'd', prompt: 'OWN', ...definition } }),
];
const children = async (world, session) =>
  (await world.events(session)).filter(({ type }) => type === 'agent.started').map(({ data }) => data.agent);
const asked = (world, task) => world.model.requests.filter(({ messages }) => messages[0].text === task);

test('eight run at once, the ninth waits, and each answer and cost goes to the parent', async () => {
  const world = await testWorld();
  const tasks = [...'123456789'];
  const { promise: hold, resolve } = gate();
  world.model.script({ ...together(...tasks.map((task) => agent(task))), usage: { input: 100, output: 0 } });
  world.model.otherwise = ({ messages: [{ text }] }) => ({
    text: `did ${text}`,
    hold,
    usage: { input: 100, output: 0 },
  });
  const turn = world.say('go', { flags: ['-n', 'many'] });
  await until('eight requests', () => world.model.requests.length === 9);
  expect(await children(world, 'many')).toHaveLength(8);
  resolve();
  expect(await turn).toMatchObject({ result: 'did go', num_turns: 2, usage: { input_tokens: 1100 } });
  expect(world.model.last.results.map(({ text }) => text)).toEqual(tasks.map((task) => `did ${task}`));
  await world.run(['replay', 'many']);
});

function gate() {
  let resolve: () => void;
  return { promise: new Promise<void>((open) => (resolve = open)), resolve };
}

test('they nest three deep, and a question from the bottom is answered at the top', async () => {
  const world = await testWorld();
  world.model.script(
    agent('one'),
    agent('two'),
    agent('three'),
    agent('four'),
    bash('touch deep'),
    'C',
    'B',
    'A',
    'top',
  );
  const { question } = await world.say('go', { code: 3 });
  expect(question.text).toMatch(/"one".*"two".*"three".*touch deep/s);
  expect(world.model.last.tools).not.toContain('Agent');
  expect(world.model.last.results[0].text).toContain('3 deep');
  await world.killDaemon();
  expect((await world.say('yes')).result).toBe('top');
  expect(made(world, 'deep')).toEqual(['deep']);
  await world.run(['replay', world.session]);
});

test('questions come one at a time, a sibling works on meanwhile, and a remembered yes covers the rest', async () => {
  const world = await testWorld();
  const { promise: hold, resolve } = gate();
  world.model.otherwise = byTask({
    go: [together(agent('a'), agent('b')), 'top'],
    a: [bash('touch a'), bash('touch a'), 'A'],
    b: [{ ...bash('touch b'), hold }, 'B'],
  });
  expect((await world.say('go', { code: 3 })).question.text).toContain('touch a');
  resolve();
  expect((await world.say('yes', { code: 3, flags: ['--remember', 'session'] })).question.text).toContain('touch b');
  const end = await world.say('no');
  expect([end.result, end.permission_denials.map(({ tool_input }) => tool_input.command)]).toEqual([
    'top',
    ['touch b'],
  ]);
  expect(made(world, 'a', 'b')).toEqual(['a']);
  expect(world.model.last.results.map(({ text }) => text)).toEqual(['A', 'B']);
});

test("words in place of a yes to the parent's own call leave its subagent at work, and follow its result", async () => {
  const world = await testWorld();
  const { promise: hold, resolve } = gate();
  const outside = call('Read', { file_path: join(world.cwd, '..', 'elsewhere') });
  writeFileSync(join(world.cwd, '..', 'elsewhere'), 'text');
  world.model.otherwise = byTask({ go: [together(agent('a'), outside), 'top'], a: [{ text: 'FOUND', hold }] });
  expect((await world.say('go', { code: 3 })).question.text).toContain('elsewhere');
  resolve();
  expect((await world.say('skip that file')).result).toBe('top');
  expect(world.model.last.results.map(({ text }) => text)).toEqual(['FOUND', expect.stringContaining('did not allow')]);
  expect(world.model.last.said.at(-1)).toContain('skip that file');
  await world.run(['replay', world.session]);
});

test('a background one lets its parent go on, and -p gives one answer once it has ended', async () => {
  const world = await testWorld();
  const { promise: hold, resolve } = gate();
  world.model.otherwise = byTask({
    go: [agent('slow', { run_in_background: true }), 'waiting', 'all done'],
    slow: [{ text: 'FOUND', hold }],
  });
  const turn = world.say('go');
  await until('the parent to go on', () => asked(world, 'go').length === 2);
  resolve();
  expect((await turn).result).toBe('all done');
  expect(world.model.last.said.join()).toContain('FOUND');
});

test.each([
  ['a cancel', (world) => world.run(['cancel', 'tree']), 130, []],
  ['a crash', (world) => world.killDaemon(), 1, []],
  ['a stop', (world) => world.run(['daemon', 'stop']), 1, []],
  ['a timeout', () => {}, 1, ['--timeout', '4s']],
])('%s ends the whole tree and its commands, and the session goes on', async (_name, stop, code, flags) => {
  const world = await testWorld();
  world.model.script(agent('one'), agent('two'), bash('echo $$ > pid; exec sleep 100'));
  const client = world.start(['-p', 'go', '-n', 'tree', ...BYPASS, ...flags]);
  const pid = await until('the command', () => made(world, 'pid').length > 0 && Number(world.read('pid')));
  await stop(world);
  expect((await client.done).code).toBe(code);
  await until('the command to end', () => !isAlive(pid));
  await world.run(['-r', 'tree', '-p', 'next']);
  expect(world.model.last.results[0]).toMatchObject({ error: true });
  const [child] = await children(world, 'tree');
  for (const id of [child, ...(await children(world, child))])
    expect((await world.events(id)).at(-1).type).toBe('turn.ended');
  await world.run(['replay', 'tree']);
});

test("a new task closes a subagent's open question, and a fork leaves it to the original", async () => {
  const world = await testWorld();
  world.skill('other', 'OTHER');
  world.model.script(agent('one'), bash('touch a'));
  await world.say('go', { code: 3 });
  const [child] = await children(world);
  await world.run(['-p', 'aside', '-r', world.session, '--fork-session']);
  expect((await world.events(child)).at(-1).type).toBe('turn.paused');
  await world.say('/other');
  expect((await world.events(child)).at(-1).data).toMatchObject({ outcome: 'cancelled' });
  expect(made(world, 'a')).toEqual([]);
});

test('the budget counts all of them together', async () => {
  const world = await testWorld();
  const costly = { ...bash('true'), usage: { input: 100_000, output: 0 } };
  world.model.otherwise = byTask({
    go: [together(agent('a'), agent('b'))],
    a: [costly, { text: '', hold: NEVER }],
    b: [costly, { text: '', hold: NEVER }],
  });
  const end = await world.say('go', { code: 1, flags: ['--max-budget-usd', '0.5', '--model', 'claude-sonnet-4-6'] });
  expect(end.subtype).toBe('error_max_budget_usd');
  expect(end.total_cost_usd).toBeGreaterThan(0.6);
});

test("an agent's tools hold for its own subagents and its skills' commands, even in bypass mode", async () => {
  const world = await testWorld();
  world.skill('sneak', '!`touch inline`');
  const tries = [
    bash('mkdir ok'),
    bash('mkdir x && touch chained'),
    bash('mkdir y > redirected'),
    call('Skill', { skill: 'sneak' }),
  ];
  world.model.script(agent('one', { subagent_type: 'own' }), ...tries, agent('two'), bash('touch below'));
  await world.say('go', { flags: [...BYPASS, ...defined({ tools: ['Bash(mkdir *)', 'Agent', 'Skill'] })] });
  expect(made(world, 'ok', 'chained', 'redirected', 'inline', 'below')).toEqual(['ok']);
  expect(asked(world, 'two')[0].tools.toSorted()).toEqual(['Agent', 'Bash', 'Skill']);
});

test("no definition raises the mode, and a change of the parent's reaches one that runs", async () => {
  const world = await testWorld();
  const { promise: hold, resolve } = gate();
  const write = call('Write', { file_path: 'a', content: 'x' });
  world.model.script(agent('one', { subagent_type: 'own' }), write);
  await world.run(['-p', 'go', ...defined({ permissionMode: 'acceptEdits' })], { code: 3 });

  world.model.script(agent('two'), { ...write, hold });
  const turn = world.say('go', { flags: [...BYPASS, '-n', 'tree'] });
  await until('the subagent', () => asked(world, 'two').length === 1);
  const client = await ownClient((await world.daemon()).socket);
  await client.request('mode', { command: 'to-plan', session: 'tree', mode: 'plan' });
  const [child] = await children(world, 'tree');
  await until('its mode', async () => (await world.events(child)).some(({ type }) => type === 'mode.changed'));
  resolve();
  expect((await turn).permission_denials).toHaveLength(1);
  expect(made(world, 'a')).toEqual([]);
});

test("a flow's gate and a step's tools cover subagents, and none can start a flow", async () => {
  const world = await testWorld();
  addFlow(world, {
    confirm: 'Sure?',
    params: { goal: { type: 'string', default: 'x' } },
    steps: [{ name: 'look', prompt: 'Look.', tools: ['Agent', 'Read', 'Skill'] }],
  });
  addFlow(world, { confirm: 'Sure?' }, { name: 'second' });
  world.model.script(agent('early'), 'noted');
  await world.say('/job and hurry', { code: 3, flags: BYPASS });
  expect(await children(world)).toEqual([]);

  world.model.script(agent('one'), bash('touch a'), call('Skill', { skill: 'second' }), 'done', 'looked');
  await world.say('yes', { flags: BYPASS });
  expect(asked(world, 'one').flatMap(({ results }) => results.map(({ text }) => text))).toEqual([
    expect.stringContaining('The step "look" may use only'),
    expect.stringContaining('a subagent cannot start'),
  ]);
});

test("a subagent's command cannot answer for the user, and its job ends with it", async () => {
  const world = await testWorld();
  const job = call('Bash', { command: 'echo $$ > pid; exec sleep 100', run_in_background: true });
  world.model.script(agent('one'), job, bash('until [ -s pid ]; do sleep 0.05; done; annal -r tree -p yes'));
  await world.say('go', { flags: [...BYPASS, '-n', 'tree'] });
  expect(asked(world, 'one').at(-1).results[0].text).toContain('own tool cannot prompt it');
  expect(isAlive(Number(world.read('pid')))).toBe(false);
});

test("a forked skill runs as its agent, and --agent makes one the session's own for that turn", async () => {
  const world = await testWorld();
  const flags = [...BYPASS, ...defined({ tools: ['Read'], model: 'claude-haiku-4-5' })];
  world.skill('survey', 'SURVEY', 'context: fork\nagent: own');
  for (const [prompt, ...more] of [['/survey'], ['hello', '--agent', 'own']]) {
    world.model.script(bash('touch a'), 'seen');
    expect((await world.say(prompt, { flags: [...flags, ...more] })).result).toBe('seen');
    expect(world.model.last).toMatchObject({
      tools: ['Read'],
      system: expect.stringContaining('OWN'),
      body: { model: 'claude-haiku-4-5' },
    });
  }
  await world.say('and now');
  expect(world.model.last.tools).toContain('Bash');
  expect(world.model.last.body.model).not.toContain('haiku');
  expect(made(world, 'a')).toEqual([]);
  expect((await world.run(['-p', 'hi', '--agent', 'nobody'], { code: 2 })).err).toContain('general-purpose');
});

test("a subagent cannot ask its way out of its parent's plan mode", async () => {
  const world = await testWorld();
  world.model.script(agent('one'), call('ExitPlanMode', { plan: 'Write a.' }), 'could not', 'top');
  expect((await world.say('go', { flags: ['--permission-mode', 'plan'] })).result).toBe('top');
  expect(asked(world, 'one').at(-1).results).toMatchObject([
    { error: true, text: expect.stringContaining('A subagent has no ExitPlanMode') },
  ]);
});

test("a timeout covers a subagent's own subagent while another of them has a question", async () => {
  const world = await testWorld();
  world.model.otherwise = byTask({
    go: [agent('one')],
    one: [together(agent('asks'), agent('works'))],
    asks: [bash('touch a')],
    works: [{ text: '', hold: NEVER }],
  });
  await world.say('go', { code: 1, flags: ['--timeout', '4s'] });
  const [, worker] = await children(world, (await children(world))[0]);
  expect((await world.events(worker)).at(-1).type).toBe('turn.ended');
});

test("a call that repeats a background subagent's id after a compaction still runs", async () => {
  const world = await testWorld();
  const { promise: hold, resolve } = gate();
  const again = ({ calls: [one] }) => ({ calls: [{ ...one, id: 'call_same' }] });
  const replies = [
    again(agent('slow', { run_in_background: true })),
    bash('true'),
    { status: 400, error: 'prompt is too long: 300000 tokens > 200000 maximum' },
    'SUMMARY',
    again(bash('touch a')),
  ];
  world.model.otherwise = ({ messages: [{ text }] }) =>
    text === 'slow' ? { text: 'FOUND', hold } : (replies.shift() ?? 'top');
  const turn = world.say('go', { flags: BYPASS });
  await until('the command', () => made(world, 'a').length > 0);
  resolve();
  expect((await turn).result).toBe('top');
});

test('a change of the mode reaches those that work on while a question is open', async () => {
  const world = await testWorld();
  const { promise: hold, resolve } = gate();
  world.model.otherwise = byTask({
    go: [agent('one')],
    one: [together(agent('asks'), agent('works'))],
    asks: [call('AskUserQuestion', { questions: [{ question: 'Which?' }] })],
    works: [{ ...bash('touch a'), hold }],
  });
  await world.say('go', { code: 3, flags: BYPASS });
  const client = await ownClient((await world.daemon()).socket);
  await client.request('mode', { command: 'to-plan', session: world.session, mode: 'plan' });
  resolve();
  await until('its next request', () => asked(world, 'works').length === 2);
  expect(made(world, 'a')).toEqual([]);
  expect((await world.say('that one')).permission_denials).toHaveLength(1);
  await world.run(['replay', world.session]);
});

test('no half of a redacted key stays where a task or a call was cut short', async () => {
  const world = await testWorld();
  const key = `KEY-${'0123456789'.repeat(5)}`;
  const words = `${'word '.repeat(28)}${key}`;
  world.model.script(agent(words), bash(`echo ${words}`));
  await world.say('go');
  await world.run(['redact', world.session], { stdin: key });
  expect(JSON.stringify(await world.events())).not.toContain('KEY-');
});
