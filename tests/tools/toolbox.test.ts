import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MASK } from '../../daemon/files/mask.ts';
import { inspectCall, toolSpecs } from '../../daemon/tools/toolbox.ts';
import { KEY, PNG, workbench } from './workbench.ts';

test('the specs that go with every request are small, and plain JSON Schema', () => {
  expect(JSON.stringify(toolSpecs().map(({ traits: _traits, ...sent }) => sent)).length).toBeLessThan(3700);
  expect(toolSpecs().find((spec) => spec.name === 'Edit')?.input_schema).toEqual({
    type: 'object',
    properties: {
      file_path: { type: 'string' },
      old_string: { type: 'string' },
      new_string: { type: 'string' },
      replace_all: { type: 'boolean' },
    },
    required: ['file_path', 'old_string', 'new_string'],
  });
});

test.each([
  ['Raed', {}, 'Did you mean Read?'],
  ['Read', { path: 'a' }, 'file_path is missing'],
  ['Read', { file_path: '' }, 'file_path must not be empty'],
  ['Read', { file_path: 'a', limit: -1 }, 'limit must not be negative'],
  ['Read', { file_path: 'a', limit: 1.5 }, 'limit must be a whole number'],
  ['Write', { file_path: 'a', content: 7 }, 'content must be of type string'],
  ['Grep', { pattern: 'a', output_mode: 'lines' }, 'one of files_with_matches, content, count'],
  ['WebSearch', { query: 'a', allowed_domains: [7] }, 'allowed_domains.0 must be of type string'],
  ['Bash', { command: 'r\0m x' }, 'NUL'],
])('a bad call to %s is invalid, and says why: %j', async (name, input, reason) => {
  const { context } = await workbench();
  expect((await inspectCall({ name, input }, context)).access).toEqual({
    kind: 'invalid',
    reason: expect.stringContaining(reason),
  });
});

test('extra fields, nulls and numbers written as strings are accepted', async () => {
  const bench = await workbench();
  bench.write('a.txt', 'one\ntwo\n');
  expect((await bench.run('Read', { file_path: 'a.txt', offset: '2', limit: null, pages: '1' })).text).toBe('two\n');
});

test('an inspection names where a link or a pattern really leads', async () => {
  const { context, root, write } = await workbench();
  const outside = write('../outside/a.txt', '');
  symlinkSync(outside, join(context.cwd, 'link'));
  symlinkSync('../outside/new.txt', join(context.cwd, 'dangling'));
  const calls = [
    { name: 'Read', input: { file_path: 'link' } },
    { name: 'Write', input: { file_path: 'dangling', content: '' } },
    { name: 'Glob', input: { pattern: '../outside/*.txt' } },
    { name: 'Grep', input: { pattern: 'a', path: '~' } },
  ];
  const inspections = await Promise.all(calls.map((call) => inspectCall(call, context)));
  const paths = [outside, join(root, 'outside/new.txt'), join(root, 'outside'), root];
  expect(inspections).toMatchObject(paths.map((path) => ({ access: { path } })));
});

test("an MCP tool's text is masked and spilled, and its image is kept", async () => {
  const content = [
    { type: 'text', text: `${KEY} ${'x'.repeat(40_000)}` },
    { type: 'image', bytes: PNG },
  ] as const;
  const specs = [{ name: 'mcp__a__b', description: '', input_schema: {} }];
  const bench = await workbench({
    mcp: { specs, warnings: [], call: async () => ({ content: [...content], error: false }) },
  });
  const { parts, spill } = await bench.run('mcp__a__b', {});
  expect(bench.read(spill?.path ?? '').toString()).toBe(`${MASK} ${'x'.repeat(40_000)}`);
  expect(parts.at(-1)).toMatchObject({ type: 'image', media_type: 'image/png' });
});
