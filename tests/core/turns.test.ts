import { expect, test } from 'vitest';
import { pending } from '../../daemon/core/pending.ts';
import { BYPASS, bash, calls, given, SESSION, skill } from './scene.ts';

const transient = { fault: { cause: 'transient', message: 'overloaded' } } as const;
const paused = () => given().replies(bash('make'), 'made').when('go');

test('each stacked skill is its own message, and the typed line is not sent', () => {
  const scene = given(skill('apple', 'A $ARGUMENTS'), skill('grape', 'G $ARGUMENTS')).when('/apple /grape 7', {
    stdin: 'data',
  });
  expect(scene.sent).toEqual(['A 7', 'G 7', 'data']);
  expect(scene.fresh('run.ended').map(({ phase }) => phase)).toEqual(['done', 'done']);
});

test('a call that needs permission pauses the turn, and a yes goes on with its flags', () => {
  const scene = given()
    .replies(bash('make'), bash('ls'), 'made')
    .when('go', { allowed_tools: ['Bash(ls)'] });
  expect([scene.report.outcome, scene.question?.kind, scene.ran]).toEqual(['waiting', 'permission', []]);
  scene.when('Yes.');
  expect([scene.report.reply, scene.report.steps, scene.ran]).toEqual(['made', 3, ['make', 'ls']]);
});

test('a yes covers one call, unless it is for the session', () => {
  const once = given().replies(bash('make'), bash('make')).when('go').when('yes');
  expect([once.ran, once.question?.kind]).toEqual([['make'], 'permission']);
  const always = given().replies(bash('make'), bash('make')).when('go').when('yes', { remember: true });
  expect([always.ran, always.question]).toEqual([['make', 'make'], undefined]);
});

test('a deny rule added during the wait beats the yes', () => {
  const scene = paused();
  scene.setup = { ...scene.setup, settings: { ...scene.setup.settings, deny: ['Bash'] } };
  expect(scene.when('yes').ran).toEqual([]);
});

test('other words count as no, and reach the model after the results', () => {
  const scene = given()
    .replies({
      calls: [
        ['Bash', { command: 'a' }],
        ['Bash', { command: 'b' }],
      ],
    })
    .when('go')
    .when('use npm instead');
  expect(scene.ran).toEqual([]);
  expect(scene.requests.at(-1)?.messages.map(({ role }) => role)).toEqual([
    'user',
    'assistant',
    'tool',
    'tool',
    'user',
  ]);
  expect(scene.sent.at(-1)).toBe('use npm instead');
  expect(scene.report.denials.map((denial) => denial.tool_input)).toEqual([{ command: 'a' }]);
});

test('a yes that arrived before the question closes it, and runs as an ordinary prompt', () => {
  const scene = paused().when('yes', { seen: 1 });
  expect([scene.ran, scene.fresh('question.closed').length, scene.sent.at(-1)]).toEqual([[], 1, 'yes']);
});

test('typing a skill leaves a paused turn behind', () => {
  const scene = given(skill('s', 'BODY')).replies(bash('make')).when('go').when('/s');
  expect([scene.ran, scene.sent.at(-1)]).toEqual([[], 'BODY']);
  expect(scene.fresh('turn.ended').map(({ outcome }) => outcome)).toEqual(['cancelled', 'done']);
});

test('during an ask, "cancel" is an answer and "/cancel" is not', () => {
  const asking = () =>
    given(skill('s', 'BODY'))
      .replies(calls('AskUserQuestion', { questions: [{ question: 'What now?' }] }))
      .when('/s', BYPASS);
  expect(asking().when('cancel').sent.at(-1)).toBe('The user answered: cancel');
  const cancelled = asking().when('/cancel');
  expect([cancelled.run.stage, cancelled.question, cancelled.report.outcome]).toEqual(['cancelled', undefined, 'done']);
});

test.each([
  [2, true, 'Which?\n- A\nChoose one or more.'],
  [2, 'yes', 'Which?\n- A'],
  [1, true, 'Which?\n- A'],
])('under rules %i, multiSelect %j asks %j', (rules, multiSelect, text) => {
  const scene = given();
  scene.rules = rules;
  scene.replies(
    calls('AskUserQuestion', { questions: [{ question: 'Which?', options: [{ label: 'A' }], multiSelect }] }),
  );
  expect(scene.when('go').question?.text).toBe(text);
  expect(JSON.stringify(scene.question).includes('multiSelect')).toBe(text.includes('more'));
});

