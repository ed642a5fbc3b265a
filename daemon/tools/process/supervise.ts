import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { mkdirSync, rmSync } from 'node:fs';
import { basename } from 'node:path';
import type { Readable } from 'node:stream';
import { LONGEST_TIMER_MS } from '../../../shared/limits.ts';
import { under, withUmask } from '../../files/conditions.ts';
import { temporaryPath } from '../../files/home-folders.ts';
import { CANCELLED_NOTE, type Lifetime, type ToolContext } from '../tool.ts';
import { CALL_VARIABLE, daemonStartTick, signalGroup, tieLifeline } from './lifeline.ts';

type Child = ChildProcessByStdio<null, Readable, Readable>;

export type Supervision = Lifetime & {
  id: string;
  /** A private folder, which goes with the call. Until then it tells a later daemon that the call was running. */
  folder: string;
  start(program: string, args: string[], where: { cwd: string; env: Record<string, string> }): Child;
  /** Ends the call now. `note` tells the model why. */
  stop(note: string): void;
};

export type Ending<T> = { result: T } | { stopped: string };

/**
 * Runs one call's process. Unless `work` gives a result first, that process and all that it started are killed:
 * at the timeout, when the turn is cancelled, and when the daemon dies.
 */
export async function supervise<T>(
  { home, conditions, signal }: Pick<ToolContext, 'home' | 'conditions' | 'signal'>,
  timeoutMs: number,
  work: (call: Supervision) => Promise<T>,
): Promise<Ending<T>> {
  signal.throwIfAborted();
  const folder = temporaryPath(home, `call-${daemonStartTick()}`);
  mkdirSync(folder, { mode: 0o700 });
  const id = basename(folder);
  const lifeline = tieLifeline(id);
  const over = new AbortController();
  let child: Child | undefined;
  let lastWork: Parameters<Supervision['atEnd']>[0] | undefined;
  let ending: Ending<T> | undefined;
  try {
    ending = await new Promise<Ending<T>>((resolve, reject) => {
      const stop = (note: string): void => resolve({ stopped: note });
      const timer = setTimeout(
        stop,
        Math.min(timeoutMs, LONGEST_TIMER_MS),
        `Stopped: timed out after ${timeoutMs} ms.`,
      );
      over.signal.onabort = () => clearTimeout(timer);
      signal.addEventListener('abort', () => stop(CANCELLED_NOTE), { signal: over.signal });
      const start: Supervision['start'] = (program, args, { cwd, env }) => {
        over.signal.throwIfAborted();
        child = withUmask(conditions, () =>
          spawn(...under(conditions, program, args), {
            cwd,
            env: { ...env, [CALL_VARIABLE]: id },
            detached: true,
            stdio: ['ignore', 'pipe', 'pipe'],
          }),
        );
        return child.on('error', reject);
      };
      const atEnd: Supervision['atEnd'] = (given) => {
        lastWork = given;
      };
      work({ id, folder, start, stop, atEnd, over: over.signal }).then((result) => resolve({ result }), reject);
    });
    return ending;
  } finally {
    over.abort();
    await lastWork?.(child);
    if (ending && 'result' in ending) lifeline.release();
    // The watcher itself may have been killed.
    else await lifeline.cut().then(() => signalGroup(child, 'SIGKILL'));
    child?.stdout.destroy();
    child?.stderr.destroy();
    child?.unref();
    rmSync(folder, { recursive: true, force: true });
  }
}
