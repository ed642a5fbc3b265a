import { join } from 'node:path';
import { expect, test } from 'vitest';
import { addFlow } from '../support/flows.ts';
import { bash, call } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';
import { boxed } from './box.ts';

const leaving = (command) => call('Bash', { command, dangerouslyDisableSandbox: true });

test('deny and ask rules and plan mode hold inside', async () => {
  const { world, inside, made } = await boxed();
  await inside(['touch denied'], ['--disallowedTools', 'Bash(touch *)']);
  await inside(['touch planned'], ['--permission-mode', 'plan']);
  await inside(['touch free'], ['--permission-mode', 'dontAsk']);
  world.model.script(bash('touch asked'));
  const { question } = await world.say('go', {
    code: 3,
    flags: ['--settings', '{"permissions": {"ask": ["Bash(touch *)"]}}'],
  });
  expect([question.text, made('denied', 'planned', 'free', 'asked')]).toEqual([
    expect.not.stringContaining('outside'),
    ['free'],
  ]);
});

test.each([
  ['asks to', {}, leaving('touch ~/out')],
  ['is excluded', { excludedCommands: ['touch'] }, bash('true && touch ~/out')],
])('a command that %s leaves only with a yes, and the question and the log say so', async (_name, settings, reply) => {
  const { world, made } = await boxed(settings);
  world.model.script(reply);
  expect((await world.say('go', { code: 3 })).question.text).toContain('outside the sandbox');
  await world.say('yes');
  expect(made(join(world.home, 'out'))).toHaveLength(1);
  expect((await world.events()).find(({ type }) => type === 'tool.started').data.sandboxed).toBe(false);
});

test('settings can close the way out, in every mode', async () => {
  const { world, made } = await boxed({ allowUnsandboxedCommands: false });
  world.model.script(leaving('touch ~/out'));
  await world.say('go', { flags: ['--permission-mode', 'bypassPermissions'] });
  expect([made(join(world.home, 'out')), world.model.last.results[0].error]).toEqual([[], true]);
  expect(world.model.requests[0].raw).not.toContain('dangerouslyDisableSandbox');
});

test('an untrusted project can turn it on, but neither run anything unasked by it nor widen it', async () => {
  const world = await testWorld();
  const sandbox = { enabled: true, excludedCommands: ['touch'], filesystem: { allowWrite: ['~/wide'] } };
  world.write(join(world.home, 'wide/a'), '');
  world.write('.claude/settings.json', JSON.stringify({ sandbox }));
  world.model.script(bash('touch ~/wide/b'));
  expect((await world.run(['-p', 'go'], { code: 3 })).err).toContain('annal trust');
  await world.run(['-c', '-p', 'yes']);
  expect(world.model.last.results[0].error).toBe(true);
});

test("--sandbox holds for a flow's steps after a yes that does not repeat it, and they keep their secret", async () => {
  const world = await testWorld({ env: { DEPLOY_TOKEN: 'tok-93ab71c0' } });
  const steps = [{ name: 'make', run: 'echo ${#token} > length; touch ~/out || touch confined' }];
  addFlow(world, { confirm: 'Sure?', params: { token: { type: 'secret', env: 'DEPLOY_TOKEN' } }, steps });
  await world.say('/job', { flags: ['--sandbox'], code: 3 });
  await world.say('yes');
  expect([world.read('length'), world.read('confined')]).toEqual(['12\n', '']);
});

test('what cannot be confined is refused, and doctor says why', async () => {
  const { world } = await boxed();
  expect((await world.run(['-p', 'go'], { cwd: world.home, code: 2 })).err).toContain('holds your credentials');
  const broken = world.write(
    join(world.root, 'bin/bwrap'),
    '#!/bin/sh\necho "bwrap: no namespaces" >&2; exit 1',
    0o755,
  );
  const env = { PATH: `${join(broken, '..')}:${world.env.PATH}` };
  expect((await world.run(['-p', 'go'], { env, code: 2 })).err).toMatch(/no namespaces.*AppArmor/s);
  expect((await world.run(['doctor'], { env, code: 1 })).out).toContain('no namespaces');
  expect(world.model.requests).toEqual([]);
  await world.run(['-p', 'go', '--no-sandbox'], { env });
  const settings = '{"sandbox": {"network": {"allowedDomains": ["https://example.test/"]}}}';
  expect((await world.run(['-p', 'go', '--settings', settings], { code: 2 })).err).toContain(
    'sandbox.network.allowedDomains.0 must be a host',
  );
});
