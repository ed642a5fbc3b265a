import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { addFlow } from '../support/flows.ts';
import { builtClient, until } from '../support/program.ts';
import { READING_SERVER } from '../support/reading-server.ts';
import { realClients } from '../support/real-clients.ts';
import { agent, bash, call, NEVER } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';

const folder = await realClients();
const sdk = await import(createRequire(join(folder, 'package.json')).resolve('@anthropic-ai/claude-agent-sdk'));

/** A world stops only the daemons that its own commands may have started. */
async function sdkWorld() {
  const world = await testWorld();
  await world.run(['daemon', 'start']);
  return world;
}

function start(world, prompt, options = {}) {
  const base = { pathToClaudeCodeExecutable: builtClient(), cwd: world.cwd, env: world.env };
  const query = sdk.query({ prompt, options: { ...base, ...options } });
  onTestFinished(() => query.close());
  return query;
}

async function ask(world, prompt, options = {}) {
  const messages = [];
  for await (const message of start(world, prompt, options)) messages.push(message);
  return { messages, result: messages.at(-1) };
}

/** A query whose prompts stay open. `say` resolves with the turn's result. */
function converse(world, options = {}) {
  const prompts = new PassThrough({ objectMode: true });
  const query = start(world, prompts, options);
  async function say(content) {
    prompts.write({ type: 'user', message: { role: 'user', content }, parent_tool_use_id: null });
    for (;;) {
      const { value } = await query.next();
      if (value.type === 'result') return value;
    }
  }
  return { query, say };
}

const allow = (more = {}) => ({ behavior: 'allow', ...more });
const made = (world, name) => existsSync(join(world.cwd, name));
const isIdle = async (world) => (await world.json(['sessions']))[0].state === 'idle';

test("the page's example runs with annal on the PATH", async () => {
  const world = await testWorld();
  const [, example] = /```js\n(.*?)```/s.exec(readFileSync(join(PACKAGE_ROOT, 'docs/agent-sdk.md'), 'utf8'));
  const bin = join(world.root, 'bin');
  mkdirSync(bin);
  symlinkSync(builtClient(), join(bin, 'annal'));
  symlinkSync(join(folder, 'node_modules'), join(world.root, 'node_modules'));
  world.model.script(call('Write', { file_path: 'hello.txt', content: 'hi' }), bash('touch no'), 'Written.');
  const { out } = await world.run([world.write('../agent.mjs', example), 'write hello.txt'], {
    program: process.execPath,
    env: { PATH: `${bin}:${world.env.PATH}` },
  });
  expect(out).toMatch(/^Written\.\nannal log [\w-]{36}\n$/);
  expect([world.read('hello.txt'), made(world, 'no')]).toEqual(['hi', false]);
});

test('questions go to canUseTool within one turn, which has one init and one result', async () => {
  const world = await sdkWorld();
  const questions = [{ question: 'Which?', header: 'Pick', options: [{ label: 'red' }, { label: 'blue' }] }];
  world.model.script(bash('touch a'), bash('touch a'), bash('mkdir b'), call('AskUserQuestion', { questions }));
  world.model.script(agent('help'), bash('mkdir c'), 'helped', 'done');
  const asked = [];
  const stderr = [];
  const { messages, result } = await ask(world, 'go', {
    stderr: (text) => stderr.push(text),
    pathToClaudeCodeExecutable: join(PACKAGE_ROOT, 'your_program.sh'),
    async canUseTool(name, input, { suggestions, toolUseID }) {
      asked.push({ name, input, id: toolUseID });
      if (name === 'AskUserQuestion') return allow({ updatedInput: { ...input, answers: { 'Which?': 'blue' } } });
      if (input.command === 'mkdir b') return { behavior: 'deny', message: 'yes' };
      return allow({ updatedInput: input, updatedPermissions: suggestions });
    },
  });
  const uses = messages.flatMap(({ type, message }) => (type === 'assistant' ? message.content : []));
  expect(asked.map(({ input }) => input.command ?? input.questions)).toEqual([
    'touch a',
    'mkdir b',
    questions,
    'mkdir c',
  ]);
  for (const one of asked) expect(uses).toContainEqual({ type: 'tool_use', ...one });
  expect(['a', 'b', 'c'].map((name) => made(world, name))).toEqual([true, false, true]);
  expect(world.model.requests[3].results[0].text).toContain('They said: yes');
  expect(world.model.requests[4].results[0].text).toContain('blue');
  expect(messages.filter(({ type, subtype }) => type === 'result' || subtype === 'init')).toHaveLength(2);
  expect(stderr.join('')).not.toContain('Waiting for an answer');
  expect(result).toMatchObject({ result: 'done', num_turns: 6, permission_denials: [{ tool_name: 'Bash' }] });
});

