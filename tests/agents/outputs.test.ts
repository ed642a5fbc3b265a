import { expect, test } from 'vitest';
import { agent, BYPASS, bash, call } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

const SCHEMA = { type: 'object', properties: { n: { type: 'integer', minimum: 1 } }, required: ['n'] };
const withSchema = (schema: object = SCHEMA) => ['--json-schema', JSON.stringify(schema)];
const output = (value) => call('StructuredOutput', value);

test('a value that does not fit, or none, is asked for again, and one that fits ends the turn', async () => {
  const world = await testWorld();
  world.model.script(output({ n: 0 }), 'It is three.', output({ n: 3 }));
  const end = await world.say('count', { flags: [...withSchema(), '--tools', ''] });
  expect(end).toMatchObject({ result: '{"n":3}', structured_output: { n: 3 }, num_turns: 3 });
  expect(world.model.requests[1].results[0].text).toContain('/n must be >= 1');
  expect(world.model.last.tools).toEqual(['StructuredOutput']);
  expect(await world.say('and in words?')).not.toHaveProperty('structured_output');
  await world.run(['replay', world.session]);
});

test('a model that never gives one fails the turn', async () => {
  const world = await testWorld();
  const end = await world.say('count', { flags: withSchema(), code: 1 });
  expect([end.subtype, world.model.requests.length]).toEqual(['error_max_structured_output_retries', 5]);
});

test('the schema outlasts a question, and is none of a subagent’s business', async () => {
  const world = await testWorld();
  world.model.script(agent('one'), bash('touch a'), 'done', output({ n: 1 }));
  await world.say('count', {
    flags: withSchema({ $schema: 'http://json-schema.org/draft-07/schema#', ...SCHEMA }),
    code: 3,
  });
  expect(world.model.last.tools).not.toContain('StructuredOutput');
  expect((await world.say('yes')).structured_output).toEqual({ n: 1 });
});

test.each([
  [{ type: 'array' }, '"type": "object"'],
  [{ properties: { n: { type: 'whole' } } }, 'no valid JSON Schema'],
  [{ $ref: 'http://127.0.0.1:1/schema.json' }, 'no valid JSON Schema'],
])('the schema %j is refused before any request', async (schema, words) => {
  const world = await testWorld();
  expect((await world.run(['-p', 'go', ...withSchema(schema)], { code: 2 })).err).toContain(words);
  expect(world.model.requests).toEqual([]);
});

test('--tools leaves out all else, and a call to what is left out is denied', async () => {
  const world = await testWorld();
  world.model.script(call('TodoWrite', { todos: [] }), bash('touch a'), bash('git --version'));
  const end = await world.say('go', { flags: [...BYPASS, '--tools', 'Read,Task,Bash(git *),Nonesuch'] });
  expect(world.model.last.tools.toSorted()).toEqual(['Agent', 'Bash', 'Read']);
  expect(end.permission_denials.map(({ tool_name }) => tool_name)).toEqual(['TodoWrite', 'Bash']);
  expect(world.model.last.results[0].text).toContain('git version');
});

test('the to-do list needs no permission in plan mode, and outlasts each compaction', async () => {
  const world = await testWorld();
  const todos = [
    { content: 'FIRST', status: 'completed' },
    { content: 'SECOND', status: 'in_progress', activeForm: 'Doing it' },
  ];
  world.model.script(call('TodoWrite', { todos }));
  await world.say('plan', { flags: ['--permission-mode', 'plan'] });
  for (const prompt of ['/compact', 'more', '/compact', 'next']) await world.say(prompt);
  expect(world.model.last.messages[0].text).toContain('- [x] FIRST\n- [~] SECOND');
  expect(await world.json(['status', world.session])).toMatchObject({ todos });
});

test('the user and the model are told that a skill cannot search where the provider does not', async () => {
  const world = await testWorld({ api: 'chat', env: { OPENROUTER_API_KEY: undefined } });
  const env = { OPENAI_BASE_URL: `${world.model.url}/v1`, ANNAL_MODEL: 'local' };
  world.skill('news', 'Use WebSearch.');
  expect((await world.run(['-p', '/news'], { env })).err).toContain('has no search');
  expect(world.model.last.said.join()).toContain('has no search');
});
