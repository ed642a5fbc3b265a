import { chmodSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { MASK } from '../../daemon/files/mask.ts';
import { Screen } from '../../daemon/tools/process/screen.ts';
import { inspectCall } from '../../daemon/tools/toolbox.ts';
import { DATA_BYTES } from '../../shared/limits.ts';
import { expectStopped, FAMILY, familyOf } from './processes.ts';
import { workbench } from './workbench.ts';

test.each([
  ['echo out; echo err >/dev/stderr; echo out', 'out\nerr\nout\n', false],
  ['printf partial; exit 47', 'partial\nExit code 47', true],
  ['cat; echo "$# arguments"', '0 arguments\n', false],
  ['kill -9 $$', 'Exit code 137', true],
  ['sleep 60 & sleep 0.1; kill $!; wait $! 2>/dev/null', 'Exit code 143', true],
  ['set -e; false; echo no', 'Exit code 1', true],
  ["trap 'kill 0' EXIT; echo said", 'said\nExit code 143', true],
  ["printf 'a\\0b\\1'", 'a␀b\x01', false],
  ['printf %s "${ANTHROPIC_API_KEY:0:9}"; sleep 0.05; echo "${ANTHROPIC_API_KEY:9}"', `${MASK}\n`, false],
])('%s', async (command, text, error) => {
  expect(await (await workbench()).run('Bash', { command })).toMatchObject({ text, error });
});

test('git waits for no editor and no password', async () => {
  const bench = await workbench();
  const waits = bench.write('waits', '#!/bin/sh\nsleep 60\n');
  chmodSync(waits, 0o755);
  const env = { ...bench.context.shellEnv(), GIT_EDITOR: waits, GIT_ASKPASS: waits, SSH_ASKPASS: waits };
  bench.context.shellEnv = () => env;
  const commit = 'git -c user.name=a -c user.email=a@example.com commit -q --allow-empty';
  const ask = `printf 'protocol=https\\nhost=localhost\\n' | git credential fill`;
  const command = `git init -q && ${commit} -m one && ${commit} --amend && ${ask}`;
  expect((await bench.run('Bash', { command, timeout: 30_000 })).text).toContain('terminal prompts disabled');
});

function drawn(output: Buffer, pieceLength: number): Buffer {
  const pieces: Buffer[] = [];
  const screen = new Screen((bytes) => pieces.push(bytes));
  for (let at = 0; at < output.length; at += pieceLength) screen.write(output.subarray(at, at + pieceLength));
  screen.end();
  return Buffer.concat(pieces);
}

test.each([
  ['\x1b[1;32mok\x1b(B\x1b[m\n', 'ok\n'],
  ['10%\r50%\r100%\ndone', '100%\ndone'],
  ['loading\r\x1b[Kok\r', 'ok'],
  ['██░░\r███', '███░'],
  ['wait |\b/\b-', 'wait -'],
  ['a 1\nb 1\n\x1b[2A\x1b[2Ka 2\n\x1b[2Kb 2\n', 'a 2\nb 2\n'],
  ['a\nb\nc\n\x1b[2F\x1b[Jd\n', 'a\nd\n'],
  ['x \x1b71\x1b82', 'x 2'],
  ['\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07', 'link'],
  ['one\r\n\ttwo\x1b[0m\r\n', 'one\r\n\ttwo\r\n'],
])('%j is shown as %j, however it is cut up', (output, shown) => {
  for (const length of [1, 2, 1000]) expect(drawn(Buffer.from(output), length).toString()).toBe(shown);
});

test('long coloured output loses only its colours, and binary output nothing', () => {
  const text = `${'é\n'.repeat(30_000)}${'x'.repeat(50_000)}`;
  expect(drawn(Buffer.from(`${text}\x1b[1m${text}`), 5001).equals(Buffer.from(text + text))).toBe(true);
  const binary = Buffer.from('\0\xff\r\x1b[1m\b', 'latin1');
  expect(drawn(binary, 1000)).toEqual(binary);
});

test.each([
  [`echo ${'$(a) '.repeat(10_000)}`, 'shell'],
  [`echo ${'$(a) '.repeat(20_001)}`, 'invalid'],
  [`cat ${Array.from({ length: 5000 }, (_, n) => `${n}*`).join(' ')}`, 'shell'],
  [`cd ${'a/'.repeat(100_000)}; cat ${'{a,b}*'.repeat(10_000)}`, 'shell'],
  ['a;'.repeat(150_001), 'invalid'],
  [`sudo ${'-u a '.repeat(20_000)}`, 'invalid'],
])('huge line %# is checked, or refused', async (command, kind) => {
  const { access } = await inspectCall({ name: 'Bash', input: { command } }, (await workbench()).context);
  expect(access.kind).toBe(kind);
});

test('a command may be longer than one argument can', async () => {
  const { text } = await (await workbench()).run('Bash', { command: `wc -c <<END\n${'x'.repeat(300_000)}\nEND` });
  expect(text.trim()).toBe('300001');
});

test('a cd lasts inside the session, and is undone outside it or once the folder is gone', async () => {
  const bench = await workbench();
  const { cwd } = bench.context;
  expect((await bench.run('Bash', { command: 'mkdir sub; cd sub; exit 1' })).cwd).toBe(join(cwd, 'sub'));
  expect((await bench.run('Bash', { command: 'pwd' })).text).toBe(`${cwd}/sub\n`);
  expect(await bench.run('Bash', { command: 'cd ~' })).toMatchObject({ cwd, text: expect.stringContaining(cwd) });
  await bench.run('Bash', { command: 'trap : EXIT; cd sub' });
  rmSync(join(cwd, 'sub'), { recursive: true });
  expect(await bench.run('Bash', { command: 'true' })).toMatchObject({
    cwd,
    text: expect.stringContaining('no longer'),
  });
  bench.context.addedDirs = [bench.root];
  expect((await bench.run('Bash', { command: 'cd ~' })).cwd).toBe(bench.root);
});

test('it returns when the shell exits, and a background process goes on writing', async () => {
  const bench = await workbench();
  const background =
    'for i in $(seq 600); do echo tick; [ -e go ] && break; sleep 0.05; done; seq 200000 && echo yes > lived';
  expect((await bench.run('Bash', { command: `(${background}) & echo started` })).text).toContain('started');
  bench.write('go', '');
  await vi.waitFor(() => expect(bench.read('lived').toString()).toBe('yes\n'), { timeout: 30_000 });
  expect(readdirSync(join(bench.context.home, 'drafts'))).toEqual([]);
});

test('a timeout stops the command and says so', async () => {
  const outcome = await (await workbench()).run('Bash', { command: 'sleep 60', timeout: 50 });
  expect(outcome).toMatchObject({ error: true, text: 'Stopped: timed out after 50 ms.' });
});

test('cancelling stops all that the command started, and keeps its output', async () => {
  const turn = new AbortController();
  const bench = await workbench({ signal: turn.signal });
  const running = bench.run('Bash', { command: FAMILY });
  const pids = await familyOf(bench);
  turn.abort();
  expect((await running).text).toBe('begun\nStopped: the turn was cancelled.');
  await expectStopped(pids);
});

test('long output is kept whole and masked, and cut between code points', async () => {
  const bench = await workbench();
  const command = `node -p "'START' + '🙂'.repeat(1e5) + process.env.ANTHROPIC_API_KEY + '🙂'.repeat(1e5) + 'END'"; exit 3`;
  const { text, spill } = await bench.run('Bash', { command });
  expect(text).toMatch(/\]\nSTART(🙂)+\n\[\.\.\.\]\n(🙂)+END\nExit code 3$/u);
  const whole = `START${'🙂'.repeat(1e5)}${MASK}${'🙂'.repeat(1e5)}END\n`;
  expect(bench.read(spill?.path ?? '').toString()).toBe(whole);
  expect((await bench.context.blobs.read(spill?.blob ?? '')).toString()).toBe(whole);
});

test('binary output is kept and described', async () => {
  const { text, spill } = await (await workbench()).run('Bash', { command: 'head -c 5000 /dev/zero' });
  expect(text).toContain(`${spill?.path} is a binary file of 5000 bytes`);
});

test('endless output is stopped at the limit', async () => {
  const { text, error, spill } = await (await workbench()).run('Bash', { command: 'yes' });
  expect([error, statSync(spill?.path ?? '').size]).toEqual([true, DATA_BYTES]);
  expect(text).toContain('limit of 100 MB');
});
