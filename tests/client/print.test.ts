import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/program.ts';
import { NEVER } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';

const LIVE = ['--output-format', 'stream-json', '--include-partial-messages'];
const GLOB = { text: 'Looking.', calls: [{ name: 'Glob', input: { pattern: '*' } }] };

const linesOf = (out: string) =>
  out
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));

test('a pipe gets only the last reply, and stderr gets tool calls only with --verbose', async () => {
  const world = await testWorld();
  world.model.script(GLOB, 'Found it.', GLOB, 'Again.');
  expect(await world.run(['-p', '/apple 1'])).toMatchObject({ out: 'Found it.\n', err: '' });
  expect(await world.run(['-p', 'go', '--verbose'])).toMatchObject({ out: 'Again.\n', err: '• Glob(*)\n' });
});

test('stream-json pairs each tool call with its result', async () => {
  const world = await testWorld();
  world.model.script(GLOB, 'done');
  const lines = linesOf((await world.run(['-p', 'go', '--output-format', 'stream-json'])).out);
  expect(lines.map(({ type }) => type)).toEqual(['system', 'assistant', 'user', 'assistant', 'result']);
  expect(lines[2].message.content[0].tool_use_id).toBe(lines[1].message.content[1].id);
});

test('a question is on stdout, and the command on stderr answers it', async () => {
  const world = await testWorld();
  world.model.script({ calls: [{ name: 'Bash', input: { command: 'echo made > file' } }] }, 'done');
  const { out, err } = await world.run(['-p', 'go'], { code: 3 });
  expect(out).toContain('echo made > file');
  await world.run(/: annal (.*)/.exec(err)?.[1]?.split(' ') ?? []);
  expect(world.read('file')).toBe('made\n');
});

test("each of a flow's phases is announced", async () => {
  const world = await testWorld();
  world.skill('greet', 'Greet $who.', 'metadata:\n  annal.flow: |\n    params: {who: {}}\n    confirm: Sure?');
  const { err } = await world.run(['-p', '/greet who=Ada', '--yes']);
  expect(err).toBe('greet: collecting → confirming\ngreet: confirming → executing\ngreet: executing → done\n');
});

test("a flow's end is announced by the prompt that answers its tool's question", async () => {
  const world = await testWorld();
  world.skill('greet', 'Greet.', 'metadata:\n  annal.flow: |\n    params: {}\n    confirm: Sure?');
  world.model.script({ calls: [{ name: 'Bash', input: { command: 'touch file' } }] }, 'done');
  await world.run(['-p', '/greet', '--yes'], { code: 3 });
  expect((await world.run(['-c', '-p', 'yes'])).err).toBe('greet: executing → done\n');
});

test('with --verbose, a call that fails beside others is named', async () => {
  const world = await testWorld();
  world.write('here', 'text');
  world.model.script({ calls: ['gone', 'here'].map((file_path) => ({ name: 'Read', input: { file_path } })) }, 'done');
  const { err } = await world.run(['-p', 'go', '--verbose']);
  expect(err.trimEnd().split('\n').sort()).toEqual(['  Read(gone) failed', '• Read(gone)', '• Read(here)']);
});

test('a daemon that is lost between two lines of stream-json is started again', async () => {
  const world = await testWorld();
  const line = '{"type":"user","message":{"role":"user","content":"hi"}}\n';
  const run = world.start(['-p', '--input-format', 'stream-json'], { stdin: null });
  run.child.stdin.write(line);
  await until('the first reply', () => run.out);
  await world.killDaemon();
  run.child.stdin.end(line);
  expect(await run.done).toMatchObject({ code: 0, out: 'ok\nok\n' });
});

test('a prompt on stdin may be UTF-16', async () => {
  const world = await testWorld();
  const run = world.start(['-p'], { stdin: null });
  run.child.stdin.end(Buffer.from('\ufeff数据\r\n', 'utf16le'));
  await run.done;
  expect(world.model.last.said).toEqual(['数据']);
});

test('large piped data leaves no temporary file, also when its client is hung up on', async () => {
  const world = await testWorld();
  const env = { TMPDIR: join(world.root, 'tmp') };
  mkdirSync(env.TMPDIR);
  const data = `${'line\n'.repeat(200_000)}the end`;
  await world.run(['-p', 'read this'], { stdin: data, env });
  expect(world.model.last.raw).toContain('the end');
  const unfinished = world.start(['-p', 'read this'], { stdin: null, env });
  unfinished.child.stdin.write(data);
  await until('the temporary file', () => readdirSync(env.TMPDIR).length);
  unfinished.child.kill('SIGHUP');
  expect([(await unfinished.done).code, readdirSync(env.TMPDIR)]).toEqual(['SIGHUP', []]);
});

test('lines of stream-json are turns of one session, up to a malformed one', async () => {
  const world = await testWorld();
  const stdin = `${'{"type":"user","message":{"role":"user","content":"hi"}}\n'.repeat(2)}oops\n`;
  const args = ['-p', '--name', 'chat', '--input-format', 'stream-json', '--output-format', 'stream-json'];
  const results = linesOf((await world.run(args, { stdin, code: 2 })).out).filter(({ type }) => type === 'result');
  expect(results.map((result) => result.is_error)).toEqual([false, false, true]);
  expect(new Set(results.map((result) => result.session_id)).size).toBe(1);
});

test('Ctrl-C on a queued prompt cancels it, and not the turn ahead of it', async () => {
  const world = await testWorld();
  world.model.script({ text: 'first', hold: NEVER });
  const session = (await world.run(['-p', 'one', '--detach'])).out.trim();
  const queued = world.start(['-p', 'two', '-r', session, ...LIVE]);
  await until('the prompt to be stored', () => queued.out);
  queued.child.kill('SIGINT');
  expect((await queued.done).code).toBe(130);
  expect(await world.json(['status', session])).toMatchObject({ state: 'running' });
});

