import { expect, test } from 'vitest';
import { testWorld } from '../support/test-world.ts';
import { pdfOf } from '../tools/pdf-file.ts';

const reads = (...files) => ({ calls: files.map((file_path) => ({ name: 'Read', input: { file_path } })) });
const times = ({ raw }) => raw.split('API-RULE').length - 1;

async function withFolder(options = {}) {
  const world = await testWorld(options);
  world.write('api/CLAUDE.md', 'API-RULE');
  for (const name of ['api/a', 'api/b']) world.write(name, 'code');
  return world;
}

test.each(['messages', 'chat'])("a folder's instructions come once, and again after compaction (%s)", async (api) => {
  const world = await withFolder({ api });
  world.model.script(reads('api/a', 'api/b'), 'ok', reads('api/a'), 'ok', 'SUMMARY', reads('api/b'), 'ok');
  await world.say('one');
  await world.killDaemon();
  for (const prompt of ['two', '/compact', 'three']) await world.say(prompt);
  expect(world.model.requests.map(times)).toEqual([0, 1, 1, 1, 0, 0, 1]);
  for (const command of ['replay', 'verify']) await world.run([command, world.session]);
});

test.each([
  ['Write', { file_path: 'api/new/c', content: 'new' }],
  ['Edit', { file_path: 'api/a', old_string: 'code', new_string: 'new' }],
])('%s brings them too', async (name, input) => {
  const world = await withFolder();
  world.model.script({ calls: [{ name, input }] });
  await world.say('go', { flags: ['--permission-mode', 'acceptEdits'] });
  expect(world.model.requests.map(times)).toEqual([0, 1]);
});

test('a forked skill gets them for itself, and so does a run that starts over', async () => {
  const world = await withFolder();
  world.skill('here', 'BODY');
  world.skill('apart', 'BODY', 'context: fork');
  for (const prompt of ['/here', 'start over', '/apart']) {
    world.model.script(reads('api/a'), 'ok');
    await world.say(prompt);
  }
  expect(world.model.requests.map(times)).toEqual([0, 1, 0, 1, 0, 1]);
});

test('an overflow just after they joined is still compacted away', async () => {
  const world = await withFolder();
  const overflow = { status: 400, error: 'prompt is too long: 300000 tokens > 200000 maximum' };
  world.model.script(reads('api/a'), overflow, 'SUMMARY', 'fine');
  expect((await world.say('go')).result).toBe('fine');
});

test('the user is told of one that a deny rule keeps out', async () => {
  const world = await withFolder();
  world.model.script(reads('api/a', 'api/b'));
  const { err } = await world.run(['-p', 'go', '--disallowedTools', 'Read(api/CLAUDE.md)']);
  expect([times(world.model.last), err.match(/CLAUDE\.md is left out/g)?.length]).toEqual([0, 1]);
});

test('the Reads of one reply share a small window', async () => {
  const world = await testWorld({ env: { ANNAL_CONTEXT_TOKENS: '16000' } });
  world.write('long', `${'x'.repeat(99)}\n`.repeat(1000));
  world.model.script(reads('long'), 'ok', reads('long', 'long', 'long', 'long'));
  await world.run(['-p', 'one']);
  expect(world.model.last.raw).toContain('offset 161.');
  await world.run(['-p', 'four']);
  expect(world.model.last.raw.match(/offset 61\./g)).toHaveLength(4);
});

test('the model is told to Read an attached PDF, and may', async () => {
  const world = await testWorld();
  const path = world.write('../paper.pdf', pdfOf(['THE-FINDING']));
  world.model.script(reads(path));
  await world.say('Sum it up', { flags: ['--file', path] });
  expect(world.model.requests[0].raw).toContain('Use Read to get its text');
  expect(world.model.last.raw).toContain('THE-FINDING');
});
