import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { addFlow } from '../support/flows.ts';
import { MODEL_KEY } from '../support/model-server.ts';
import { isAlive, until } from '../support/program.ts';
import { agent, BYPASS, bash, call, together } from '../support/replies.ts';
import { startSite } from '../support/site.ts';
import { testWorld } from '../support/test-world.ts';

const RECORD = 'cat >> "$CLAUDE_PROJECT_DIR/seen"';
const on = (hook, matcher = '') => [
  { matcher, hooks: [typeof hook === 'string' ? { type: 'command', command: hook } : { type: 'command', ...hook }] },
];
const prints = (output) => `echo '${JSON.stringify(output)}'`;
const decides = (permissionDecision, more = {}) => prints({ hookSpecificOutput: { permissionDecision, ...more } });
const made = (world, ...names) => names.filter((name) => existsSync(join(world.cwd, name)));
const seen = (world) =>
  made(world, 'seen').length > 0
    ? world
        .read('seen')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
    : [];

async function hooked(hooks, settings = {}, options = {}) {
  const world = await testWorld(options);
  world.write(join(world.home, '.claude/settings.json'), JSON.stringify({ hooks, ...settings }));
  return world;
}

test.each([
  ['a missing script', './no-such-guard', 'no-such-guard'],
  ['a crash', 'echo BROKEN >&2; exit 1', 'exit code 1: BROKEN'],
  ['a timeout', { command: 'sleep 100', timeout: 0.2 }, 'timed out'],
  ['a flood', 'yes', 'limit of 4 MB'],
  ['a wrong verdict', decides('never'), 'permissionDecision'],
  ['a verdict among other output', `echo hello; ${decides('deny')}`, 'not one JSON object'],
])('%s is told of, and stops the call only with onFailure', async (_name, hook, words) => {
  for (const onFailure of [undefined, 'block']) {
    const world = await hooked({
      PreToolUse: on({ ...(typeof hook === 'string' ? { command: hook } : hook), onFailure }),
    });
    world.model.script(bash('touch a'));
    expect((await world.run(['-p', 'go', ...BYPASS])).err).toContain(words);
    expect(made(world, 'a')).toEqual(onFailure ? [] : ['a']);
  }
});

test("a hook's yes stands in for the user's, but not against a rule, plan mode or an agent's tools", async () => {
  const permissions = { deny: ['Bash(touch denied)'], ask: ['Bash(touch asked)'] };
  const world = await hooked({ PreToolUse: on(decides('allow')) }, { permissions });
  world.model.script(bash('touch free'), bash('touch denied'), bash('touch asked'));
  await world.run(['-p', 'go'], { code: 3 });
  for (const flags of [
    ['--permission-mode', 'plan'],
    ['--tools', 'Bash(git *)'],
  ]) {
    world.model.script(bash('touch limited'), 'ok');
    await world.run(['-p', 'go', ...flags]);
  }
  expect(made(world, 'free', 'denied', 'asked', 'limited')).toEqual(['free']);
});

test('a hook that asks does so in bypass mode, shows its rewritten call, and is not run again for the answer', async () => {
  const verdict = decides('ask', { permissionDecisionReason: 'RISKY', updatedInput: { command: 'touch new' } });
  const world = await hooked({
    PreToolUse: on(`${RECORD}; ${verdict}`),
    Notification: on(RECORD, 'permission_prompt'),
  });
  world.model.script(bash('touch old'));
  expect((await world.say('go', { flags: BYPASS, code: 3 })).question.text).toMatch(/RISKY.*touch new/s);
  await until('the notification', async () => (await world.events()).at(-1).type === 'hook.ended');
  await world.killDaemon();
  await world.say('yes');
  expect(made(world, 'old', 'new')).toEqual(['new']);
  await world.run(['replay', world.session]);
  expect(seen(world).map((input) => input.hook_event_name)).toEqual(['PreToolUse', 'Notification']);
});

