import { expect, test } from 'vitest';
import { specOf } from '../../daemon/mcp/specs.ts';
import type { JsonObject } from '../../shared/events/values.ts';

const schemaOf = (inputSchema: JsonObject): JsonObject =>
  specOf('s', { name: 't', inputSchema }, new Set()).input_schema;

test('names are made valid, and stay distinct', () => {
  const names = new Set<string>();
  for (const name of ['a.b', 'a/b', '读', '写', 'x'.repeat(80), 'x'.repeat(81)])
    names.add(specOf('my server', { name }, names).name);
  expect([...names]).toEqual(['mcp__my_server__a_b', ...Array(5).fill(expect.stringMatching(/^[\w-]{1,64}$/))]);
});

test('a choice at the top of a schema is merged into one object', () => {
  const branch = (name: string) => ({ properties: { [name]: { type: 'string' } }, required: [name] });
  expect(schemaOf({ $schema: 'x', oneOf: [branch('a'), branch('b')], allOf: [branch('c')] })).toEqual({
    type: 'object',
    properties: { a: { type: 'string' }, b: { type: 'string' }, c: { type: 'string' } },
    required: ['c'],
  });
});

test('an unanchored pattern is dropped and an array gets items, but names and data are left alone', () => {
  const kept = { id: { pattern: '^a$' }, default: { default: { pattern: 'x' } } };
  const { properties } = schemaOf({
    properties: { ...kept, pattern: { anyOf: [{ pattern: 'a' }, { type: 'array' }] } },
  });
  expect(properties).toEqual({ ...kept, pattern: { anyOf: [{}, { type: 'array', items: {} }] } });
});
