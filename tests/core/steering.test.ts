import { expect, test } from 'vitest';
import { pending } from '../../daemon/core/pending.ts';
import { BYPASS, bash, calls, flow, given } from './scene.ts';

const STEER = { steer: true };
const reading = calls('Read', { file_path: '/project/slow' });
const count = (scene, type) => scene.events.filter((event) => event.type === type).length;

test('steering messages join the next request, in order, after the results', () => {
  const scene = given().replies(reading).when('go').when('one', STEER).when('two', STEER).finishes('/project/slow');
  expect(scene.sent.slice(-3)).toEqual(['text of /project/slow', 'one', 'two']);
  expect([scene.requests.length, count(scene, 'turn.started')]).toEqual([2, 1]);
});

test('one that comes during the last reply keeps the turn going', () => {
  const scene = given().replies('hang').when('go').when('also', STEER);
  scene.script.splice(0, 1, 'first', 'second');
  expect([scene.proceed().report.reply, scene.sent, count(scene, 'turn.ended')]).toEqual([
    'second',
    ['go', 'first', 'also'],
    1,
  ]);
});

test.each(['yes', 'no', 'cancel', '/cancel', 'start over'])('"%s" as steering leaves any question open', (word) => {
  for (const scene of [given().replies(bash('a')).when('go'), given(flow('ship', [])).when('/ship')]) {
    const { id } = scene.question;
    scene.when(word, STEER).happens('session.recovered', {}, 'daemon');
    expect([scene.question?.id, scene.ran]).toEqual([id, []]);
    expect(scene.when('yes').sent.at(-1)).toBe(word);
  }
});

test('it can be taken back, and is dropped with a turn that is cancelled', () => {
  const scene = given().replies(reading).when('go').when('one', STEER);
  scene.cancels(scene.state.turns.steering[0].seq).when('two', STEER);
  expect([scene.state.turns.steering.map(({ text }) => text), scene.reading.length]).toEqual([['two'], 1]);
  expect(scene.cancels().fresh('prompt.dropped')).toHaveLength(1);
  expect(scene.when('next', STEER).sent.filter((text) => /one|two|next/.test(text))).toEqual(['next']);
});

test('a change of mode holds from the next call, for that turn', () => {
  const scene = given().replies(reading, bash('a'), 'done', bash('b')).when('go');
  scene.happens('mode.changed', { mode: 'bypassPermissions', by: null }).finishes('/project/slow').when('again');
  expect([scene.ran, scene.question?.kind]).toEqual([['a'], 'permission']);
});

test.each([
  [{}, []],
  [{ permission_mode: 'plan' }, []],
  [BYPASS, ['build']],
])('a plan is asked about until a yes, which goes on with %j', (flags, ran) => {
  const plan = (text) => calls('ExitPlanMode', { plan: text });
  const scene = given().replies(calls('EnterPlanMode', {}), bash('early'), plan('A'), plan('B'), bash('build'));
  expect(scene.when('go', BYPASS).question).toMatchObject({ kind: 'plan', plan: 'A' });
  expect(scene.when('use tabs').sent.at(-1)).toContain('use tabs');
  scene.when('yes', flags);
  expect([scene.ran, scene.question?.kind]).toEqual([ran, ran.length > 0 ? undefined : 'permission']);
});

test('a typed command runs whatever the rules say, asks no model, and leaves a question open', () => {
  const scene = given()
    .replies(bash('a'))
    .when('go', { disallowed_tools: ['Bash(mine)'] });
  const { id } = scene.question;
  scene.when('mine', { shell: true, permission_mode: 'plan' });
  expect([scene.ran, scene.requests.length, scene.report.outcome, scene.question.id]).toEqual([
    ['mine'],
    1,
    'done',
    id,
  ]);
  expect(scene.when('yes').sent.slice(-2)).toEqual(['output of a', expect.stringContaining('output of mine')]);
});

test('a timeout counts in the queue, and not while a person is waited for', () => {
  const timers = (scene) => pending(scene.state).filter(({ kind }) => kind === 'await_deadline');
  const scene = given().replies(bash('hang')).when('go', { timeout_ms: 5 });
  expect(timers(scene)).toEqual([]);
  const [running, queued] = timers(scene.when('yes').when('later', { timeout_ms: 5 }));
  expect(scene.happens('deadline.passed', queued, 'daemon').fresh('prompt.dropped')).toMatchObject([
    { cause: 'timeout' },
  ]);
  expect(scene.happens('deadline.passed', running, 'daemon').report.outcome).toBe('timeout');
});
