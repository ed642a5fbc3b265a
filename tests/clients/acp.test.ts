import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { startEditor } from '../support/editor.ts';
import { addFlow, lastRun } from '../support/flows.ts';
import { builtClient, until } from '../support/program.ts';
import { look, READING_SERVER } from '../support/reading-server.ts';
import { realClients } from '../support/real-clients.ts';
import { bash, call, NEVER } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

const DONE = { stopReason: 'end_turn' };
const CANCELLED = { stopReason: 'cancelled' };
const FORMS = { capabilities: { elicitation: { form: {} } } };
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const lastRequest = (world) => world.model.requests.at(-1).raw;

test('an editor is streamed a turn with its thinking, diff and to-dos, and another loads the same', async () => {
  const world = await testWorld();
  const path = world.write('a.txt', 'one\ntwo\n');
  world.model.script(
    { thinking: 'Hm.', text: ['Look', 'ing.'], ...call('Read', { file_path: 'a.txt' }) },
    call('TodoWrite', { todos: [{ content: 'Edit it', status: 'in_progress' }] }),
    call('Edit', { file_path: 'a.txt', old_string: 'two', new_string: '2' }),
    call('Edit', { file_path: 'a.txt', old_string: 'one', new_string: '1' }),
    'Done.',
  );
  const editor = await startEditor(world);
  const turn = editor.prompt('edit it');
  const asked = await editor.asked();
  const diff = { type: 'diff', path, oldText: 'one\ntwo\n', newText: 'one\n2\n' };
  expect(asked.toolCall.content).toContainEqual(diff);
  asked.choose('always');
  expect([await turn, world.read('a.txt'), editor.text('user_message')]).toEqual([DONE, '1\n2\n', '']);

  const second = await startEditor(world);
  const { sessions } = await second.request('session/list', { cwd: world.cwd });
  expect(sessions).toMatchObject([{ sessionId: editor.sessionId, title: 'edit it' }]);
  expect((await second.request('session/list', { cwd: world.home })).sessions).toEqual([]);
  expect(await second.request('session/load', { cwd: world.cwd, mcpServers: [] })).toMatchObject({ code: -32002 });
  await second.request('session/load', { ...sessions[0], mcpServers: [] });
  expect(second.text('user_message')).toContain('edit it');
  for (const each of [editor, second]) {
    expect([each.text(), each.text('agent_thought')]).toEqual(['Looking.Done.', 'Hm.']);
    expect(each.updates('plan').at(-1).entries).toMatchObject([{ content: 'Edit it', status: 'in_progress' }]);
    expect(each.calls()).toMatchObject([
      { kind: 'read', status: 'completed', locations: [{ path }] },
      { toolCallId: asked.toolCall.toolCallId, status: 'completed', content: expect.arrayContaining([diff]) },
      { kind: 'edit', status: 'completed', content: [{ newText: '1\n2\n' }] },
    ]);
  }
});

test('nothing but an offered yes allows a call, and a failed turn names its cause', async () => {
  const world = await testWorld();
  const editor = await startEditor(world);
  const replies = [
    [({ choose }) => choose('no'), DONE],
    [({ choose }) => choose('allow'), DONE],
    [({ id }) => editor.send({ id, error: { code: -32603, message: 'broken' } }), DONE],
    [({ reply }) => reply({ outcome: { outcome: 'other', optionId: 'yes' } }), DONE],
    [({ reply }) => reply({ outcome: { outcome: 'cancelled' } }), CANCELLED],
    [({ sessionId }) => editor.send({ method: 'session/cancel', params: { sessionId } }), CANCELLED],
  ];
  for (const [respond, end] of replies) {
    world.model.script(bash('touch made'));
    const turn = editor.prompt('make it');
    respond(await editor.asked());
    expect(await turn).toEqual(end);
  }
  expect([existsSync(join(world.cwd, 'made')), await world.json(['inbox'])]).toEqual([false, []]);
  expect(editor.calls().map(({ status }) => status)).toEqual(replies.map(() => 'failed'));
  expect(editor.text()).toContain('Reply yes or no.');

  world.model.script({ status: 400, error: 'NO-SUCH-THING' });
  expect((await editor.prompt('again')).message).toContain('NO-SUCH-THING');
  expect((await editor.request('session/new', { cwd: 'here', mcpServers: [] })).message).toContain('absolute');
});

