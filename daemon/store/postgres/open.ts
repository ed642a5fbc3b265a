import type { EventStore } from '../event-store.ts';
import { storeOn } from '../sql/store.ts';
import { PostgresDatabase } from './database.ts';
import { PostgresLeases } from './leases.ts';
import { check, copy, purge } from './maintenance.ts';
import { updateSchema } from './schema.ts';
import { serverAt } from './server.ts';
import { Signals } from './signals.ts';

export async function openPostgres(home: string, url: string): Promise<EventStore> {
  const server = serverAt(url, home);
  const db = new PostgresDatabase(server);
  const signals = new Signals(server, db);
  const leases = new PostgresLeases(db, signals, server.owner);

  async function close(): Promise<void> {
    await leases.close();
    await signals.close();
    await db.close();
  }

  try {
    await db.requireOwnSessions();
    await db.transaction((sql) => updateSchema(sql, server.label));
    await signals.listen();
    return await storeOn({
      db,
      shared: true,
      sharingRows: 'FOR SHARE',
      acquire: (session) => leases.acquire(session),
      holds: (session, epoch) => leases.holds(session, epoch),
      release: (session, epoch) => leases.release(session, epoch),
      write: (session, epoch, work) => leases.write(session, epoch, work),
      signal: (signal) => signals.send(signal),
      onSignal: (listener) => signals.onSignal(listener),
      containing: (folded) => ['strpos(folded, ?) > 0', folded],
      purge: async (pace) => (pace ? null : purge(db)),
      check: () => check(db),
      copyTo: (file) => copy(db, file),
      isLost: async () => false,
      takeNotices: () => [],
      close,
    });
  } catch (error) {
    await close();
    throw error;
  }
}