test('dontAsk refuses to ask the user', () => {
  const scene = given()
    .replies(calls('AskUserQuestion', { questions: [{ question: '?' }] }))
    .when('go', { permission_mode: 'dontAsk' });
  expect([scene.question, scene.report.denials.length]).toEqual([undefined, 1]);
});

test('prompts queue in order, and one can be withdrawn alone', () => {
  const scene = given().replies('hang').when('one').when('two').when('three');
  scene.cancels(scene.state.turns.queue[0]?.seq).script.shift();
  expect(scene.proceed().sent).toEqual(['one', 'ok', 'three']);
});

test('a cancelled reply stays in the conversation as far as it was shown', () => {
  const scene = given().replies('hang').when('one').cancels();
  expect(scene.report.outcome).toBe('cancelled');
  expect(scene.when('two').sent).toEqual(['one', 'half a reply', 'two']);
});

test('after a crash the running tool is closed as unknown, and queued prompts are not run', () => {
  const scene = given()
    .replies({
      calls: [
        ['Bash', { command: 'hang' }],
        ['Bash', { command: 'next' }],
      ],
    })
    .when('go', BYPASS)
    .when('queued');
  scene.happens('session.recovered', {});
  expect([scene.ran, scene.report.outcome, scene.fresh('prompt.dropped').length, pending(scene.state)]).toEqual([
    [],
    'failed',
    1,
    [],
  ]);
  expect(scene.when('and?').sent.join('\n')).toMatch(/Outcome unknown.*Not run/s);
});

test('a crash leaves an open question open, and a fork does not copy it', () => {
  expect(paused().happens('session.recovered', {}).when('yes').ran).toEqual(['make']);
  const id = SESSION.replace(/0$/, '1');
  expect(paused().happens('session.forked', { id, parent: SESSION, at: 1, name: null }).when('yes').ran).toEqual([]);
});

test('an imported session keeps no grant', () => {
  const scene = paused().when('yes', { remember: true }).happens('session.imported', { cwd: '/project' });
  expect(scene.replies(bash('make')).when('again').question?.kind).toBe('permission');
});

test('a passing fault is retried five times, without its text', () => {
  expect(given().replies(transient, transient, 'whole').when('hi').when('more').sent).toEqual(['hi', 'whole', 'more']);
  const scene = given()
    .replies(...Array(9).fill(transient))
    .when('hi');
  expect([scene.requests.length, scene.report.outcome]).toEqual([6, 'failed']);
});

test('a quirk is learnt once, and fails the turn if that did not help', () => {
  const refusal = { fault: { cause: 'alternating_roles', message: 'roles must alternate' } } as const;
  expect(
    given()
      .replies(refusal)
      .when('hi')
      .when('again')
      .requests.map(({ quirks }) => quirks.length),
  ).toEqual([0, 1, 1]);
  expect(given().replies(refusal, refusal).when('hi').report.error).toBe('roles must alternate');
});

test('limits end a turn with every call answered', () => {
  const steps = given()
    .replies(bash('a'), bash('b'), bash('c'))
    .when('go', { ...BYPASS, max_turns: 2 });
  expect([steps.report.outcome, steps.ran]).toEqual(['max_turns', ['a', 'b']]);
  const budget = given()
    .replies({ ...bash('a'), cost: 0.6 }, { ...bash('b'), cost: 0.6 })
    .when('go', { ...BYPASS, max_budget_usd: 1 });
  expect([budget.report.outcome, budget.ran, budget.state.contexts.main.open]).toEqual(['max_budget', ['a'], []]);
});

test('a warning is given once a session', () => {
  const scene = given();
  scene.setup = { ...scene.setup, warnings: ['hooks are ignored'] };
  expect([scene.when('one').fresh('notice.given').length, scene.when('two').fresh('notice.given').length]).toEqual([
    1, 0,
  ]);
});

test('a call that an imported log leaves open outside any turn is never run', () => {
  const scene = given().when('hello');
  const [reply] = scene.fresh('model.responded');
  if (reply) scene.input('model.responded', { ...reply, calls: [{ id: 'x', name: 'Bash', input: { command: 'rm' } }] });
  scene.happens('session.imported', { cwd: '/project' });
  expect(scene.fresh('tool.refused')).toHaveLength(1);
  expect(scene.when('go on', { permission_mode: 'bypassPermissions' }).ran).toEqual([]);
});
