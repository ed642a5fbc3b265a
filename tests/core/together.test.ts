import { expect, test } from 'vitest';
import { pending } from '../../daemon/core/pending.ts';
import { BYPASS, given, skill } from './scene.ts';

const read = (name) => ['Read', { file_path: `/project/${name}` }];
const slow = (...names) => names.map((name) => read(`slow-${name}`));
const file = (name) => `/project/slow-${name}`;
const shell = ['Bash', { command: 'make' }];
const statuses = (scene) => scene.state.turns.turn.calls.map(({ status }) => status);

test('calls that only read run together, and their results reach the model in call order', () => {
  const scene = given()
    .replies({ calls: slow('a', 'b', 'c') })
    .when('go');
  expect(pending(scene.state).map(({ key }) => key)).toEqual(['call:call-8-0', 'call:call-8-1', 'call:call-8-2']);
  scene.finishes(file('c')).finishes(file('a')).finishes(file('b'));
  expect(scene.sent.slice(-3)).toEqual(['a', 'b', 'c'].map((name) => `text of ${file(name)}`));
});

test('ten run at a time, and the next starts as soon as any one has finished', () => {
  const scene = given()
    .replies({ calls: slow(...'abcdefghijkl') })
    .when('go');
  expect(scene.reading).toEqual([...'abcdefghij'].map(file));
  expect(scene.finishes(file('e')).reading).toEqual([...'abcdfghijk'].map(file));
});

test('any other call waits for those before it, and holds back those after it', () => {
  const scene = given().replies({ calls: [...slow('a', 'b'), ['Bash', { command: 'hang' }], ...slow('c')] });
  expect(statuses(scene.when('go', BYPASS))).toEqual(['running', 'running', 'proposed', 'proposed']);
  expect(statuses(scene.finishes(file('b')))).toEqual(['running', 'finished', 'proposed', 'proposed']);
  expect(statuses(scene.finishes(file('a')))).toEqual(['finished', 'finished', 'running', 'proposed']);
});

test('a read that needs permission asks once the others are done, and the yes covers it alone', () => {
  const outside = ['Read', { file_path: '/etc/hosts' }];
  const scene = given()
    .replies({ calls: [...slow('a'), outside, outside] })
    .when('go');
  expect([statuses(scene), scene.question]).toEqual([['running', 'inspected', 'proposed'], undefined]);
  expect(statuses(scene.finishes(file('a')))).toEqual(['finished', 'asking', 'proposed']);
  expect(statuses(scene.when('yes'))).toEqual(['finished', 'finished', 'asking']);
});

test.each([
  ['a cancel', (scene) => scene.cancels(), 'cancelled'],
  ['a crash', (scene) => scene.happens('session.recovered', {}), 'failed'],
])('%s closes each open call once, and starts no other', (_name, stop, outcome) => {
  const scene = given()
    .replies({ calls: [...slow(...'abcdefghijk'), shell] })
    .when('go', BYPASS);
  stop(scene);
  const closed = [...scene.fresh('tool.finished'), ...scene.fresh('tool.refused')].map(({ call }) => call);
  expect([closed.length, new Set(closed).size, scene.fresh('tool.refused').length]).toEqual([12, 12, 2]);
  expect([scene.fresh('tool.started'), scene.report.outcome]).toEqual([[], outcome]);
});

test("a forked skill's reads run together, while the rest of its parent's reply waits", () => {
  const scene = given(skill('aside', 'ASIDE', { fork: true }));
  scene.replies({ calls: [['Skill', { skill: 'aside' }], ...slow('z')] }, { calls: slow('a', 'b') }, 'back').when('go');
  expect(scene.reading).toEqual([file('a'), file('b')]);
  expect(scene.finishes(file('b')).finishes(file('a')).reading).toEqual([file('z')]);
});

test('a turn that was paused under the first rules goes on under them, and the next turn does not', () => {
  const scene = given().replies({ calls: [shell, ...slow('a', 'b')] }, 'done', { calls: slow('c', 'd') });
  scene.rules = 1;
  scene.when('go');
  scene.rules = 2;
  expect(scene.when('yes').reading).toEqual([file('a')]);
  expect(scene.finishes(file('a')).finishes(file('b')).when('again').reading).toEqual([file('c'), file('d')]);
});
