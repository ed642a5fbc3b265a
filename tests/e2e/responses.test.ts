import { expect, test } from 'vitest';
import { encryptedFor } from '../support/responses-request.ts';
import { testWorld } from '../support/test-world.ts';

const GLOB = { thinking: 'PONDERED', calls: [{ name: 'Glob', input: { pattern: '*' } }] };
const SEALED = encryptedFor('gpt-5.6');

async function expectSound(world) {
  await world.run(['verify', world.session]);
  await world.run(['replay', world.session]);
  expect((await world.run(['request', world.session])).out).toBe(world.model.last.raw);
}

test('a session that Chat refuses is told the way out, and goes on over Responses with its history', async () => {
  const world = await testWorld({ api: 'responses' });
  const env = { ANNAL_OPENAI_API: undefined };
  const error = 'Function tools with reasoning_effort are not supported. To use function tools, use /v1/responses.';
  world.model.script(GLOB, 'EARLIER', { status: 400, error }, GLOB, 'Done.');
  await world.say('first', { env });
  expect(JSON.stringify(await world.say('second', { env, code: 1 }))).toContain('set ANNAL_OPENAI_API=responses');
  expect((await world.say('third')).result).toBe('Done.');
  expect(world.model.requests.map(({ api }) => api)).toEqual(['chat', 'chat', 'chat', 'responses', 'responses']);
  expect(world.model.last.raw).toContain('EARLIER');
  expect(world.model.last.body.input.filter(({ type }) => type === 'reasoning')).toMatchObject([
    { encrypted_content: SEALED },
  ]);
  await expectSound(world);
});

test('an organisation that may have no summaries goes without, and no other session does', async () => {
  const world = await testWorld({ api: 'responses' });
  world.model.script(
    { status: 400, error: 'Your organization must be verified to generate reasoning summaries.' },
    GLOB,
    'Done.',
  );
  expect((await world.say('go', { flags: ['--effort', 'high'] })).result).toBe('Done.');
  expect(world.model.last.body.reasoning).toEqual({ effort: 'high' });
  expect(world.model.last.raw).toContain(SEALED);
  await expectSound(world);
  await world.run(['-p', 'hi']);
  expect(world.model.last.body.reasoning).toEqual({ summary: 'auto' });
});

test('reasoning outlasts a crash, and is left out once the server cannot decrypt it', async () => {
  const world = await testWorld({ api: 'responses' });
  world.model.script(GLOB, 'One.', { status: 400, error: 'The encrypted content gAAA could not be verified.' }, 'Two.');
  await world.say('first');
  await world.killDaemon();
  expect((await world.say('second')).result).toBe('Two.');
  expect(world.model.requests.map(({ raw }) => raw.includes(SEALED))).toEqual([false, true, true, false]);
  await expectSound(world);
});
