import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { failure } from '../../shared/errors.ts';
import type { Daemon } from './handshake.ts';

const PATIENCE_SECONDS = 30;

/** Stops a daemon of any version, and returns once its process is gone. False if `ifIdle` found it busy. */
export async function stop({ link, hello }: Daemon, { ifIdle }: { ifIdle: boolean }): Promise<boolean> {
  link.send(JSON.stringify({ type: 'stop', if_idle: ifIdle }));
  if ((await link.next())?.type === 'busy') return false;
  const deadline = Date.now() + PATIENCE_SECONDS * 1000;
  while (isAlive(hello.pid)) {
    if (Date.now() > deadline) throw failure(`the daemon did not stop. End it with \`kill -9 ${hello.pid}\`.`);
    await sleep(2);
  }
  return true;
}

function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container with no init, a process that has exited stays a zombie, and signals still reach it.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'latin1'));
  } catch {
    return false;
  }
}
