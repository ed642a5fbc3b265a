import { mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 50;
const POLLS_BEFORE_NOTICE = 100;

/** Runs `work` while no other process does. The lock is a symlink to its holder's pid, which is written in one step. */
export async function withLock(path, work) {
  mkdirSync(dirname(path), { recursive: true });
  for (let polls = 0; !take(path); polls++) {
    if (polls === POLLS_BEFORE_NOTICE) console.error(`annal: waiting for another set-up to finish (it holds ${path})`);
    // Under a second lock, or two waiters could each remove the other's new one.
    if (isStale(path)) await withLock(`${path}.stale`, () => isStale(path) && rmSync(path, { force: true }));
    else await sleep(POLL_MS);
  }
  try {
    return await work();
  } finally {
    rmSync(path, { force: true });
  }
}

function take(path) {
  try {
    symlinkSync(String(process.pid), path);
    return true;
  } catch (error) {
    if (error.code === 'EEXIST') return false;
    throw error;
  }
}

function isStale(path) {
  try {
    const holder = Number(readlinkSync(path));
    process.kill(holder, 0);
    return holder === process.pid;
  } catch (error) {
    return error.code === 'ESRCH';
  }
}