test("a terminal's answer withdraws the editor's question, whose prompt goes on", async () => {
  const world = await testWorld();
  world.model.script(bash('touch made'), 'Made.', 'Seen.', { text: 'Slowly', hold: NEVER });
  const editor = await startEditor(world);
  const turn = editor.prompt('make it');
  const { id } = await editor.asked();
  await world.say('yes');
  expect([await turn, editor.text()]).toEqual([DONE, 'Made.']);
  expect(editor.messages()).toContainEqual({ jsonrpc: '2.0', method: '$/cancel_request', params: { requestId: id } });
  await world.say('FROM-A-TERMINAL');
  await until('its reply', () => editor.text().includes('Seen.'));
  expect(editor.text('user_message')).toContain('FROM-A-TERMINAL');

  const slow = editor.prompt('go on');
  await until('streamed text', () => editor.text().includes('Slowly'));
  editor.send({ method: 'session/cancel', params: { sessionId: editor.sessionId } });
  expect(await slow).toEqual(CANCELLED);
});

test("a flow's values are a form, its steps a plan, and an approval from the inbox carries it on", async () => {
  const world = await testWorld();
  const params = {
    n: { type: 'integer' },
    hosts: { type: 'string', list: true },
    env: { enum: ['a', 'b'], default: 'a' },
  };
  const steps = [
    { name: 'one', approve: 'First?' },
    { name: 'two', approve: 'Second?' },
    { name: 'say', prompt: 'SAY $hosts' },
  ];
  addFlow(world, { params, steps, confirm: 'Sure?' });
  const editor = await startEditor(world, FORMS);
  const turn = editor.prompt('/job');
  const form = await editor.asked();
  expect(form.requestedSchema).toMatchObject({ required: ['n', 'hosts'], properties: { env: { default: 'a' } } });
  form.reply({ action: 'accept', content: { n: 3, hosts: 'x, y', env: 'a' } });
  (await editor.asked()).choose('yes');
  (await editor.asked()).choose('yes');
  await world.run(['approve', (await editor.asked()).toolCall.toolCallId]);
  expect(await turn).toEqual(DONE);
  expect(await lastRun(world)).toMatchObject({
    phase: 'done',
    params: { n: { value: 3 }, hosts: { value: ['x', 'y'] }, env: { source: 'default' } },
  });
  expect(editor.updates('plan').at(-1).entries).toMatchObject(
    steps.map(({ name }) => ({ content: name, status: 'completed' })),
  );

  const options = [{ label: '/job' }, { label: 'Blue' }];
  world.model.script(call('AskUserQuestion', { questions: [{ question: 'Which?', options }] }));
  const asking = editor.prompt('ask me');
  (await editor.asked()).reply({ action: 'accept', content: { choice1: '/job' } });
  expect(await asking).toEqual(DONE);
  expect(lastRequest(world)).toMatch(/The user answered: \W*job/);
});

test('without forms the next prompt answers, and what is embedded is only data', async () => {
  const world = await testWorld();
  addFlow(world, { params: { file: { type: 'file' }, goal: { type: 'string' } }, confirm: 'Sure?' });
  world.write('secret.txt', 'UNMENTIONED');
  const saved = world.write('a.csv', 'a,b\n');
  const TMPDIR = join(world.root, 'tmp');
  mkdirSync(TMPDIR);
  await world.run(['daemon', 'start']);
  const editor = await startEditor(world, { env: { TMPDIR } });
  const embedded = (text) => ({ type: 'resource', resource: { uri: pathToFileURL(saved).href, text } });
  const unsaved = embedded('/job goal=EMBEDDED @secret.txt');
  expect(await editor.prompt('', unsaved, { type: 'image', mimeType: 'image/png', data: PIXEL })).toEqual(DONE);
  expect(['EMBEDDED', PIXEL, 'UNMENTIONED'].map((text) => lastRequest(world).includes(text))).toEqual([
    true,
    true,
    false,
  ]);
  expect([await world.json(['runs']), readdirSync(TMPDIR)]).toEqual([[], []]);

  expect(await editor.prompt('/job ', embedded('a,b\n'), unsaved)).toEqual(DONE);
  expect(await lastRun(world)).toMatchObject({ missing: ['goal'], params: { file: { source: 'upload' } } });
  expect(editor.text()).toContain('goal=');
  expect(editor.updates('available_commands_update').at(-1).availableCommands).toContainEqual(
    expect.objectContaining({ name: 'job' }),
  );
  const turn = editor.prompt('goal=trend');
  (await editor.asked()).choose('yes');
  expect([await turn, (await lastRun(world)).phase]).toEqual([DONE, 'done']);
});

