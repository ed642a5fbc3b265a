import { expect, test } from 'vitest';
import { resultOf } from '../../daemon/mcp/result.ts';

test.for<[string, string[], unknown, string[]]>([
  ['stands alone', [], { n: 1 }, ['{"n":1}']],
  ['follows a summary', ['One row.'], { n: 1 }, ['One row.', '{"n":1}']],
  ['is not said twice', ['{ "b": 2, "a": 1 }'], { a: 1, b: 2 }, ['{ "b": 2, "a": 1 }']],
  ['is not said again in a wrapper', ['plain'], { result: 'plain' }, ['plain']],
  ['may be null', ['plain'], null, ['plain']],
])('a structured result %s', ([, texts, structuredContent, expected]) => {
  const { content } = resultOf({ content: texts.map((text) => ({ type: 'text', text })), structuredContent });
  expect(content).toEqual(expected.map((text) => ({ type: 'text', text })));
});
