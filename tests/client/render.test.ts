import fc from 'fast-check';
import { expect, test } from 'vitest';
import { timeline } from '../../client/cli/commands/log.ts';
import { table } from '../../client/terminal/table.ts';
import { describer } from '../../shared/descriptions.ts';
import { escapeControls } from '../../shared/escape.ts';

test('control and reordering characters become escapes, and newlines and tabs stay', () => {
  expect(escapeControls('a\x1b]0;t\x07\r\n\tb\x9b\u202e🙂')).toBe('a\\x1b]0;t\\x07\\r\n\tb\\x9b\\u202e🙂');
});

const numbered = (...facts) =>
  facts.map(([type, data], i) => ({ type, data, seq: i + 1, actor: 'daemon', time: '2026-03-01T12:00:00.000Z' }));
const details = (events) => events.map(describer()).map(({ detail }) => detail);

test('no recorded text puts a control character into the line of its event', () => {
  const property = fc.property(fc.string({ unit: 'binary-ascii' }), (text) => {
    const data = { user: text, host: text, text, seen: 0, options: {}, attachments: [] };
    const [, line] = numbered(['prompt.received', data]).flatMap(timeline());
    expect(line).toMatch(/^ +1 .* prompt.received \P{Cc}*$/u);
  });
  fc.assert(property, { seed: 1 });
});

test('a value is described with its source and what it overrode', () => {
  const overrode = [{ value: 'v1.csv', source: 'history', seq: 3 }];
  const params = { file: { value: 'v2.csv', source: 'upload', seq: 12, overrode } };
  expect(details(numbered(['params.resolved', { params, missing: ['goal'] }]))).toEqual([
    'file=v2.csv (upload #12, over v1.csv (history #3)) · missing goal',
  ]);
});

test('a result names its call, in whatever order calls finish', () => {
  const start = (call) => ['tool.started', { call, name: 'Read', input: { file_path: `${call}.txt` }, permit: '' }];
  const finish = (call, error) => [
    'tool.finished',
    { call, name: 'Read', parts: [{ type: 'text', text: 'x' }], error },
  ];
  const events = numbered(start('a'), start('b'), finish('b', true), finish('a', false));
  expect(details(events).slice(2)).toEqual(['Read(b.txt) at #2 · failed · x', 'Read(a.txt) at #1 · x']);
  expect(details(events.slice(3))).toEqual(['Read · x']);
});

test('requests are numbered only where the log is read from its start', () => {
  const request = ['model.requested', { model: 'echo', purpose: 'reply', keep: 0, messages: [''] }];
  const events = numbered(['session.created', { cwd: '/' }], request, request);
  expect(details(events).at(-1)).toBe('echo, request 2 · 1 message');
  expect(details(events.slice(2))).toEqual(['echo · 1 message']);
});

test('columns line up across wide characters, emoji and combining marks', () => {
  const names = ['abcd', '数据', '👩‍🔬', 'e\u0301'];
  expect(table(names.map((name) => [name, '|']))).toEqual(['abcd  |', '数据  |', '👩‍🔬    |', 'e\u0301     |']);
});

test('the last column is cut to the width, between characters', () => {
  expect(table([['id', '数'.repeat(40)]], 30)).toEqual([`id  ${'数'.repeat(12)}…`]);
});