test('PermissionRequest answers a question, and what it rewrites is judged anew', async () => {
  const answer = (decision) => prints({ hookSpecificOutput: { decision } });
  const command = `case "$(cat)" in *"touch a"*) ${answer({ behavior: 'allow' })};; *"touch b"*) ${answer({ behavior: 'deny', message: 'NOT-B' })};; *) ${answer({ behavior: 'allow', updatedInput: { command: 'touch denied' } })};; esac`;
  const world = await hooked({ PermissionRequest: on(command) }, { permissions: { deny: ['Bash(touch denied)'] } });
  world.model.script(together(bash('touch a'), bash('touch b'), bash('touch c')));
  expect((await world.say('go')).permission_denials).toHaveLength(2);
  expect(made(world, 'a', 'b', 'c', 'denied')).toEqual(['a']);
  expect(world.model.last.results[1].text).toContain('NOT-B');
});

test('matchers and `if` choose the calls, also of the tools that act on the session, and a command runs once', async () => {
  const PreToolUse = [
    ...on({ command: RECORD, if: 'Bash(git *)' }, 'Bash'),
    ...on(RECORD, 'Task|TodoWrite'),
    ...on(RECORD, '^Todo'),
  ];
  const world = await hooked({ PreToolUse, PostToolUse: on(RECORD, 'Agent') });
  world.model.script(
    bash('ls'),
    bash('ls && git --version'),
    call('TodoWrite', { todos: [] }),
    agent('one'),
    bash('git --version'),
    'ANSWER',
  );
  await world.say('go', { flags: BYPASS });
  expect(seen(world).map((input) => [input.tool_name, input.agent_type])).toEqual([
    ['Bash', undefined],
    ['TodoWrite', undefined],
    ['Agent', undefined],
    ['Bash', 'general-purpose'],
    ['Agent', undefined],
  ]);
  expect(new Set(seen(world).map((input) => input.session_id))).toEqual(new Set([world.session]));
  expect(seen(world).at(-1).tool_response.content[0].text).toBe('ANSWER');
});

test('what a hook says after a call reaches the model with the result, and a long context is a file', async () => {
  const world = await hooked({ PostToolUse: on('echo LINT-FAULT >&2; exit 2'), UserPromptSubmit: on('seq 100000') });
  world.model.script(bash('true'));
  await world.say('go');
  expect(world.model.last).toMatchObject({
    results: [{ error: false }],
    said: [expect.stringContaining('LINT-FAULT')],
  });
  expect(world.model.last.raw.length).toBeLessThan(50_000);
  const { spill } = (await world.events()).find(({ type }) => type === 'hook.ended').data;
  world.model.script(call('Read', { file_path: spill.path, offset: 70_000, limit: 1 }));
  await world.say('read on');
  expect(world.model.last.results[0].text).toContain('70000');
});

test('continue: false keeps the call from running, and fails the turn', async () => {
  const world = await hooked({ PreToolUse: on(prints({ continue: false, stopReason: 'ENOUGH' })) });
  world.model.script(bash('touch a'));
  expect((await world.say('go', { flags: BYPASS, code: 1 })).result).toContain('ENOUGH');
  expect([made(world, 'a'), world.model.requests.length]).toEqual([[], 1]);
});

test('a Stop hook that is never content fails the turn, and SubagentStop keeps a subagent at work', async () => {
  const world = await hooked({ Stop: on('echo MORE >&2; exit 2') });
  await world.say('go', { code: 1 });
  expect(world.model.requests).toHaveLength(9);

  const other = await hooked({
    SubagentStop: on(`grep -q '"stop_hook_active":true' || { echo AGAIN >&2; exit 2; }`, 'Explore'),
  });
  other.model.script(agent('one', { subagent_type: 'Explore' }), 'first', 'second');
  await other.say('go');
  expect(other.model.last.results[0].text).toBe('second');
});

