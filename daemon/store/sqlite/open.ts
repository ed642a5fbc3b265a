import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { EventStore, Leases } from '../event-store.ts';
import { storeOn } from '../sql/store.ts';
import { openFile } from './file.ts';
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

export async function openSqlite(home: string): Promise<EventStore> {
  mkdirSync(home, { recursive: true, mode: 0o700 });
  const file = join(home, 'annal.db');
  const db = await openFile(file);
  await db.script(CLAIMS);
  const stopIndexing = keepIndexing(db);
  return storeOn({
    ...SOLE_WRITER,
    db,
    shared: false,
    sharingRows: '',
    write: (_session, _epoch, work) => db.transaction(work),
    containing,
    purge: async () => (await import('./maintenance.ts')).purge(db, file),
    check: async () => (await import('./maintenance.ts')).check(file),
    copyTo: async (target) => (await import('./maintenance.ts')).copy(file, target),
    close() {
      stopIndexing();
      return db.close();
    },
  });
}
