import { spawnSync } from 'node:child_process';
import { expect, vi } from 'vitest';
import type { Workbench } from './workbench.ts';

/** Starts a child, an orphan in a session of its own and a child with no environment, and notes their pids. */
export const FAMILY = `
  sleep 60 & echo $! >> starting
  node -p "c = child_process.spawn('sleep', ['60'], { detached: true, stdio: 'ignore' }), c.unref(), String(c.pid)" >> starting
  env -i sleep 60 & echo $! >> starting
  echo $$ >> starting; echo begun; mv starting pids; wait`;

const PATIENCE = { timeout: 30_000 };

/** A zombie, which a container's first process may never reap, is not running. */
export const isRunning = (pid: string): boolean =>
  /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout.toString().trim());

export const familyOf = (bench: Workbench): Promise<string[]> =>
  vi.waitFor(() => bench.read('pids').toString().trim().split('\n'), PATIENCE);

export const expectStopped = (pids: string[]): Promise<void> =>
  vi.waitFor(() => expect(pids.filter(isRunning)).toEqual([]), PATIENCE);