test('a lost daemon still gives a result that names the session', async () => {
  const world = await testWorld();
  world.model.script({ text: 'so far', hold: NEVER });
  const run = world.start(['-p', 'go', ...LIVE]);
  await until('the first text', () => run.out.includes('so far'));
  await world.killDaemon();
  const lines = linesOf((await run.done).out);
  expect([run.code, lines.at(-1)]).toMatchObject([
    1,
    { type: 'result', is_error: true, session_id: lines[0].session_id },
  ]);
});

test('a reader that leaves early causes no error', async () => {
  const world = await testWorld();
  const run = world.start(['-p', 'go']);
  run.child.stdout.destroy();
  expect(await run.done).toMatchObject({ code: 0, err: '' });
});

const DELEGATE = {
  calls: [{ name: 'Agent', input: { description: 'look', prompt: 'Look.', subagent_type: 'Explore' } }],
};
const TODOS = [
  { content: 'Read', status: 'completed' },
  { content: 'Write', activeForm: 'Writing', status: 'in_progress' },
];

test("stream-json marks a subagent's lines, and gives each line a UUID that attach repeats", async () => {
  const world = await testWorld();
  world.model.script(DELEGATE, GLOB, 'Seen.', 'done');
  const lines = linesOf((await world.run(['-p', 'go', ...LIVE])).out);
  const messages = lines.filter(({ message }) => message);
  expect(messages.map((line) => line.parent_tool_use_id)).toEqual([null, 'toolu_1', 'toolu_1', 'toolu_1', null, null]);
  expect(new Set(messages.flatMap(({ message }) => message.id ?? [])).size).toBe(4);
  expect(lines.map(({ event }) => event?.type)).toContain('agent.reported');
  expect(new Set(lines.map((line) => line.session_id)).size).toBe(1);
  expect(new Set(lines.map(({ uuid }) => uuid)).size).toBe(lines.length);
  for (const { uuid } of lines)
    expect(uuid).toMatch(/^[\da-f]{8}-[\da-f]{4}-5[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/);
  expect(linesOf((await world.run(['attach', lines[0].session_id, ...LIVE])).out)).toEqual(lines);
});

test('subagents and to-dos get a line each with --verbose, and stdout gets one answer', async () => {
  const world = await testWorld();
  world.model.script({ calls: [{ name: 'TodoWrite', input: { todos: TODOS } }] }, DELEGATE, 'Seen.', 'done');
  const { out, err } = await world.run(['-p', 'go', '--verbose', '-n', 'work']);
  expect(out).toBe('done\n');
  expect(err).toMatch(
    /^• To-dos · 1 of 2 done · Writing\n• Agent\(Explore: look\)\n {2}Agent\(Explore: look\) done · .*\n$/,
  );
  expect((await world.run(['status', 'work'])).out).toMatch(/\[x\] Read\n.*\[~\] Write/);
});

test("with a schema, from a file as Windows saves it, stdout gets the value and never the model's prose", async () => {
  const world = await testWorld();
  const schema = world.write('schema.json', Buffer.from('\ufeff// count\r\n{"type": "object",}\r\n', 'utf16le'));
  world.model.script({ text: 'Here it is.', calls: [{ name: 'StructuredOutput', input: { n: 3 } }] });
  expect((await world.run(['-p', 'go', '--json-schema', schema])).out).toBe('{"n":3}\n');
  expect((await world.run(['-p', 'go', '--json-schema', schema], { code: 1 })).out).toBe('');
});

test('the system prompt comes from files, and both forms of an addition are kept', async () => {
  const world = await testWorld();
  const files = ['--system-prompt-file', world.write('a.md', '\ufeffONE\r\nTWO'), '--append-system-prompt-file'];
  await world.run(['-p', 'go', ...files, world.write('b.md', 'FOUR'), '--append-system-prompt', 'THREE']);
  expect(world.model.last.system).toMatch(/^ONE\nTWO[\s\S]*THREE\n\nFOUR/);
});

test('lines of stream-json end their session once, and attach still prints the last real turn', async () => {
  const world = await testWorld();
  const settings = JSON.stringify({
    hooks: { SessionEnd: [{ hooks: [{ type: 'command', command: 'cat >> ends' }] }] },
  });
  const stdin = '{"type":"user","message":{"role":"user","content":"hi"}}\n'.repeat(2);
  world.write('ends', '');
  world.model.script('one', 'two');
  await world.run(['-p', '-n', 'chat', '--input-format', 'stream-json', '--settings', settings], { stdin });
  await until('the session to end', async () => (await world.json(['status', 'chat'])).state === 'idle');
  expect(JSON.parse(world.read('ends'))).toMatchObject({ reason: 'other' });
  expect((await world.run(['attach', 'chat'])).out).toBe('two\n');
});

test.each(['text', 'json', 'stream-json'])(
  "a prompt's failed and blocking hooks are told of with %s",
  async (format) => {
    const world = await testWorld();
    const hooks = ['exit 1', 'echo NOT-TODAY >&2; exit 2'].map((command) => ({ type: 'command', command }));
    const settings = JSON.stringify({ hooks: { UserPromptSubmit: [{ hooks }] } });
    const { err } = await world.run(['-p', 'go', '--settings', settings, '--output-format', format], { code: 2 });
    expect(err).toMatch(/"exit 1" .*failed[\s\S]*NOT-TODAY/);
  },
);
