import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { stopLeftovers } from '../../daemon/tools/leftovers.ts';
import { expectStopped, FAMILY, familyOf, isRunning } from './processes.ts';
import { type Workbench, workbench } from './workbench.ts';

const RUN_ONE_COMMAND = `
  import { INHERITED } from '../../files/conditions.ts';
  import { runShell } from './shell.ts';
  import { supervise } from './supervise.ts';
  const [home, line] = process.argv.slice(2);
  supervise({ home, conditions: INHERITED, signal: new AbortController().signal }, 60_000, (call) =>
    runShell(call, { line, cwd: process.cwd(), env: process.env, onOutput() {} }));`;

/** A process that stands for the daemon, in the middle of a command. */
async function busyDaemon(bench: Workbench): Promise<{ daemon: ChildProcess; pids: string[] }> {
  const { home, cwd, shellEnv } = bench.context;
  const outfile = join(bench.root, 'daemon.cjs');
  const resolveDir = fileURLToPath(new URL('../../daemon/tools/process', import.meta.url));
  buildSync({ stdin: { contents: RUN_ONE_COMMAND, resolveDir }, bundle: true, platform: 'node', outfile });
  const daemon = spawn(process.execPath, [outfile, home, FAMILY], { cwd, env: shellEnv(), stdio: 'ignore' });
  onTestFinished(() => void daemon.kill('SIGKILL'));
  return { daemon, pids: await familyOf(bench) };
}

function watcherOf(daemon: ChildProcess): number {
  const children = execFileSync('pgrep', ['-P', String(daemon.pid), '-x', 'sh']);
  return Number.parseInt(children.toString(), 10);
}

test('a killed daemon takes all of its tool with it', async () => {
  const { daemon, pids } = await busyDaemon(await workbench());
  expect(pids.filter(isRunning)).toHaveLength(4);
  daemon.kill('SIGKILL');
  await expectStopped(pids);
});

test("the next daemon stops what a killed lifeline left, and spares a living daemon's tool", async () => {
  const bench = await workbench();
  const { home } = bench.context;
  const { daemon, pids } = await busyDaemon(bench);
  await stopLeftovers(home);
  process.kill(watcherOf(daemon), 'SIGKILL');
  daemon.kill('SIGKILL');
  await once(daemon, 'exit');
  expect(pids.filter(isRunning)).toEqual(pids);
  await stopLeftovers(home);
  await expectStopped(pids);
  expect(readdirSync(join(home, 'drafts'))).toEqual([]);
});
