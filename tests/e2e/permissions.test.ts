import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { testWorld } from '../support/test-world.ts';

const WAITS = { code: 3 };
const write = { name: 'Write', input: { file_path: 'plan.txt', content: 'one\n' } };
const append = { name: 'Bash', input: { command: 'echo "$WORD" >> plan.txt' } };

test("a yes after a restart goes on with the turn's flags and the answering client's environment", async () => {
  const world = await testWorld();
  world.model.script({ calls: [append, { ...write, input: { file_path: 'other.txt', content: 'x' } }] }, 'Both done.');
  const flags = ['--permission-mode', 'acceptEdits'];
  const { question } = await world.say('take notes', { ...WAITS, flags, env: { WORD: 'first' } });
  expect(question).toMatchObject({ kind: 'permission', tool: append });

  await world.killDaemon();
  const answer = ['-p', 'y', '--answer', question?.id ?? ''];
  const { out } = await world.run(answer, { cwd: world.home, env: { WORD: 'second' } });
  expect([out, world.read('plan.txt'), world.read('other.txt')]).toEqual(['Both done.\n', 'second\n', 'x']);
  await world.run(answer, { code: 2 });
  await world.run(['replay', world.session]);
});

test('any other answer refuses the call, and reaches the model', async () => {
  const world = await testWorld({ api: 'chat' });
  world.model.script({ calls: [write] });
  await world.say('take notes', WAITS);

  await world.killDaemon();
  const { permission_denials } = await world.say('just tell me');
  expect(permission_denials).toMatchObject([{ tool_name: 'Write', tool_input: write.input }]);
  expect([world.model.last.said, existsSync(join(world.cwd, 'plan.txt'))]).toEqual([['just tell me'], false]);
});
