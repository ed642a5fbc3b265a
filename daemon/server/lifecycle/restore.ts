// `annal restore`, as a process of its own: the log that it replaces may be one that no daemon can open.

import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { chmod, copyFile, open } from 'node:fs/promises';
import { codeOf, failure, messageOf } from '../../../shared/errors.ts';
import type { Restored } from '../../../shared/protocol/views.ts';
import { verify } from '../../audit/verify/verify.ts';
import { INHERITED } from '../../files/conditions.ts';
import { temporaryPath } from '../../files/home-folders.ts';
import { keptName } from '../../store/sqlite/file-guard.ts';
import { restamp } from '../../store/sqlite/maintenance.ts';
import { databaseFile, openSqlite } from '../../store/sqlite/open.ts';
import type { Launch } from './launch.ts';
import { takeLock } from './lock.ts';

/** Opens the copy in `folder` as a log, which also brings it up to date. Returns how many sessions it holds. */
async function check(folder: string): Promise<number> {
  const store = await openSqlite(folder);
  try {
    const [damage] = await store.check();
    if (damage) throw failure(damage);
    const nobody = {
      cwd: '/',
      env: {},
      conditions: INHERITED,
      signal: new AbortController().signal,
      send: async (): Promise<void> => {},
    };
    const sessions = await verify(store, {}, nobody);
    const bad = sessions.find(({ ok }) => !ok);
    if (bad) throw failure(`session ${bad.session_id} does not verify: ${bad.faults[0]?.message}`);
    return sessions.length;
  } finally {
    await store.close();
  }
}

/** Returns the name that the old log now has, with its write-ahead log beside it as before. */
async function swapIn(copy: string, home: string): Promise<string | null> {
  const file = databaseFile(home);
  const kept = keptName(file);
  const old = ['', '-wal'].filter((end) => existsSync(file + end));
  for (const end of old) renameSync(file + end, kept + end);
  rmSync(`${file}-shm`, { force: true });
  renameSync(copy, file);
  for (const path of [file, home]) {
    const handle = await open(path, 'r');
    await handle.sync().finally(() => handle.close());
  }
  return old.length > 0 ? kept + old[0] : null;
}

/** `stopDaemon` is called once the backup is known to be sound. */
export async function restore(launch: Launch, backup: string, stopDaemon: () => Promise<void>): Promise<Restored> {
  const folder = temporaryPath(launch.home, 'restore');
  const copy = databaseFile(folder);
  mkdirSync(folder, { mode: 0o700 });
  try {
    for (const end of ['', '-wal'].filter((end) => existsSync(backup + end))) {
      await copyFile(backup + end, copy + end).catch((error: unknown) => {
        const wayOut = 'Check that it can be read, and that the disk has room for a copy.';
        throw failure(
          `cannot copy ${backup + end} into ${launch.home} (${codeOf(error)}).\nNothing was changed. ${wayOut}`,
        );
      });
      await chmod(copy + end, 0o600);
    }
    const sessions = await check(folder).catch((error: unknown) => {
      const [cause] = messageOf(error).replaceAll(copy, backup).split('\n');
      throw failure(`cannot restore ${backup}: ${cause}\nNothing was changed. Give a file that "annal backup" wrote.`);
    });
    await restamp(copy);
    await stopDaemon();
    const lock = await takeLock(launch);
    if (!lock) throw failure('another command started the daemon again, so nothing was changed. Try once more.');
    const kept = await swapIn(copy, launch.home);
    lock.release();
    return { sessions, kept };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