test('options reach the turn, and without canUseTool a call is denied and the turn goes on', async () => {
  const world = await sdkWorld();
  world.model.script(bash('touch a'), bash('mkdir b'), { text: 'so', ...call('StructuredOutput', { n: 1 }) });
  const { messages, result } = await ask(world, 'go', {
    model: 'haiku',
    settings: { permissions: { deny: ['WebFetch'] } },
    settingsDelivery: 'initialize',
    systemPrompt: 'BE-BRIEF',
    allowedTools: ['Bash(mkdir *)', 'Read'],
    agents: { critic: { description: 'FINDS-FAULTS', prompt: 'Find faults.' } },
    mcpServers: JSON.parse(READING_SERVER).mcpServers,
    outputFormat: { type: 'json_schema', schema: { type: 'object', properties: { n: { type: 'integer' } } } },
    includePartialMessages: true,
    settingSources: ['user', 'project', 'local'],
  });
  expect(result).toMatchObject({ structured_output: { n: 1 }, permission_denials: [{ tool_name: 'Bash' }] });
  expect([made(world, 'a'), made(world, 'b')]).toEqual([false, true]);
  expect(JSON.stringify(await world.events(result.session_id))).toMatch(/"deny":\[[^\]]*WebFetch/);
  expect(messages[0].mcp_servers).toEqual([{ name: 'shelf', status: 'connected' }]);
  expect(messages.find(({ type }) => type === 'stream_event').event.delta.text).toBe('so');
  for (const part of ['haiku', 'BE-BRIEF', 'FINDS-FAULTS', 'mcp__shelf__look'])
    expect(world.model.last.raw).toContain(part);

  const systemPrompt = { type: 'preset', preset: 'claude_code', append: 'AND-THIS' };
  expect((await ask(world, 'more', { continue: true, systemPrompt })).result.session_id).toBe(result.session_id);
  expect(world.model.last.system).toContain('AND-THIS');
  const fork = await ask(world, 'other', { resume: result.session_id, forkSession: true });
  expect(fork.result.session_id).not.toBe(result.session_id);
  expect(world.model.last.raw).toContain('mkdir b');
  world.model.script(bash('ls'));
  await expect(ask(world, 'go', { maxTurns: 1 })).rejects.toThrow(/error result: .*--max-turns/);
});

test('a conversation is interrupted, changes its mode and model, and takes an image', async () => {
  const world = await sdkWorld();
  world.skill('greet', 'Greet.');
  const { query, say } = converse(world);
  expect(await query.supportedCommands()).toContainEqual(expect.objectContaining({ name: 'greet' }));
  world.model.script({ text: 'slow', hold: NEVER });
  const slow = say('wait');
  await until('the request', () => world.model.requests.length);
  await query.interrupt();
  expect(await slow).toMatchObject({ subtype: 'error_during_execution', is_error: true });

  const write = (file_path) => call('Write', { file_path, content: '' });
  world.model.script(() => query.setPermissionMode('acceptEdits').then(() => write('now')), 'ok', write('later'));
  await say('write');
  await query.setModel('haiku');
  await say([
    { type: 'text', text: 'look' },
    { type: 'image', source: { type: 'base64', media_type: 'image/png', data: PIXEL } },
  ]);
  expect([made(world, 'now'), made(world, 'later')]).toEqual([true, true]);
  expect(world.model.last.body.model).toContain('haiku');
  expect(world.model.last.raw).toContain(PIXEL);
  await query.setModel();
  await say('back');
  expect(world.model.last.body.model).toBe(world.model.requests[0].body.model);
  await expect(query.setPermissionMode('bypassPermissions')).rejects.toThrow('allowDangerouslySkipPermissions');
  await expect(query.mcpServerStatus()).rejects.toThrow('does not support');
});

