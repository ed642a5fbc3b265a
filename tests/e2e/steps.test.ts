import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { addFlow, lastRun, standing } from '../support/flows.ts';
import { builtClient, until } from '../support/program.ts';
import { testWorld } from '../support/test-world.ts';

const WAITS = { code: 3 };
const BYPASS = ['--permission-mode', 'bypassPermissions'];
const bash = (command) => ({ calls: [{ name: 'Bash', input: { command } }] });
const marks = (name, more = {}) => ({ name, run: `echo ${name} >> trail`, ...more });

async function worldWith(flow, options = { api: 'none' }) {
  const world = await testWorld(options);
  addFlow(world, flow, { body: 'THE-BODY' });
  await world.run(['trust']);
  return world;
}

test('the release in docs/flows.md runs as printed, with no key', async () => {
  const world = await testWorld({ api: 'none' });
  const page = readFileSync(new URL('../../docs/flows.md', import.meta.url), 'utf8');
  const section = /## A release\n(.*?)\n## /s.exec(page)[1];
  world.write('.claude/skills/release/SKILL.md', /```markdown\n(.*?)```/s.exec(section)[1]);
  const lines = [...section.matchAll(/```sh\n(.*?)\n```/gs)].flatMap(([, block]) => block.split('\n'));
  mkdirSync(join(world.root, 'bin'));
  symlinkSync(builtClient(), join(world.root, 'bin/annal'));
  await world.run(['daemon', 'start']);
  const script = lines.map((line) => `${line}\necho "=== $?"`).join('\n');
  const env = { ...world.env, PATH: `${world.root}/bin:${world.env.PATH}` };
  const { stdout } = await promisify(execFile)('bash', ['-c', `exec </dev/null\n${script}`], { cwd: world.cwd, env });
  const results = [...stdout.matchAll(/(.*?)=== (\d+)\n/gs)];
  expect(results.map(([, , code]) => code)).toEqual(lines.map((line) => /# exit (\d)/.exec(line)?.[1] ?? '0'));
  for (const [at, line] of lines.entries()) expect(results[at][1]).toContain(/# prints: (.*)/.exec(line)?.[1] ?? '');
  expect(stdout).not.toContain('tok-5f0c9b1e');
  expect(world.read('rollback.txt')).toBe('Nothing was shipped.\n');
});

test('values reach commands as data, and each command starts in the session directory', async () => {
  const world = await worldWith({
    params: { note: {}, version: {}, hosts: { list: true } },
    steps: [
      { name: 'away', run: 'mkdir sub && cd sub' },
      {
        name: 'show',
        run: `set -- own; printf '<%s>' $note \${note}x '$note' "\${version#v}" $hosts "$hosts" $1 "\${PWD##*/}" "\${CLAUDE_SKILL_DIR##*/}"`,
      },
    ],
  });
  const note = '* ; $(touch b)';
  const { result } = await world.say(`/job note="${note}" version=v2 hosts="a b, c"`);
  expect(result).toBe(`<${note}><${note}x><${note}><2><a b><c><a b,c><own><project><job>`);
  await world.run(['replay', world.session]);
});

test('a command is retried, and its last failure is the error, after on_failure has run once', async () => {
  const world = await worldWith({
    steps: [{ name: 'flaky', run: 'echo try >> trail; echo WHY; exit 4', retries: 2 }, marks('never')],
    on_failure: 'echo undo >> trail; exit 5',
  });
  const { result, runs } = await world.say('/job', { code: 1 });
  expect(result).toMatch(/"flaky", its command failed, on attempt 3:\nWHY\n+Exit code 4\n.*on_failure.*\nExit code 5/);
  expect(world.read('trail')).toBe('try\ntry\ntry\nundo\n');
  expect([standing(runs[0]), runs[0].steps[0].attempts]).toEqual(['flaky failed, never pending', 3]);
});

test.each(['run', 'prompt'])('a %s step whose values would pass the limit of a body is not begun', async (kind) => {
  const world = await worldWith({ params: { note: {} }, steps: [{ name: 'big', [kind]: '$note '.repeat(5000) }] }, {});
  const { result, runs } = await world.say(`/job note=${'x'.repeat(120_000)}`, { code: 1 });
  expect(result).toContain('would add over 4 MB');
  expect([standing(runs[0]), world.model.requests]).toEqual(['big pending', []]);
});

test('a step fails past its timeout, and when its script says so', async () => {
  const world = await worldWith({ steps: [{ name: 'slow', run: 'sleep 30', timeout: '0.2s' }] });
  expect((await world.say('/job', { code: 1 })).result).toMatch(/"slow".*timed out/is);
  addFlow(world, {
    steps: [{ name: 'own', run: 'annal state fail "no header"' }, marks('never')],
    on_failure: 'echo undo >> trail',
  });
  expect((await world.say('/job', { code: 1 })).result).toContain('no header');
  expect(world.read('trail')).toBe('undo\n');
  await world.run(['replay', world.session]);
});

test("an untrusted flow's commands ask one by one, and trust counts as it is at a resume", async () => {
  const world = await worldWith({
    steps: [marks('one'), { name: 'two', run: 'cp fixed done' }],
    on_failure: 'echo undo >> trail',
  });
  await world.run(['trust', '--revoke']);
  expect((await world.say('/job', WAITS)).question.text).toContain('not trusted');
  expect((await world.say('yes', WAITS)).question.tool.input.command).toBe('cp fixed done');
  expect((await world.say('no', WAITS)).question.tool.input.command).toContain('undo');
  const [{ id }] = (await world.say('yes', { code: 1 })).runs;
  expect(world.read('trail')).toBe('one\nundo\n');
  await world.run(['trust']);
  world.write('fixed', '');
  await world.run(['resume', id]);
  await world.run(['replay', world.session]);
});

test("the model gains nothing by a step's grant, and keeps to the step's tools in every mode", async () => {
  const steps = [
    marks('own'),
    { name: 'look', prompt: 'Look.', tools: ['Bash(echo *)'] },
    { name: 'free', prompt: 'Go.' },
  ];
  const world = await worldWith({ steps }, {});
  world.model.script(
    bash('echo fine'),
    bash('echo a; touch b'),
    bash('echo a > c'),
    { calls: [{ name: 'Glob', input: { pattern: '*' } }] },
    'ok',
    'ok',
  );
  const { permission_denials } = await world.say('/job', { flags: BYPASS });
  expect(permission_denials.map(({ tool_input }) => tool_input.command)).toEqual([
    'echo a; touch b',
    'echo a > c',
    undefined,
  ]);
  world.model.script('ok', bash('echo own >> trail'));
  expect((await world.say('/job', WAITS)).question.kind).toBe('permission');
});

test("a model's failure fails its step, which is sent again with the body on resume", async () => {
  const world = await worldWith(
    { steps: [marks('facts'), { name: 'write', prompt: 'THE-PROMPT' }], on_failure: 'echo undo >> trail' },
    {},
  );
  world.model.script({ calls: [{ name: 'SkillState', input: { phase: 'failed' } }] });
  const [{ id }] = (await world.say('/job', { code: 1 })).runs;
  expect(world.model.requests).toHaveLength(1);
  const keyless = { env: { ANTHROPIC_API_KEY: undefined, ANTHROPIC_BASE_URL: undefined }, code: 2 };
  expect((await world.run(['resume', id], keyless)).err).toContain('ANTHROPIC_API_KEY');
  world.model.script('Written.');
  expect((await world.run(['resume', id])).out).toBe('Written.\n');
  expect(world.model.requests[1].raw.match(/THE-BODY|THE-PROMPT/g)).toEqual([
    'THE-BODY',
    'THE-PROMPT',
    'THE-BODY',
    'THE-PROMPT',
  ]);
  expect(world.read('trail')).toBe('facts\nundo\n');
  expect((await world.run(['resume', id], { code: 2 })).err).toContain('has ended as done');
  await world.run(['replay', world.session]);
});

test('a session that began with no key takes a model later, which is told what ran', async () => {
  const world = await worldWith({ steps: [{ name: 'one', run: 'echo THE-OUTPUT; false' }] });
  await world.say('/job', { code: 1 });
  expect((await world.say('why?', { code: 2 })).result).toContain('No model is set up');
  world.model.script('Because.');
  expect((await world.say('why?', { env: world.model.env('messages') })).result).toBe('Because.');
  expect(world.model.requests[0].raw).toContain('THE-OUTPUT');
});

test.each([
  ['yes', 0, 'pay\npay\nafter\n', 'pay done, after done'],
  ['skip', 0, 'pay\nafter\n', 'pay skipped, after done'],
  ['no', 0, 'pay\n', 'pay failed, after pending'],
])('a step that a crash cut short is asked about, and the answer is %s', async (answer, code, trail, steps) => {
  const pay = { name: 'pay', run: 'echo pay >> trail; [ -f again ] || sleep 30', retries: 2 };
  const world = await worldWith({ steps: [pay, marks('after')], on_failure: 'echo undo >> trail' });
  const first = world.start(['-p', '/job']);
  await until('the step', () => existsSync(join(world.cwd, 'trail')));
  await world.killDaemon();
  await first.done;
  world.write('again', '');
  const { id, session_id } = await lastRun(world);
  for (const _ of [1, 2]) expect((await world.run(['resume', id, '--yes'], WAITS)).out).toContain('none, some or all');
  await world.run(['-r', session_id, '-p', answer], { code });
  expect([world.read('trail'), standing(await lastRun(world))]).toEqual([trail, steps]);
  await world.run(['replay', session_id]);
});

test('a run is resumed after other runs, with its own outputs, and not twice at once', async () => {
  const slow =
    'test -f fixed && echo ran >> trail && until [ -f go ]; do sleep 0.05; done && cat "$ANNAL_OUTPUT_DIR/n"';
  const world = await worldWith({
    params: { n: {} },
    steps: [
      { name: 'one', run: 'echo $n > "$ANNAL_OUTPUT_DIR/n"' },
      { name: 'two', run: slow },
    ],
  });
  const [{ id }] = (await world.say('/job n=first', { code: 1 })).runs;
  await world.say('/job n=second', { code: 1 });
  world.write('fixed', '');
  const resuming = world.start(['resume', id]);
  await until('the step', () => existsSync(join(world.cwd, 'trail')));
  expect((await world.run(['resume', id], { code: 2 })).err).toContain('under way');
  world.write('go', '');
  expect((await resuming.done).out).toBe('first\n');
});

test('a steering message that no prompt step takes up is dropped, and the run succeeds', async () => {
  const world = await worldWith({
    steps: [{ name: 'slow', run: 'touch trail; until [ -f go ]; do sleep 0.05; done' }],
  });
  const running = world.start(['-p', '/job']);
  await until('the step', () => existsSync(join(world.cwd, 'trail')));
  await world.run(['-c', '-p', 'be brief', '--steer', '--detach']);
  world.write('go', '');
  expect((await running.done).code).toBe(0);
  const events = await world.events((await lastRun(world)).session_id);
  expect(events.at(-1)).toMatchObject({ type: 'prompt.dropped', data: { held: true } });
});

test("other words leave the question about a step's command standing", async () => {
  const world = await worldWith({ steps: [marks('one')] }, {});
  await world.run(['trust', '--revoke']);
  await world.say('/job', WAITS);
  expect((await world.say('what is this?', { code: 2 })).result).toContain('say cancel');
  await world.say('yes');
  expect(world.read('trail')).toBe('one\n');
});

test('a failure says how to go on, and a file given then goes with the next prompt', async () => {
  const steps = [
    { name: 'a', prompt: 'A.' },
    { name: 'b', run: 'test -f more' },
    { name: 'c', approve: 'Go?' },
  ];
  const world = await worldWith({ steps: [...steps, { name: 'd', prompt: 'D.' }] }, {});
  world.model.script('a', 'd');
  const id = /annal resume (\w+)/.exec((await world.run(['-p', '/job'], { code: 1 })).err)[1];
  world.write('more', 'THE-FILE');
  await world.run(['resume', id], WAITS);
  await world.run(['approve', (await world.json(['inbox']))[0].id]);
  await world.run(['resume', id, '--file', 'more']);
  expect(world.model.requests[1].raw.match(/THE-FILE/g)).toHaveLength(1);
});

test('with no model, words that give no value are said to be unread', async () => {
  const world = await worldWith({ params: { to: { enum: ['a', 'b'], list: true } }, steps: [marks('one')] });
  expect((await world.run(['-p', '/job to=a and b'])).err).toContain('only name=value is read');
});

test.each(['/job', '/job env=prod'])('resume takes no run past the question of %s, failed or not', async (prompt) => {
  const world = await worldWith({ params: { env: {} }, confirm: 'Sure?', steps: [marks('ship')] });
  const [{ id }] = (await world.say(prompt, WAITS)).runs;
  expect((await world.run(['resume', id], { code: 2 })).err).toMatch(/never confirmed.*annal -r/);
  await world.run(['state', 'fail', 'not today', '--session', world.session]);
  expect((await world.run(['resume', id], { code: 2 })).err).toMatch(/never confirmed.*begin anew/);
  expect(existsSync(join(world.cwd, 'trail'))).toBe(false);
});

test('a resume says which outputs are gone, and that an edit to the skill does not count', async () => {
  const world = await worldWith({ steps: [{ name: 'one', run: 'touch "$ANNAL_OUTPUT_DIR/plan"; false' }] });
  const [{ id, outputs }] = (await world.say('/job', { code: 1 })).runs;
  rmSync(outputs[0].path);
  addFlow(world, { steps: [marks('one')] });
  const { err } = await world.run(['resume', id], { code: 1 });
  expect(err).toMatch(/keeps the steps that it began with.*not on this machine.*plan.*annal resume/s);
});

const SECRET = 'tok-93ab71c0';
const WITH_SECRET = { params: { token: { type: 'secret', env: 'DEPLOY_TOKEN' } } };

test("a secret reaches the flow's commands, and neither the model's nor the record", async () => {
  const use = { name: 'use', run: 'echo "$token $DEPLOY_TOKEN" | tee got; annal state set seen "\\"$token\\""' };
  const world = await worldWith(
    { ...WITH_SECRET, steps: [use, { name: 'tell', prompt: 'Report.' }] },
    { env: { DEPLOY_TOKEN: SECRET } },
  );
  world.model.script(bash('echo "[$token$DEPLOY_TOKEN]" > seen; cat got'), 'ok');
  await world.say('/job', { flags: BYPASS });
  expect([world.read('got'), world.read('seen')]).toEqual([`${SECRET} ${SECRET}\n`, '[]\n']);
  world.model.script('ok');
  await world.run(['-p', `another session, and ${SECRET}`]);
  const files = readdirSync(world.annalHome, { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'));
  expect([...stored, ...world.model.requests.map(({ raw }) => raw)].filter((text) => text.includes(SECRET))).toEqual(
    [],
  );
});

test('a secret that is typed, unset or too short to mask is refused before anything is stored', async () => {
  const world = await worldWith({ ...WITH_SECRET, steps: [marks('one')] });
  const refusal = async (prompt, DEPLOY_TOKEN) =>
    (await world.run(['-p', prompt], { code: 2, env: { DEPLOY_TOKEN } })).err;
  expect(await refusal('/job Token=typed-by-hand', SECRET)).toMatch(/never typed.*DEPLOY_TOKEN/);
  expect(await refusal('/job', undefined)).toContain('DEPLOY_TOKEN, which is not set');
  expect(await refusal('/job', 'abc')).toContain('cannot be masked');
  expect(await world.json(['sessions'])).toEqual([]);
});

test('a no that leads to on_failure needs the secret, and no steering message may hold one', async () => {
  const world = await worldWith({ ...WITH_SECRET, steps: [marks('one')], on_failure: 'echo undo >> trail' });
  await world.run(['trust', '--revoke']);
  await world.say('/job', { ...WAITS, env: { DEPLOY_TOKEN: SECRET } });
  expect((await world.say('no', { code: 2 })).result).toContain('DEPLOY_TOKEN, which is not set');
  expect((await world.say('token=by-hand', { code: 2, flags: ['--steer'] })).result).toContain('never typed');
  await world.say('cancel');
});
