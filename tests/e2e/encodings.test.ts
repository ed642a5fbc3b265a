// Text that is not UTF-8 is read, and never in silence.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { testWorld } from '../support/test-world.ts';

const GBK = Buffer.from('b7d6cef6cafdbedd0a', 'hex');
const WINDOWS = Buffer.from('caf\xe9 \x80 \x93x\x94\n', 'latin1');
const around = (before: string, after = '') =>
  Buffer.concat([Buffer.from(before), GBK.subarray(0, -1), Buffer.from(after)]);

test.each([
  ['.claude/skills/old/SKILL.md', around('---\ndescription: d\n---\n'), '/old'],
  ['.claude/skills/old/SKILL.md', around('---\ndescription: ', '\n---\nx'), 'hello'],
  ['CLAUDE.md', GBK, 'hello'],
  ['.claude/settings.json', around('{"permissions": {"deny": ["Read(', ')"]}}'), 'hello'],
  ['notes.txt', GBK, 'read @notes.txt'],
])('the user is told that %s is not UTF-8', async (name, content, prompt) => {
  const world = await testWorld();
  const path = world.write(name, content);
  expect((await world.run(['-p', prompt])).err).toContain(`${path} is not UTF-8`);
});

test('the model is told by every tool, and Windows-1252 is read and edited as such', async () => {
  const world = await testWorld();
  const path = world.write('old.txt', WINDOWS);
  const calls = [
    { name: 'Read', input: { file_path: path } },
    { name: 'Read', input: { file_path: path, limit: 1 } },
    { name: 'Grep', input: { pattern: 'caf', output_mode: 'content' } },
    { name: 'Bash', input: { command: 'cat old.txt' } },
    { name: 'Edit', input: { file_path: path, old_string: '“x”', new_string: '‘y’' } },
  ];
  world.model.script({ calls });
  await world.say('go', { flags: ['--permission-mode', 'bypassPermissions'] });
  const results = (await world.events()).flatMap(({ type, data }) => (type === 'tool.finished' ? [data] : []));
  const texts = calls.map((_, index) =>
    JSON.stringify(results.toSorted((a, b) => a.call.localeCompare(b.call))[index]?.parts),
  );
  expect(texts.map((text) => text.includes('not UTF-8'))).toEqual([true, true, true, true, false]);
  expect(texts[0]).toContain('café € “x”');
  expect(readFileSync(path, 'latin1')).toBe('caf\xe9 \x80 \x91y\x92\n');
});
