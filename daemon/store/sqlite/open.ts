import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Queues } from '../../queues.ts';
import type { EventStore, Leases } from '../event-store.ts';
import { storeOn } from '../sql/store.ts';
import { openFile } from './file.ts';
import { keptFiles, takeNotices } from './file-guard.ts';
import { fillReserve, makeRoom, ROOM_TO_DELETE, ROOM_TO_READ } from './reserve.ts';
import { containing, keepIndexing } from './text-index.ts';

/** The daemon's lock has already made it the only writer. */
const SOLE_WRITER: Leases = {
  acquire: async () => 1,
  holds: async () => true,
  release: async () => undefined,
  signal: async () => undefined,
  onSignal: () => undefined,
};

/** In memory: a claim need not outlast the only daemon, and so costs no write to the disk. */
const CLAIMS =
  'CREATE TEMP TABLE blob_claims (session TEXT, sha256 TEXT, claimed INTEGER, PRIMARY KEY (session, sha256))';

const TIDY_MS = 5000;
/** Every ephemeral session makes a rewrite due, so they are spaced to take this share of the time. */
const REWRITE_SHARE = 0.01;

export const databaseFile = (home: string): string => join(home, 'annal.db');

export async function openSqlite(home: string): Promise<EventStore> {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const file = databaseFile(home);
  makeRoom(home, ROOM_TO_READ);
  const db = await openFile(file);
  await db.script(CLAIMS);
  const stopIndexing = keepIndexing(db);

  const [purges, rewriteDue] = [new Queues(), `${file}-rewrite`];
  const purge = (): Promise<string | null> =>
    purges.run('', async () => (await import('./maintenance.ts')).purge(db, file, rewriteDue));
  let [restMs, nextRewrite] = [TIDY_MS, 0];
  const tidying = setInterval(() => {
    if (db.msSinceWrite < restMs) return;
    fillReserve(home);
    const start = performance.now();
    if (start < nextRewrite || !existsSync(rewriteDue)) return;
    // A rewrite that cannot succeed, as on a full disk, is tried ever more rarely.
    restMs *= 2;
    purge().then(
      (warning) => {
        if (!warning) [restMs, nextRewrite] = [TIDY_MS, start + (performance.now() - start) / REWRITE_SHARE];
      },
      () => {},
    );
  }, TIDY_MS).unref();

  const store = await storeOn({
    ...SOLE_WRITER,
    db,
    shared: false,
    sharingRows: '',
    write: (_session, _epoch, work) => db.transaction(work),
    containing,
    async purge(pace) {
      if (pace) return (await import('./maintenance.ts')).purgeQuickly(db, file, rewriteDue);
      const kept = keptFiles(file).map((path) => `${path} is an earlier log, and may still hold the old text.`);
      return [(await purge()) ?? [], kept].flat().join('\n') || null;
    },
    check: async () => (await import('./maintenance.ts')).check(file),
    copyTo: async (target) => (await import('./maintenance.ts')).copy(file, target),
    isLost: () => db.isLost(),
    takeNotices: () => takeNotices(file),
    async close() {
      stopIndexing();
      clearInterval(tidying);
      await db.close();
      fillReserve(home);
    },
  });
  return {
    ...store,
    delete(...what) {
      makeRoom(home, ROOM_TO_DELETE);
      return store.delete(...what);
    },
  };
}
