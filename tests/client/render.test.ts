import fc from 'fast-check';
import { expect, test } from 'vitest';
import { describeEvent } from '../../client/render/event.ts';
import { table } from '../../client/render/table.ts';
import { escapeControls } from '../../shared/escape.ts';

test('control and reordering characters become escapes, and newlines and tabs stay', () => {
  expect(escapeControls('a\x1b]0;t\x07\r\n\tb\x9b\u202e🙂')).toBe('a\\x1b]0;t\\x07\\r\n\tb\\x9b\\u202e🙂');
});

test('no recorded text puts a control character into the line of its event', () => {
  const property = fc.property(fc.string({ unit: 'binary-ascii' }), (text) => {
    const data = { user: text, host: text, text, seen: 0, options: {}, attachments: [] };
    expect(describeEvent({ type: 'prompt.received', data })).not.toMatch(/\p{Cc}/u);
  });
  fc.assert(property, { seed: 1 });
});

test('a value is described with its source and what it overrode', () => {
  const overrode = [{ value: 'v1.csv', source: 'history' as const, seq: 3 }];
  const params = { file: { value: 'v2.csv', source: 'upload' as const, seq: 12, overrode } };
  expect(describeEvent({ type: 'params.resolved', data: { run: '', params, missing: ['goal'], given: [] } })).toBe(
    'file=v2.csv (upload #12, over v1.csv (history #3)); missing goal',
  );
});

test('columns line up across wide characters, emoji and combining marks', () => {
  const names = ['abcd', '数据', '👩‍🔬', 'e\u0301'];
  expect(table(names.map((name) => [name, '|']))).toEqual(['abcd  |', '数据  |', '👩‍🔬    |', 'e\u0301     |']);
});

test('the last column is cut to the width, between characters', () => {
  expect(table([['id', '数'.repeat(40)]], 30)).toEqual([`id  ${'数'.repeat(12)}…`]);
});
