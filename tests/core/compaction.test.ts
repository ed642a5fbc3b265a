import { expect, test } from 'vitest';
import { guessMessages } from '../../daemon/core/context/size.ts';
import { BYPASS, bash, calls, flow, given, REPORT_PARAMS, type Scene, skill } from './scene.ts';

const overflow = { fault: { cause: 'overflow', message: 'too long', window: 3000 } } as const;
const summaries = (scene: Scene) =>
  scene.requests.filter(({ tools, system }) => tools.length === 0 && system !== 'system');

function small(scene: Scene): Scene {
  scene.setup = { ...scene.setup, model: { ...scene.setup.model, window: 3000 } };
  return scene;
}

test('within a context, each request extends the one before', () => {
  const scene = given().when('one');
  scene.setup = {
    ...scene.setup,
    listing: 'Skills:\n\n- late: New.',
    listed: [{ label: 'late', line: '- late: New.' }],
  };
  const [first, second] = scene.when('two').requests;
  expect([second?.context, second?.system, second?.messages[0]]).toEqual([
    first?.context,
    first?.system,
    first?.messages[0],
  ]);
  expect(scene.sent.at(-2)).toContain('- late: New.');
});

test('a new system prompt opens a new context that carries the conversation over', () => {
  const scene = given().when('one');
  scene.setup = { ...scene.setup, system: 'other' };
  expect(scene.when('two').fresh('context.opened')).toMatchObject([{ reason: 'setup' }]);
  expect(scene.sent).toEqual(['one', 'ok', 'two']);
});

test('no request outgrows the window, the summarising ones included', () => {
  const scene = small(given());
  for (let turn = 0; turn < 30; turn++) scene.when(`turn ${turn} ${'word '.repeat(300)}`);
  expect(summaries(scene).length).toBeGreaterThan(2);
  expect(Math.max(...scene.requests.map(({ messages }) => guessMessages(messages)))).toBeLessThan(3000);
  expect(scene.sent.at(-1)).toContain('turn 29');
});

test('an overflow is compacted away and the request is tried again', () => {
  const scene = given().when('one').replies(overflow, 'SUMMARY', 'fine').when('two');
  expect([scene.report.reply, scene.sent]).toEqual(['fine', [expect.stringContaining('SUMMARY'), 'two']]);
});

test('a prompt that can never fit fails its turn, and the next turn gets past it', () => {
  const scene = given().replies(overflow).when('x'.repeat(50_000));
  expect(scene.report.error).toContain('Nothing is left to compact');
  expect(scene.when('shorter').report.outcome).toBe('done');
  expect(guessMessages(scene.requests.at(-1)?.messages ?? [])).toBeLessThan(3000);
});

test("an unfinished run's body, values and state come back word for word", () => {
  const scene = small(given(flow('report', REPORT_PARAMS)));
  scene.replies(
    calls('SkillState', { save: { step: 7 } }),
    { ...bash(`echo ${'x'.repeat(900)}`) },
    { ...bash('more'), tokens: 2900 },
    'SUMMARY',
  );
  scene.when('/report file=v1.csv goal=trend', { yes: true, ...BYPASS });
  expect(scene.sent.slice(0, 3)).toEqual([
    expect.stringMatching(/SUMMARY.*"step":7/s),
    'BODY of report: file=/project/v1.csv goal=trend format=md',
    expect.stringContaining('goal: "trend"'),
  ]);
});

test('a finished run leaves one line, and the summariser never sees its body or arguments', () => {
  const scene = given(skill('ship', 'SHIP $ARGUMENTS'))
    .when('/ship PROD')
    .replies(calls('Skill', { skill: 'ship', args: 'PROD' }))
    .when('again')
    .when('/compact');
  expect(scene.sent.join()).not.toMatch(/SHIP|PROD/);
  expect(scene.when('next').sent[0]).toMatch(/\/ship ran earlier/);
});

test('/compact leaves a paused turn and its question as they were', () => {
  const scene = given().when('old').replies(bash('make'), 'SUMMARY').when('go');
  const asked = scene.question;
  expect(scene.when('/compact').question).toEqual(asked);
  expect([scene.when('yes').ran, scene.sent.slice(1)]).toEqual([['make'], ['go', '', 'output of make']]);
});

test('an empty summary loses nothing', () => {
  const scene = given().when('keep').replies(' ').when('/compact');
  expect([scene.report.outcome, scene.when('next').sent[0]]).toEqual(['failed', 'keep']);
});

test('what an earlier summary said of an open run and its question is not summarised again', () => {
  const scene = given(flow('report', REPORT_PARAMS)).when('hello').when('/report file=v1.csv goal=trend');
  scene.replies('FIRST').when('/compact').when('yes');
  expect(scene.sent[0]).toMatch(/FIRST.*trend/s);
  expect(scene.when('/compact').sent.join()).toContain('FIRST');
  expect(scene.sent.join()).not.toContain('trend');
});
