import { expect, test } from 'vitest';
import { bash, calls, flow, given, parameter, skill } from './scene.ts';

const asked = (rules?: number) => {
  const scene = given(flow('ship', [parameter('to')]));
  scene.rules = rules ?? scene.rules;
  return scene.when('/ship to=prod');
};

test.each([
  '同意',
  '确定。',
  '好的，请继续',
  'Approve',
  'go ahead!',
  'yes, please',
  'Yes please',
  'OK, go ahead, thanks',
  'Подтверждаю',
  'да, пожалуйста',
])('%j confirms, and did not under the first rules', (text) => {
  expect([asked().when(text).run.stage, asked(1).when(text).run.stage]).toEqual(['done', 'confirming']);
});

test.each(['请重新开始', '重新开始吧', 'Please start over', 'start over, please.', 'пожалуйста, начни заново'])(
  '%j starts over',
  (text) => {
    expect(asked().when(text).run.missing).toEqual(['to']);
  },
);

test.each([
  '不要重新开始',
  '不确定',
  '请确认',
  'please confirm',
  '是吧',
  '确定？',
  'approve?',
  "don't approve",
  'yes, but not yet',
  'yes, start over',
  'please',
  'не подтверждаю',
  'go ahead tomorrow',
])('%j does neither', (text) => {
  expect(asked().when(text).run).toMatchObject({ stage: 'confirming', missing: [] });
});

test.each([
  ['to=a to=b', true],
  ['To=a, to = "b"', true],
  ['a to=b', true],
  ['to=a to=a', false],
])('%j is a slip that --yes does not cover: %s', (text, isSlip) => {
  const scene = given(flow('ship', [parameter('to')], 'Sure?', { arguments: ['to'] })).when(`/ship ${text}`, {
    yes: true,
  });
  expect(scene.question?.text.includes('to was given more than once ("a", "b")') ?? false).toBe(isSlip);
});

test('it is "1 second"', () => {
  const timed = skill('timed', 'Body', { flow: { params: [], confirm: 'In {estimate} seconds?', estimate: 1 } });
  expect(given(timed).when('/timed').question?.text).toContain('In 1 second?');
});

test.each([skill('job', 'Body'), flow('job', [])])('a run that the model reports as failed has failed', (job) => {
  const scene = given(job)
    .replies(calls('SkillState', { phase: 'Failed' }), 'No disk.')
    .when('/job', { yes: true });
  expect([scene.run.stage, scene.report]).toMatchObject(['failed', { outcome: 'failed', reply: 'No disk.' }]);
});

test("an answer's budget holds for the turn that it resumes", () => {
  const scene = given()
    .replies({ ...bash('touch a'), cost: 2 })
    .when('go')
    .when('yes', { max_budget_usd: 1 });
  expect(scene.report.outcome).toBe('max_budget');
});

test('a budget outlasts the questions of a flow, and of a turn', () => {
  const costly = { ...bash('touch a'), cost: 2 };
  const confirmed = given(flow('ship', []))
    .replies(costly)
    .when('/ship', { max_budget_usd: 1 })
    .when('yes', { allowed_tools: ['Bash'] });
  const answered = given().replies(bash('a'), costly, costly).when('go').when('yes', { max_budget_usd: 3 }).when('yes');
  expect([confirmed.report.outcome, answered.report.outcome]).toEqual(['max_budget', 'max_budget']);
  expect(confirmed.replies(costly).when('other', { allowed_tools: ['Bash'] }).report.outcome).toBe('done');
});

test.each([false, true])('a skill with no flow starts over from its body alone, compacted or not: %s', (compacts) => {
  const scene = given(skill('prose', 'PROSE $ARGUMENTS')).when('before');
  scene
    .replies(calls('SkillState', { phase: 'asking' }), 'Which?')
    .when('/prose OLD-ARGUMENT')
    .when('OLD-TOPIC');
  if (compacts) scene.replies('A summary of OLD-TOPIC.').when('/compact');
  expect(scene.when('start over').sent).toEqual([
    'before',
    'ok',
    expect.stringContaining('starting /prose over'),
    'PROSE ',
  ]);
});