test('an approved plan leaves plan mode, for later turns too', async () => {
  const world = await sdkWorld();
  const asked = [];
  const { say } = converse(world, {
    permissionMode: 'plan',
    async canUseTool(name) {
      asked.push(name);
      return allow();
    },
  });
  world.model.script(call('ExitPlanMode', { plan: 'Touch.' }), bash('touch a'), bash('mkdir b'), 'ok', bash('touch c'));
  await say('plan');
  await say('more');
  expect(asked).toEqual(['ExitPlanMode', 'Bash', 'Bash', 'Bash']);
  expect(['a', 'b', 'c'].map((name) => made(world, name))).toEqual([true, true, true]);
});

test("a flow's question is a result, which the next prompt answers", async () => {
  const world = await sdkWorld();
  addFlow(world, { confirm: 'Go?' }, { body: 'JOB-BODY' });
  const { result } = await ask(world, '/job', { canUseTool: async () => allow() });
  expect(result).toMatchObject({ subtype: 'needs_input', result: result.question.text, question: { kind: 'confirm' } });
  expect(world.model.requests).toEqual([]);
  expect((await ask(world, 'yes', { resume: result.session_id })).result.subtype).toBe('success');
  expect(world.model.last.raw).toContain('JOB-BODY');
});

test('an answer from a terminal withdraws the question, and the turn goes on for the host', async () => {
  const world = await sdkWorld();
  world.model.script(bash('touch a'), 'done');
  let signal: AbortSignal | undefined;
  const turn = ask(world, 'go', {
    canUseTool(_name, _input, context) {
      signal = context.signal;
      return NEVER;
    },
  });
  await until('the question', () => signal);
  await world.run(['-c', '-p', 'yes']);
  expect((await turn).result.result).toBe('done');
  expect([signal.aborted, made(world, 'a')]).toEqual([true, true]);
});

test('a turn ends with its client, aborted at work or killed at a question', async () => {
  const world = await sdkWorld();
  world.model.script({ text: 'slow', hold: NEVER }, bash('touch a'));
  const abortController = new AbortController();
  const turn = ask(world, 'go', { abortController });
  await until('the request', () => world.model.requests.length);
  abortController.abort();
  await expect(turn).rejects.toThrow('aborted');
  await until('the turn to end', () => isIdle(world));

  const flags = ['--input-format=stream-json', '--output-format=stream-json', '--permission-prompt-tool=stdio'];
  const run = world.start(['-c', ...flags], { stdin: null });
  run.child.stdin.write(`${JSON.stringify({ type: 'user', message: { content: 'go' } })}\n`);
  await until('the question', () => run.out.includes('can_use_tool'));
  run.child.kill('SIGKILL');
  await until('the question to close', () => isIdle(world));
});

test('what cannot be honoured is an error, and nothing runs', async () => {
  const world = await sdkWorld();
  const refused = [
    [{ hooks: { PreToolUse: [{ hooks: [async () => ({})] }] } }, 'in-process hooks'],
    [{ mcpServers: { own: sdk.createSdkMcpServer({ name: 'own' }) } }, 'in-process MCP servers'],
    [{ settingSources: [] }, 'Name all three'],
    [{ thinking: { type: 'disabled' } }, '--thinking'],
    [{ strictMcpConfig: true }, '--strict-mcp-config'],
    [{ managedSettings: { model: 'haiku' } }, 'no managed settings'],
    [{ title: 'mine' }, 'title'],
    [{ verbatimPrompts: true }, 'verbatimPrompts'],
  ];
  for (const [options, words] of refused) await expect(ask(world, 'go', options)).rejects.toThrow(words);
  expect(world.model.requests).toEqual([]);

  world.model.otherwise = bash('touch a');
  const everything = { type: 'addRules', rules: [{ toolName: 'Bash' }], behavior: 'allow', destination: 'session' };
  const answers = [
    [async () => allow({ updatedInput: { command: 'touch b' } }), 'changed the input of Bash'],
    [async () => allow({ updatedPermissions: [everything] }), 'only the suggested rules'],
    [() => Promise.reject(new Error('broken')), 'canUseTool failed: broken'],
  ];
  for (const [canUseTool, words] of answers) await expect(ask(world, 'go', { canUseTool })).rejects.toThrow(words);
  expect([made(world, 'a'), made(world, 'b')]).toEqual([false, false]);
});
