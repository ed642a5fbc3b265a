import fc from 'fast-check';
import { expect, test } from 'vitest';
import { offeredTool } from '../../daemon/mcp/specs.ts';
import type { JsonObject } from '../../shared/events/values.ts';
import { readRequest, reasonToRefuse, type WireApi } from '../support/model-request.ts';

const schemaOf = (inputSchema: JsonObject): JsonObject =>
  offeredTool('s', { name: 't', inputSchema }, new Set()).spec.input_schema;

test('names are made valid, and stay distinct', () => {
  const names = new Set<string>();
  for (const name of ['a.b', 'a/b', '读', '写', 'x'.repeat(80), 'x'.repeat(81)])
    names.add(offeredTool('my server', { name }, names).spec.name);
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

test('a property that differs between branches may be either, and references at the top are followed', () => {
  const $defs = { add: { properties: { op: { const: 'add' } } }, drop: { properties: { op: { const: 'drop' } } } };
  expect(
    schemaOf({ $defs, oneOf: [{ $ref: '#/$defs/add' }, { $ref: '#/$defs/drop' }, { $ref: '#' }], not: {} }),
  ).toEqual({
    $defs,
    type: 'object',
    properties: { op: { anyOf: [{ const: 'add' }, { const: 'drop' }] } },
  });
});

test('earlier drafts are brought up to date, and what no draft takes is dropped', () => {
  const { properties } = schemaOf({
    properties: {
      pair: { type: 'array', items: [{ type: 'String' }], additionalItems: false },
      above: { minimum: 0, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false },
      odd: { type: 'any', required: true, description: null, minLength: '1', $ref: 'other.json', pattern: '^($' },
    },
  });
  expect(properties).toEqual({
    pair: { type: 'array', prefixItems: [{ type: 'string' }], items: {} },
    above: { exclusiveMinimum: 0, maximum: 9 },
    odd: {},
  });
});

test('properties get valid, distinct names, which are mapped back, and references to them still lead somewhere', () => {
  const properties = {
    'a b': { type: 'number' },
    a_b: { $ref: '#/properties/a%20b' },
    'a/b': {},
    ['x'.repeat(70)]: {},
  };
  const { spec, serverInput } = offeredTool(
    's',
    { name: 't', inputSchema: { properties, required: ['a/b'] } },
    new Set(),
  );
  expect(spec.input_schema).toEqual({
    type: 'object',
    properties: {
      a_b_2: { title: 'a b', type: 'number' },
      a_b: { $ref: '#/$defs/annal_1' },
      a_b_3: { title: 'a/b' },
      ['x'.repeat(64)]: { title: 'x'.repeat(70) },
    },
    required: ['a_b_3'],
    $defs: { annal_1: { type: 'number' } },
  });
  expect(serverInput({ a_b: 1, a_b_2: 2, a_b_3: { a_b_2: 3 } })).toEqual({ a_b: 1, 'a b': 2, 'a/b': { a_b_2: 3 } });
});

function refusalOf(api: WireApi, schemas: object[]): string | undefined {
  const tools = schemas.map((input_schema, n) => ({ name: `t${n}`, input_schema }));
  const body = { model: 'm', max_tokens: 1, tools, messages: [{ role: 'user', content: 'hi' }] };
  return reasonToRefuse(readRequest(api, JSON.stringify(body), {}));
}

test('the scripted model refuses what the services do', () => {
  const having = (properties: object) => [{ type: 'object', properties }];
  expect(refusalOf('messages', having({ 'a[]': {} }))).toContain('property names');
  expect(refusalOf('messages', having({ a: { items: [{}] } }))).toContain('2020-12');
  expect(refusalOf('chat', having({ a: { type: 'array' } }))).toContain('items');
  expect(refusalOf('chat', [{ type: 'object', not: {} }])).toContain('at the top');
  expect(refusalOf('chat', Array(129).fill({ type: 'object' }))).toContain('128');
});

test('whatever a server lists comes out as a schema that they take', () => {
  const keyword = fc.constantFrom(
    ...`type properties items additionalItems required anyOf allOf not enum $ref $defs $id $schema definitions pattern
      minimum exclusiveMinimum maxLength dependencies dependentRequired patternProperties title a[] é`.split(/\s+/),
  );
  const plain = fc.constantFrom(null, true, false, -1, 2, 'array', 'object', '#', '#/properties/type', '#/$defs/title');
  const { schema } = fc.letrec<{ schema: JsonObject; value: unknown }>((tie) => ({
    schema: fc.dictionary(keyword, tie('value'), { maxKeys: 6, noNullPrototype: true }),
    value: fc.oneof({ maxDepth: 4 }, plain, tie('schema'), fc.array(tie('value'), { maxLength: 3 })),
  }));
  const isTaken = (listed: JsonObject): void => {
    for (const api of ['messages', 'chat'] as const) expect(refusalOf(api, [schemaOf(listed)])).toBeUndefined();
  };
  fc.assert(fc.property(schema, isTaken), { seed: 1, numRuns: 500 });
});
