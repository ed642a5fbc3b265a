import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { VERSION } from '../../shared/installation.ts';
import { testWorld } from '../support/test-world.ts';

test.each([
  [['sesions'], 'Did you mean "sessions"?'],
  [['-p', 'hi', '--modle', 'echo'], 'Did you mean --model?'],
  [['-p', 'hi', '--model'], 'argument missing'],
  [['-p', 'two', 'words'], 'Put it in quotes'],
  [['-p', ' '], 'the prompt is empty'],
  [['-p', 'hi', '-r', ''], 'cannot be empty'],
  [['-p', 'hi', '-r'], 'needs a session'],
  [['-p', 'hi', '-c', '-r', 'x'], 'cannot be used with'],
  [['-p', 'hi', '--at', '3', '-c'], 'needs --fork-session'],
  [['-p', 'hi', '--max-turns', '1.5'], 'whole number'],
  [['-p', 'hi', '--max-budget-usd', '0'], 'above 0'],
  [['-p', 'hi', '--session-id', 'x'], 'UUID'],
  [['-p', 'hi', '--allowedTools', 'Bash('], 'is not a rule'],
  [['-p', 'hi', '--permission-mode', 'plan', '--dangerously-skip-permissions'], 'contradicts'],
  [['-p', 'hi', '--json-schema', '{"type": }'], 'not valid JSON at line 1, column 10'],
  [['-p', 'hi', '--agents', '[]'], 'must be a JSON object'],
  [['-p', 'hi', '--system-prompt-file', 'gone.md'], 'no such file'],
  [['-p', 'hi', '--append-system-prompt-file', '/dev/zero'], 'limit of 1 MB'],
  [['-p', 'hi', '--system-prompt', 'a', '--system-prompt-file', 'b'], 'cannot be used with'],
  [['-p', 'hi', '--plugin-dir', 'gone'], 'no directory'],
  [['-p', 'hi', '-c', '--no-session-persistence'], 'Add --fork-session'],
  [['delete', 'x'], 'Add --yes'],
  [['state', 'get'], 'ANNAL_SESSION'],
  [['redact', 'x'], 'no text to redact'],
])('%j is refused in two lines at most, with no daemon started', async (args, cause) => {
  const world = await testWorld();
  const { out, err } = await world.run(args, { code: 2 });
  expect(err).toContain(cause);
  expect(err).toMatch(/^annal: .*\n(.*\n)?$/);
  expect([out, existsSync(world.annalHome)]).toEqual(['', false]);
});

test('a usage error is still one result object', async () => {
  const world = await testWorld();
  const result = await world.say('hi', { flags: ['--nope'], code: 2 });
  expect(result).toMatchObject({ type: 'result', is_error: true, session_id: null });
});

test('--version and --help start no daemon', async () => {
  const world = await testWorld();
  expect((await world.run(['--version'])).out).toBe(`${VERSION}\n`);
  expect((await world.run(['--help'])).out).toMatch(/Commands:[\s\S]*verify[\s\S]*Examples:/);
  expect(existsSync(world.annalHome)).toBe(false);
});
