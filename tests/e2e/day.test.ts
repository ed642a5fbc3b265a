import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { MODEL_KEY } from '../support/model-server.ts';
import { isAlive, until } from '../support/program.ts';
import { createWorld } from '../support/world.ts';

const BYPASS = ['--permission-mode', 'bypassPermissions'];
const bash = (command, more = {}) => ({ calls: [{ name: 'Bash', input: { command, ...more } }] });
const job = (command) => bash(command, { run_in_background: true });
const SLEEPS = 'echo $$ > pid.new; mv pid.new pid; sleep 60';

async function open(options) {
  const world = await createWorld(options);
  onTestFinished(() => world.close());
  const pid = async () =>
    Number(await until('the command', () => existsSync(join(world.cwd, 'pid')) && world.read('pid')));
  return { world, pid, jobs: (...flags) => world.json(['jobs', world.session, ...flags]) };
}

test('a steering client needs no key, exits 3 behind a question, and else as the turn does', async () => {
  const { world, pid } = await open();
  world.model.script(bash(SLEEPS.replace('sleep 60', 'until [ -f go ]; do sleep 0.05; done')), 'the end');
  const { question } = await world.say('go', { code: 3 });
  const steer = { flags: ['--steer'], env: { ANTHROPIC_API_KEY: undefined } };
  expect((await world.say('first', { ...steer, code: 3 })).question).toEqual(question);
  expect((await world.json(['sessions']))[0].state).toBe('waiting');
  expect((await world.run(['-c', '-p', '--steer', 'again'], { code: 3 })).err).toContain('The message waits');
  const turn = world.say('yes');
  await pid();
  const second = world.say('second', steer);
  await until('its arrival', async () => JSON.stringify(await world.events()).includes('"second"'));
  world.write('go', '');
  expect([(await turn).result, (await second).result, world.model.last.said]).toEqual([
    'the end',
    'the end',
    ['first', 'again', 'second'],
  ]);
  await world.run(['replay', world.session]);
});

test('a grant for the project is listed, holds in other sessions, and can be revoked', async () => {
  const { world } = await open();
  world.write('.claude/settings.json', JSON.stringify({ permissions: { deny: ['Read(.env)'] } }));
  world.model.otherwise = ({ results }) => (results.length > 0 ? 'done' : bash('node -e 0'));
  const [rule] = (await world.say('go', { code: 3 })).question.rules;
  await world.say('yes', { flags: ['--remember', 'project'] });
  await world.run(['-p', 'elsewhere']);
  expect(await world.json(['permissions'])).toEqual([
    { effect: 'deny', rule: 'Read(.env)', source: join(world.cwd, '.claude/settings.json') },
    { effect: 'allow', rule, source: 'remembered' },
  ]);
  expect((await world.run(['permissions', '--revoke', 'Read(.env)'], { code: 2 })).err).toContain('settings.json');
  await world.run(['permissions', '--revoke', rule]);
  await world.say('again', { code: 3 });
  await world.run(['replay', world.session]);
});

test('--remember says so when there is no rule to remember', async () => {
  const { world } = await open();
  world.model.script(bash('node -e 0'), bash('echo 0 | node'), 'done');
  await world.say('go', { code: 3 });
  const yes = async (code) => (await world.run(['-c', '-p', 'yes', '--remember', 'project'], { code })).err;
  expect(await yes(3)).not.toContain('Nothing is remembered');
  expect(await yes(0)).toContain('Nothing is remembered');
});

test('progress reaches stderr and stream-json, and no event holds it', async () => {
  const { world } = await open();
  world.model.script(bash('for n in 1 2; do annal progress "step-$n" --done $n --total 2; done'));
  const { out, err } = await world.run(['-p', 'go', '-n', 'p', '--output-format', 'stream-json', ...BYPASS]);
  expect(err).toBe('step-1 (1 of 2)\nstep-2 (2 of 2)\n');
  const lines = out
    .trim()
    .split('\n')
    .map(JSON.parse)
    .filter(({ subtype }) => subtype === 'progress');
  expect(lines.map(({ text, done }) => [text, done])).toEqual([
    ['step-1', 1],
    ['step-2', 2],
  ]);
  expect(JSON.stringify(await world.events('p'))).not.toContain('step-1');
  expect((await world.run(['progress', 'by hand'])).err).toBe('by hand\n');
});

