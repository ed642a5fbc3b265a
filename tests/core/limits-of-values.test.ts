import { expect, test } from 'vitest';
import { calls, flow, given, parameter } from './scene.ts';

const PARAMS = [
  parameter('version', 'string', { pattern: 'v\\d+|latest' }),
  parameter('copies', 'integer', { min: 1, max: 5 }),
  parameter('day', 'date', { min: '2026-01-01' }),
  parameter('hosts', 'string', { list: true }),
  parameter('ports', 'integer', { list: true, max: 999 }),
  parameter('data', 'file', { list: true }),
];

test.each([
  ['version=v12', 'v12'],
  ['version=latest', 'latest'],
  ['copies=1', 1],
  ['copies=5', 5],
  ['day=2028-02-29.', '2028-02-29'],
  ['hosts=a', ['a']],
  ['hosts=a,b', ['a', 'b']],
  ['hosts=a, b，c', ['a', 'b', 'c']],
  ['hosts=a hosts="b c"', ['a', 'b c']],
  ['ports=80,443', [80, 443]],
  ['data=v1.csv, v2.csv', ['/project/v1.csv', '/project/v2.csv']],
])('%s is %j', (typed, value) => {
  const scene = given(flow('job', PARAMS)).when(`/job ${typed}`);
  expect(scene.run.params[typed.split('=')[0]]?.value).toEqual(value);
  expect([scene.requests, scene.question.text.split('\n')[0]]).toEqual([[], '/job has:']);
});

test.each([
  ['version=v1x', 'does not match v\\d+|latest'],
  ['version=v1latest', 'does not match'],
  ['version="v1\n"', 'does not match'],
  ['copies=0', 'must be ≥ 1, ≤ 5'],
  ['copies=6', 'out of range'],
  ['day=2026-02-30', 'YYYY-MM-DD'],
  ['day=03/01/2026', 'YYYY-MM-DD'],
  ['day=2025-12-31', '≥ 2026-01-01'],
  ['hosts=","', 'no value'],
  ['ports=80,1000', '1000 is out of range'],
  ['ports=http ports=80', '"http" is not a whole number'],
  ['data=v1.csv,none.csv', 'no readable file "none.csv"'],
])('%j is asked again: %s', (typed, why) => {
  const scene = given(flow('job', PARAMS)).when(`/job ${typed}`);
  expect(scene.run.missing).toContain(typed.split('=')[0]);
  expect(scene.question.text).toContain(why);
});

test('a pattern that would backtrack for ever does not', () => {
  const scene = given(flow('job', [parameter('name', 'string', { pattern: '(a+)+b' })])).when(
    `/job name=${'a'.repeat(200)}`,
  );
  expect(scene.run.missing).toEqual(['name']);
});

test('a list of files takes every upload, and a yes covers each', () => {
  const scene = given(flow('job', PARAMS.slice(-1))).when('/job', { uploads: ['v1.csv', 'v2.csv'] });
  expect(scene.run.params.data.files).toHaveLength(2);
  scene.files.set('/project/v2.csv', 'edited');
  expect(scene.when('yes').question.text).toContain('Changed since you were asked: /project/v2.csv.');
});

test('with history: false a value is neither taken from another run nor given to one', () => {
  const flows = [
    flow('loose', [parameter('env')], null),
    flow('strict', [parameter('env', 'string', { history: false })], null),
  ];
  expect(
    given(...flows)
      .when('/loose env=prod')
      .when('/strict', { yes: true }).run.missing,
  ).toEqual(['env']);
  expect(
    given(...flows)
      .when('/strict env=prod')
      .when('/loose', { yes: true }).run.missing,
  ).toEqual(['env']);
  const proposal = calls('SetParameters', { skill: 'strict', values: [{ name: 'env', value: 'prod', quote: 'prod' }] });
  expect(
    given(...flows)
      .replies('ok', proposal)
      .when('about prod')
      .when('/strict', { yes: true }).run.missing,
  ).toEqual(['env']);
});

test('with history: false a value still lasts through its own run', () => {
  const job = flow('job', [parameter('env', 'string', { history: false }), parameter('goal')]);
  expect(given(job).when('/job env=prod').when('goal=ship').values.env).toBe('prod from history');
});