test('a new session has the mode of the settings, and a pasted image lasts until its flow runs', async () => {
  const world = await testWorld();
  addFlow(world, { params: { file: { type: 'file' }, goal: { type: 'string' } } });
  const editor = await startEditor(world, { flags: ['--settings', '{"permissions":{"defaultMode":"acceptEdits"}}'] });
  const { modes } = await editor.request('session/new', { cwd: world.cwd, mcpServers: [] });
  expect(modes.currentModeId).toBe('acceptEdits');
  await editor.prompt('/job', { type: 'image', mimeType: 'image/png', data: PIXEL });
  await editor.prompt('goal=look');
  const { phase, params } = await lastRun(world);
  expect([phase, readFileSync(params.file.value, 'base64')]).toEqual(['done', PIXEL]);
});

test('modes change with a plan and in mid-turn, MCP credentials stay out of the log, and leaving ends the session', async () => {
  const world = await testWorld();
  const hooks = { SessionEnd: [{ hooks: [{ type: 'command', command: 'echo left >> ends' }] }] };
  const editor = await startEditor(world, {
    flags: ['--permission-mode', 'plan', '--settings', JSON.stringify({ hooks })],
  });
  const env = [{ name: 'SHELF_TOKEN', value: 'kept-from-the-log' }];
  await editor.open([{ name: 'shelf', ...JSON.parse(READING_SERVER).mcpServers.shelf, env }]);
  world.model.script(
    call('ExitPlanMode', { plan: 'THE-PLAN' }),
    async () => {
      await until("the plan's mode", () => editor.updates('current_mode_update').length > 0);
      await editor.request('session/set_config_option', { configId: 'mode', value: 'bypassPermissions' });
      return { calls: [look('book', 0)] };
    },
    bash('echo LIVE; until [ -e go ]; do sleep 0.05; done; touch made'),
  );
  const turn = editor.prompt('plan it');
  (await editor.asked()).choose('always');
  await until('its output so far', () => JSON.stringify(editor.calls().at(-1).content ?? '').includes('LIVE'));
  world.write('go', '');
  expect([await turn, world.read('ran'), world.read('made')]).toEqual([DONE, 'book\n', '']);
  expect(editor.updates('current_mode_update').map((one) => one.currentModeId)).toEqual([
    'acceptEdits',
    'bypassPermissions',
  ]);
  expect(await editor.request('session/set_mode', { modeId: 'plan' })).toEqual({});
  expect((await editor.request('session/set_mode', { modeId: 'wild' })).message).toContain('acceptEdits');
  expect((await world.run(['export', world.session])).out).not.toContain('kept-from-the-log');

  expect(existsSync(join(world.cwd, 'ends'))).toBe(false);
  editor.run.child.stdin.end();
  expect((await editor.run.done).code).toBe(0);
  await until('the hook', () => existsSync(join(world.cwd, 'ends')));
});

test('acpx runs the example of docs/editors.md, and answers a permission question', async () => {
  const world = await testWorld();
  const bin = join(world.root, 'bin');
  mkdirSync(bin);
  symlinkSync(builtClient(), join(bin, 'annal'));
  const env = { PATH: `${bin}:${join(await realClients(), 'node_modules/.bin')}:${process.env.PATH}` };
  const shell = async (line) => (await world.run(['-c', line], { program: 'sh', env })).out;
  const [, example] = /```sh\n(.*?)```/s.exec(readFileSync(join(PACKAGE_ROOT, 'docs/editors.md'), 'utf8'));
  expect(await shell(example)).toContain('4127');
  expect((await world.json(['runs'])).map(({ skill }) => skill).sort()).toEqual(['apple', 'grape']);

  world.model.script(call('Write', { file_path: 'a.txt', content: 'hi' }), 'Written.');
  expect(await shell('acpx --agent "annal acp" --approve-all exec "write it"')).toMatch(
    /request_permission[\s\S]*Written\./,
  );
  expect(world.read('a.txt')).toBe('hi');
});