test('output that was shown outlasts a crash, with keys masked', async () => {
  const { world, pid } = await open();
  world.model.script(bash(`echo "EARLY-$((1+1)) $ANTHROPIC_API_KEY"; sleep 1; annal progress seen; ${SLEEPS}`));
  world.start(['-p', 'go', '-n', 'p', ...BYPASS]);
  await pid();
  await world.killDaemon();
  const result = JSON.stringify((await world.events('p')).find(({ type }) => type === 'tool.finished'));
  expect([result.includes('EARLY-2'), result.includes(MODEL_KEY)]).toEqual([true, false]);
});

test("a job's end is told once, and TaskStop stops one", async () => {
  const { world, pid, jobs } = await open();
  world.model.script(job('echo "$ANTHROPIC_API_KEY out"; exit 7'), job(SLEEPS), 'started');
  await world.say('go', { flags: BYPASS });
  const [failed, running] = await until('its end', () => jobs().then((all) => all[0].ended && all));
  expect([failed.state, running.state]).toEqual(['failed', 'running']);
  expect(world.read(failed.output)).toMatch(/ out\n$/);
  expect(world.read(failed.output)).not.toContain(MODEL_KEY);
  expect((await world.run(['delete', world.session, '--yes'], { code: 2 })).err).toContain(running.id);
  const sleeper = await pid();
  world.model.script({ calls: [{ name: 'TaskStop', input: { task_id: running.id } }] });
  await world.say('stop it');
  expect([isAlive(sleeper), world.model.last.raw.split('exit code 7').length]).toEqual([false, 2]);
  await world.run(['replay', world.session]);
});

test('a job keeps the daemon alive, dies with it, and is then said to be lost', async () => {
  const { world, pid, jobs } = await open({ env: { ANNAL_IDLE_SECONDS: '0.1' } });
  world.model.script(job(SLEEPS.replace('sleep 60', 'sleep 1.5; touch late; sleep 60')));
  await world.say('go', { flags: BYPASS });
  const sleeper = await pid();
  await until('the idle time to pass', () => existsSync(join(world.cwd, 'late')));
  await world.killDaemon();
  await until('the job to die', () => !isAlive(sleeper));
  await world.say('next');
  expect(world.model.last.said.join()).toContain('its daemon died');
  expect((await jobs())[0].state).toBe('lost');
});

test('a client that is signalled says that its turn goes on, unless it takes the turn along', async () => {
  const { world, pid } = await open();
  for (const flags of [[], ['--cancel-on-exit']]) {
    world.model.script(bash(`rm -f pid; annal progress began; ${SLEEPS}`));
    const client = world.start(['-p', 'go', ...flags, ...BYPASS]);
    await until('the command', () => client.err.includes('began'));
    const sleeper = await pid();
    client.child.kill('SIGTERM');
    expect((await client.done).err.includes('annal cancel')).toBe(flags.length === 0);
    await until('what was promised', () => isAlive(sleeper) === (flags.length === 0));
  }
});

test('--timeout ends a turn with exit 1, and refuses what is no time', async () => {
  const { world } = await open();
  world.model.script({ text: 'half', hold: new Promise(() => {}) });
  expect((await world.say('go', { flags: ['--timeout', '1s'], code: 1 })).subtype).toBe('error_timeout');
  await world.run(['replay', world.session]);
  for (const bad of ['0', 'soon', '-1s'])
    expect((await world.run(['-p', 'go', `--timeout=${bad}`], { code: 2 })).err).toContain('90s');
});
