import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { Verification } from '../../shared/protocol/views.ts';
import { testWorld } from '../support/test-world.ts';

test('a session is exported, checked against its head, imported and replayed from the command line', async () => {
  const world = await testWorld();
  world.skill('greet', 'Greet $ARGUMENTS warmly.');
  await world.say('/greet Ada');
  const [verified] = await world.json<Verification[]>(['verify']);
  const { out: exported, err } = await world.run(['export', world.session]);
  expect(err).toContain('leaves out');

  const env = { ANNAL_HOME: join(world.root, 'ci'), ANTHROPIC_API_KEY: undefined };
  const edited = await world.run(['import', world.write('edited.jsonl', exported.replace('Ada', 'Eve'))], {
    env,
    code: 1,
  });
  expect(edited.err).toContain('edited.jsonl: line 3: its payload was changed');
  await world.run(['import', world.write('whole.jsonl', exported)], { env });
  await world.run(['verify', '--head', verified?.head ?? ''], { env });
  expect((await world.run(['replay', world.session, '--current-skills'], { env })).out).toContain('Greet Ada warmly.');

  world.skill('greet', 'Greet $ARGUMENTS coldly.');
  const replayed = await world.run(['replay', world.session, '--current-skills'], { env, code: 1 });
  expect(replayed.out).toContain('-Greet Ada warmly.\n+Greet Ada coldly.');
});

test('text that was on screen when the daemon was killed can be redacted', async () => {
  const world = await testWorld();
  await world.say('hello');
  world.model.script({ text: 'the code is xq7w9zk ', hold: new Promise(() => {}) });
  const turn = world.start([
    '-p',
    'tell me',
    '-r',
    world.session,
    '--output-format',
    'stream-json',
    '--include-partial-messages',
  ]);
  await expect.poll(() => turn.out, { timeout: 30_000 }).toContain('xq7w9zk');
  await world.killDaemon();
  await world.run(['redact', world.session], { stdin: 'xq7w9zk\n' });
  expect((await world.run(['export', world.session])).out).toContain('the code is [redacted]');
  expect(world.read(join(world.annalHome, 'annal.db'))).not.toContain('xq7w9zk');
  expect((await world.run(['verify'])).out).toContain('redacted');
});