test.each([
  ['a crash', (world) => world.killDaemon(), 1],
  ['a cancel', (world) => world.run(['cancel', 'slow']), 130],
])('%s ends a hook that is running, and it is not run again', async (_name, stop, code) => {
  for (const event of ['UserPromptSubmit', 'PreToolUse']) {
    const world = await hooked({
      [event]: on('[ -e pid ] && echo again >> runs && exit; echo $$ > pid; exec sleep 100'),
    });
    world.model.script(bash('touch a'));
    const client = world.start(['-p', 'go', '-n', 'slow', ...BYPASS]);
    const pid = await until('the hook', () => made(world, 'pid').length > 0 && Number(world.read('pid')));
    await stop(world);
    expect((await client.done).code).toBe(code);
    await until('its process to end', () => !isAlive(pid));
    await until('its end on record', async () =>
      (await world.events('slow')).some(({ type }) => type === 'hook.ended'),
    );
    await world.run(['replay', 'slow']);
    expect(made(world, 'a', 'runs')).toEqual([]);
  }
});

test('an async hook holds nothing up and stops nothing', async () => {
  const command = 'until [ -e go ]; do sleep 0.05; done; touch late; exit 2';
  const world = await hooked({ PreToolUse: on({ command, async: true }) });
  world.model.script(bash('touch a'));
  await world.say('go', { flags: BYPASS });
  await world.say('more');
  world.write('go', '');
  await until('the hook', () => made(world, 'a', 'late').length === 2);
});

test('a message that steers meets UserPromptSubmit too', async () => {
  const world = await hooked({ UserPromptSubmit: on('! grep -q forbidden || exit 2') });
  world.model.script(bash('touch began; until [ -e go ]; do sleep 0.05; done'));
  const turn = world.say('go', { flags: [...BYPASS, '-n', 'busy'] });
  await until('the command', () => made(world, 'began').length > 0);
  const steering = world.start(['-r', 'busy', '--steer', '-p', 'forbidden']);
  await until('the message', async () => (await world.events('busy')).some(({ type }) => type === 'prompt.held'));
  world.write('go', '');
  expect((await steering.done).code).toBe(2);
  await turn;
  expect(world.model.last.raw).not.toContain('forbidden');
});

test('no hook sees the key under any name, or can say yes for the user', async () => {
  const command = 'env > seen-env; annal -r gated -p yes 2> refused; touch over';
  const world = await hooked({ Notification: on(command) }, {}, { env: { COPY: `Bearer ${MODEL_KEY}` } });
  addFlow(world, { confirm: 'Sure?', steps: [{ name: 'make', run: 'touch a' }] });
  await world.say('/job', { flags: [...BYPASS, '-n', 'gated'], code: 3 });
  await until('the hook', () => made(world, 'over').length > 0);
  expect(world.read('seen-env')).not.toContain(MODEL_KEY);
  expect(world.read('refused')).toContain('cannot prompt it');
  expect(made(world, 'a')).toEqual([]);
});

test("a skill's hooks cover its subagents, and end with its run", async () => {
  const world = await testWorld();
  world.skill('careful', 'CAREFUL', `hooks: ${JSON.stringify({ PreToolUse: on('exit 2', 'Bash') })}`);
  await world.run(['trust']);
  world.model.script(agent('one'), bash('touch inside'), 'no', 'ok', bash('touch after'));
  await world.say('/careful', { flags: BYPASS });
  await world.say('next', { flags: BYPASS });
  expect(made(world, 'inside', 'after')).toEqual(['after']);
});

test('PreCompact can keep the conversation as it is', async () => {
  const world = await hooked({ PreCompact: on('echo KEEP >&2; exit 2', 'manual') });
  await world.say('hello');
  const { out, err } = await world.run(['-r', world.session, '-p', '/compact']);
  expect([out.trim(), err, world.model.requests.length]).toEqual([
    'Nothing was compacted.',
    expect.stringContaining('KEEP'),
    1,
  ]);
});

