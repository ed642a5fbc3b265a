import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { builtClient } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';

test('listings show the control characters of recorded text as escapes', async () => {
  const world = await testWorld();
  await world.say('/apple \x1b[2J');
  for (const args of [['sessions'], ['runs'], ['log', world.session], ['search', '[2J']]) {
    const { out } = await world.run(args);
    expect(out).toContain('\\x1b[2J');
    expect(out).not.toContain('\x1b');
  }
});

test('a run shows its values with their sources, and who prompted and confirmed it', async () => {
  const world = await testWorld();
  const path = world.skill(
    'greet',
    'Greet $who.',
    'metadata:\n  annal.flow: |\n    params: {who: {}}\n    confirm: Sure?',
  );
  await world.say('/greet who=Ada', { code: 3 });
  await world.say('who=Grace', { code: 3 });
  const id = (await world.say('yes')).runs[0]?.id ?? '';
  const { out } = await world.run(['run', id]);
  expect(out).toMatch(/who +Grace +message #\d+ +Ada \(history #\d+\)/);
  expect(out).toMatch(/Consent +confirmed by \S+@\S+ \(#\d+/);
  expect(out).toMatch(/\S+@\S+: \/greet who=Ada[\s\S]*\S+@\S+: yes/);
  expect((await world.run(['run', id, '--source'])).out).toBe(world.read(path));
});

test('state is read and written for the session in ANNAL_SESSION', async () => {
  const world = await testWorld();
  await world.say('/apple 1');
  const env = { ANNAL_SESSION: world.session };
  await world.run(['state', 'set', 'offset', '-1'], { env });
  expect((await world.run(['state', 'get'], { env })).out).toBe('{"offset":-1}\n');
  expect((await world.run(['state', 'get', 'constructor'], { env })).out).toBe('null\n');
});

test.each([
  ['annal ses', 'ses', 'sessions'],
  ['annal log ti', 'ti', 'tide\\ tables'],
  ['annal -p "/apple /gr', '/apple /gr', '/apple /grape'],
  ['annal --permission-mode acc', 'acc', 'acceptEdits'],
])('bash completes %s', async (line, word, completed) => {
  const world = await testWorld();
  await world.say('hi', { flags: ['--name', 'tide tables'] });
  const annal = world.write('../bin/annal', `#!/bin/sh\nexec '${builtClient()}' "$@"\n`, 0o755);
  const env = { PATH: `${dirname(annal)}:${world.env.PATH}`, COMP_LINE: line, COMP_POINT: String(line.length) };
  const script = 'eval "$(annal completion bash)"; _annal annal "$0"; printf %s "${COMPREPLY[*]}"';
  expect((await world.run(['--norc', '-c', script, word], { program: 'bash', env })).out).toBe(completed);
});
