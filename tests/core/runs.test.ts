import { expect, test } from 'vitest';
import { BYPASS, bash, calls, given, skill } from './scene.ts';

test('inline commands of the whole stack run before any body is sent', () => {
  const scene = given(skill('a', 'A !`one`'), skill('b', 'B !`two`')).when('/a /b');
  expect([scene.question?.kind, scene.requests]).toEqual(['permission', []]);
  expect(scene.when('yes').requests).toEqual([]);
  expect(scene.when('yes').sent).toEqual(['A output of one', 'B output of two']);
});

test.each([
  ['fails', (scene) => scene.when('/a /b', BYPASS)],
  ['is refused', (scene) => scene.when('/a /b').when('no')],
])('an inline command that %s fails the invocation, and nothing is sent', (_, act) => {
  const scene = act(given(skill('a', 'A'), skill('b', 'B !`false`')));
  expect([scene.report.outcome, scene.requests, scene.state.flow.runs.map(({ stage }) => stage)]).toEqual([
    'failed',
    [],
    ['failed', 'failed'],
  ]);
});

test.each([
  ['a long command', `!\`${'x'.repeat(140_000)}\``, 'Move it into a script'],
  ['a command of many placeholders', `!\`echo ${'$0 '.repeat(1001)}\``, 'Move it into a script'],
  ['a body that its arguments swell', '$ARGUMENTS '.repeat(5000), 'would add over 4 MB'],
])('%s fails the invocation, and nothing is run or sent', (_, body, problem) => {
  const scene = given(skill('a', 'A'), skill('b', body)).when(`/a /b ${'y'.repeat(1000)}`, BYPASS);
  expect([scene.report.outcome, scene.ran, scene.requests]).toEqual(['failed', [], []]);
  expect(JSON.stringify(scene.report)).toContain(problem);
});

test("a chosen skill's failed inline command is an error result, and the turn goes on", () => {
  const scene = given(skill('b', 'B !`false`'))
    .replies(calls('Skill', { skill: 'b' }), 'did without')
    .when('go', BYPASS);
  expect([scene.report.outcome, scene.run.stage]).toEqual(['done', 'failed']);
  expect(scene.sent.at(-1)).toContain('/b failed');
});

test('allowed-tools add up for the turn, and grant nothing where they are withheld', () => {
  const [a, b] = [skill('a', 'A', { allowed_tools: ['Bash(a)'] }), skill('b', 'B', { allowed_tools: ['Bash(b)'] })];
  const scene = given(a, b).replies(bash('a'), bash('b'), 'done', bash('a')).when('/a /b').when('again');
  expect([scene.ran, scene.question?.kind]).toEqual([['a', 'b'], 'permission']);
  expect(
    given({ ...a, withheld: 'untrusted' })
      .replies(bash('a'))
      .when('/a').question?.text,
  ).toContain('annal trust');
});

test("a skill's model lasts for its run, and yields to --model", () => {
  const model = { provider: 'anthropic', api: 'messages', name: 'small', host: 'host', window: 100_000 } as const;
  const scene = given(skill('s', 'S', { model }))
    .when('/s')
    .when('plain')
    .when('/s', { model: 'model' });
  expect(scene.requests.map((request) => request.model.name)).toEqual(['small', 'model', 'model']);
});

test('a typed fork sees no earlier message, and only its last reply returns', () => {
  const scene = given(skill('aside', 'ASIDE', { fork: true }))
    .when('earlier')
    .replies(bash('look'), 'found it')
    .when('/aside', BYPASS);
  expect([scene.sent[0], scene.report.reply]).toEqual(['ASIDE', 'found it']);
  expect(scene.when('next').sent.join('\n')).toMatch(/^earlier\nok\n.*\/aside.*\nfound it\nnext$/);
});

test('cancelling inside a chosen fork leaves the conversation whole', () => {
  const scene = given(skill('aside', 'ASIDE', { fork: true }))
    .replies(calls('Skill', { skill: 'aside' }), bash('hang'))
    .when('go', BYPASS)
    .cancels();
  expect(
    scene
      .when('next')
      .requests.at(-1)
      ?.messages.map(({ role }) => role),
  ).toEqual(['user', 'assistant', 'tool', 'user']);
});

test('a fork cannot load itself', () => {
  const load = calls('Skill', { skill: 'aside' });
  const scene = given(skill('aside', 'ASIDE', { fork: true }))
    .replies(load, load)
    .when('go');
  expect([scene.fresh('run.started').length, scene.report.outcome]).toEqual([1, 'done']);
});

test('a reported phase keeps a run open across turns, gates nothing, and "done" ends it', () => {
  const scene = given(skill('prose', 'P'))
    .replies(calls('SkillState', { phase: 'confirming' }), bash('work'), 'Which year?')
    .when('/prose', BYPASS);
  expect([scene.ran, scene.run.endedIn]).toEqual([['work'], null]);
  scene.replies(calls('SkillState', { phase: 'Done' })).when('2020');
  expect([scene.run.stage, scene.fresh('phase.changed').length]).toEqual(['done', 1]);
});

test('saved state passes to the next run of the same skill, until start over', () => {
  const scene = given(skill('a', 'A'), skill('b', 'B'))
    .replies(calls('SkillState', { save: { step: 1 } }))
    .when('/a');
  expect(scene.when('/b').fresh('run.started')[0]?.state).toEqual({});
  expect(scene.when('/a').fresh('run.started')[0]?.state).toEqual({ step: 1 });
  expect(scene.when('start over').sent.at(-1)).toBe('A');
  expect(scene.when('/a').fresh('run.started')[0]?.state).toEqual({});
});

test('a script that reports a failure fails its run and its turn', () => {
  const scene = given(skill('a', 'A')).replies('hang').when('/a');
  scene.happens('failure.reported', { run: scene.run.id, reason: 'bad data' }, 'tool').script.shift();
  expect([scene.proceed().run.stage, scene.report.error]).toEqual(['failed', '/a failed: bad data']);
});

test('with no run to act on, the control words are ordinary prompts', () => {
  const scene = given(skill('a', 'A')).when('/a').when('thanks');
  for (const word of ['cancel', 'start over', 'yes', 'no']) expect(scene.when(word).sent.at(-1)).toBe(word);
});

test('start over after a reported "done" is a new run, so that its phases are recorded again', () => {
  const scene = given(skill('prose', 'P'))
    .replies(calls('SkillState', { phase: 'done', save: { step: 9 } }))
    .when('/prose');
  scene.replies(calls('SkillState', { phase: 'gather' })).when('start over');
  expect(scene.fresh('run.started')).toMatchObject([{ skill: 'prose', state: {} }]);
  expect([scene.run.reported, scene.run.endedIn]).toEqual(['gather', null]);
});