test('an http hook gets the event, and its credentials are sent but not recorded', async () => {
  const got = [];
  const server = createServer(async (request, response) => {
    got.push({ ...request.headers, body: JSON.parse(await text(request)) });
    response.end(JSON.stringify({ decision: 'block', reason: 'BY-SERVER' }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const headers = { authorization: 'Bearer a1b2c3d4e5f6g7h8', 'x-team': '$TEAM/$HOME/$ANTHROPIC_API_KEY' };
  const hook = {
    type: 'http',
    url: `http://127.0.0.1:${server.address().port}/`,
    headers,
    allowedEnvVars: ['TEAM', 'ANTHROPIC_API_KEY'],
  };
  const world = await hooked({ PreToolUse: on(hook) }, {}, { env: { TEAM: 'blue' } });
  world.model.script(bash('ls'));
  await world.say('go');
  expect(got).toMatchObject([
    { authorization: headers.authorization, 'x-team': 'blue//', body: { tool_name: 'Bash' } },
  ]);
  expect(world.model.last.results[0].text).toContain('BY-SERVER');
  expect(JSON.stringify(await world.events())).not.toContain('a1b2c3d4e5f6g7h8');
});

test('a prompt hook asks the model aside, on record and at a cost', async () => {
  const world = await hooked({ Stop: on({ type: 'prompt', prompt: 'Is it done? $ARGUMENTS' }) });
  const usage = { input: 10, output: 0 };
  const replies = ['FIRST', '```json\n{"ok": false, "reason": "NOT-YET"}\n```', 'SECOND', '{"ok": true}'];
  world.model.script(...replies.map((reply) => ({ text: reply, usage })));
  expect(await world.say('go')).toMatchObject({ result: 'SECOND', num_turns: 2, usage: { input_tokens: 40 } });
  expect(world.model.requests[1]).toMatchObject({
    tools: [],
    said: [expect.stringContaining('"last_assistant_message":"FIRST"')],
  });
  expect(world.model.requests[2].said.join()).toContain('NOT-YET');
  for (const check of ['verify', 'replay']) await world.run([check, world.session]);
});

test('an async hook that still runs does not keep the next turn from its hooks', async () => {
  const slow = on({ command: 'until [ -e go ]; do sleep 0.05; done', async: true });
  const world = await hooked({ Stop: [...slow, ...on(RECORD)] });
  world.model.script('one', 'two');
  await world.say('first');
  await world.say('second');
  world.write('go', '');
  expect(seen(world).map((input) => input.last_assistant_message)).toEqual(['one', 'two']);
});

test("a forked skill's Stop hook runs once, as its own conversation ends", async () => {
  const world = await testWorld();
  world.skill('apart', 'APART', `context: fork\nhooks: ${JSON.stringify({ Stop: on(RECORD) })}`);
  await world.run(['trust']);
  await world.say('/apart');
  expect(seen(world).map((input) => input.hook_event_name)).toEqual(['SubagentStop']);
});

test('continue: false keeps a read from joining one that runs', async () => {
  const site = await startSite((_request, response) => {
    void until('the hook', async () => (await world.events('reads')).some(({ type }) => type === 'hook.ended')).then(
      () => response.end('page'),
    );
  });
  const world = await hooked({ PreToolUse: on(prints({ continue: false }), 'Read') });
  world.write('a', 'text');
  world.model.script(together(call('WebFetch', { url: site.url, prompt: 'p' }), call('Read', { file_path: 'a' })));
  await world.say('go', { code: 1, flags: ['-n', 'reads', '--allowedTools', 'WebFetch(domain:127.0.0.1)'] });
  const started = (await world.events('reads')).filter(({ type }) => type === 'tool.started');
  expect(started.map(({ data }) => data.name)).toEqual(['WebFetch']);
});

test('a hook that has run its once does not run again in a subagent', async () => {
  const world = await hooked({ PreToolUse: on({ command: RECORD, once: true }, 'Bash') });
  world.model.script(bash('true'), agent('one'), bash('true'));
  await world.say('go');
  expect(seen(world)).toHaveLength(1);
});
