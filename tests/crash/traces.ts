// What the campaign's tool leaves outside the log: a line for each time that it ran, and the pids of its children.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { World } from '../support/world.ts';

/** A process that has been killed may take a moment to go. */
const GRACE_MS = 2000;

/**
 * Its children are a plain one, and an orphan in a process group of its own. A long call waits for them, so that
 * whatever Annal fails to stop is there to be found.
 */
export const tracedCommand = (call: string, long: boolean): string => `
  echo ${call} >> ran
  child() { exec -a "$PWD/child" sleep 60 >/dev/null 2>&1; }
  child & plain=$!
  orphan=$(set -m; child & echo $!)
  printf '%s\\n' $plain $orphan >> pids
  ${long ? 'wait' : 'sleep 0.04'}
  kill -9 $plain $orphan`;

/** A command of a flow with the parameter `job`. It fails until it has run `needed` times for that job. */
export const markedCommand = (name: string, needed = 1): string =>
  `echo "$job ${name}" >> marks; sleep 0.03; test "$(grep -c "$job ${name}" marks)" -ge ${needed}`;

function lines(world: World, name: string): string[] {
  return existsSync(join(world.cwd, name)) ? world.read(name).split('\n').filter(Boolean) : [];
}

/** The id of a call, once for each time that it ran. */
export const callsRun = (world: World): string[] => lines(world, 'ran');

/** The job and the name of a marked command, once for each time that it ran. */
export const marksLeft = (world: World): string[] => lines(world, 'marks');

/** By name too, since a pid may have been given to another process. */
function stillRunning(world: World, pids: string[]): number[] {
  if (pids.length === 0) return [];
  const { stdout } = spawnSync('ps', ['-ww', '-o', 'pid=,args=', '-p', pids.join(',')], { encoding: 'utf8' });
  return stdout.split('\n').flatMap((row) => (row.includes(`${world.cwd}/child`) ? [Number.parseInt(row, 10)] : []));
}

/** Ends the tool's children that have outlived their daemon, and returns their pids. */
export async function reapSurvivors(world: World): Promise<number[]> {
  let survivors = stillRunning(world, lines(world, 'pids'));
  for (const deadline = Date.now() + GRACE_MS; survivors.length > 0 && Date.now() < deadline; ) {
    await sleep(50);
    survivors = stillRunning(world, survivors.map(String));
  }
  for (const pid of survivors) process.kill(pid, 'SIGKILL');
  world.write('pids', '');
  return survivors;
}
