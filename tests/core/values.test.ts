import { expect, test } from 'vitest';
import { flow, given, parameter } from './scene.ts';

const optional = { required: false };
const form = flow('form', [
  parameter('file', 'file', optional),
  parameter('goal', 'string', optional),
  parameter('rate', 'number', optional),
  parameter('count', 'integer', optional),
  parameter('dry', 'boolean', optional),
  parameter('format', 'enum', { ...optional, choices: ['md', 'json'] }),
  parameter('目标', 'string', optional),
]);

test.each([
  ['goal="a b"', { goal: 'a b' }],
  ["goal='it's fine'", { goal: "it's fine" }],
  ['goal=“a b” 目标=「趋势 图」', { goal: 'a b', 目标: '趋势 图' }],
  ['goal=«a b»', { goal: 'a b' }],
  ['goal="say \\"hi\\" x=1"', { goal: 'say "hi" x=1' }],
  ['goal = a , rate= 2', { goal: 'a', rate: 2 }],
  ['file＝v1.csv，goal＝趋势', { file: '/project/v1.csv', goal: '趋势' }],
  ['file=v1.csv,goal=a,b', { file: '/project/v1.csv', goal: 'a,b' }],
  ['GOAL=x Format=JSON.', { goal: 'x', format: 'json' }],
  ['file=my data.csv goal=x', { file: '/project/my data.csv', goal: 'x' }],
  ['file=my\\ data.csv', { file: '/project/my data.csv' }],
  ['file=@"my data.csv"', { file: '/project/my data.csv' }],
  ['dry=TRUE', { dry: true }],
  ['dry=no', { dry: false }],
  ['rate=-1.5e3 count=１２', { rate: -1500, count: 12 }],
  ['count=1,000,000', { count: 1_000_000 }],
  ['goal=a goal=b', { goal: 'b' }],
  ['goal=https://example.com/?a=b', { goal: 'https://example.com/?a=b' }],
])('%s binds with no model call', (typed, expected) => {
  const scene = given(form).when(`/form ${typed}`);
  expect(Object.fromEntries(Object.entries(scene.run.params).map(([name, { value }]) => [name, value]))).toEqual(
    expected,
  );
  expect(scene.requests).toEqual([]);
});

test.each([
  ['rate=1,5', 'rate', '"1,5" is ambiguous'],
  ['rate=1,500', 'rate', '"1,500" is ambiguous'],
  ['rate=1，5', 'rate', 'ambiguous'],
  ['count=12 000 goal=x', 'count', '"12 000" is ambiguous'],
  ['count=1.5', 'count', 'not a whole number'],
  ['rate=0x10', 'rate', 'not a number'],
  ['dry=maybe', 'dry', 'not yes or no'],
  ['file=typo.csv', 'file', 'no readable file "typo.csv"'],
  ['goal= rate=1', 'goal', 'no value'],
])('%s is named and asked again', (typed, name, reason) => {
  expect(given(form).when(`/form ${typed}`).question).toMatchObject({
    missing: [name],
    text: expect.stringContaining(reason),
  });
});

test('a value inside Chinese prose binds, and the model reads the rest', () => {
  const scene = given(form).when('/form 请用file=v1.csv，快一点');
  expect([scene.values.file, scene.requests.length]).toEqual(['v1.csv from message', 1]);
});

test('bare words bind by position only where there are just that many', () => {
  const positional = { ...form, arguments: ['file', 'goal'] };
  expect(given(positional).when('/form v1.csv "a b" dry=y').values).toEqual({
    file: 'v1.csv from message',
    goal: 'a b from message',
    dry: 'true from message',
  });
  expect(given(positional).when('/form v1.csv a b').values).toEqual({});
  expect(given(positional).when('/form v1.csv a').when('looks good').values.goal).toBe('a from history');
});

test('bare words in a later message replace values, unless they could be any remark', () => {
  const typed = given({ ...form, arguments: ['file', 'goal'] }).when('/form v1.csv a');
  expect(typed.when('v2.csv b').values).toEqual({ file: 'v2.csv from message', goal: 'b from message' });
  const wordy = given({ ...form, arguments: ['goal'] }).when('/form a');
  expect(wordy.when('hmm').values.goal).toBe('a from history');
  expect(wordy.when('no').when('b').values.goal).toBe('b from message');
});
