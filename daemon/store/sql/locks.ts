import { createHash } from 'node:crypto';
import type { LockHolder } from '../event-store.ts';
import type { Database } from './engine.ts';

/** Nothing releases a lock, so no crash can come between a run's end and that. */
export async function takeLock(db: Database, lock: string, { session, run }: LockHolder): Promise<LockHolder> {
  const name = createHash('sha256').update(lock).digest('hex');
  for (;;) {
    const [holder] = await db.transaction(async (sql) => {
      // A resumed run replaces its own old row too, or another daemon could be removing that as stale just then.
      await sql.run(
        `DELETE FROM locks WHERE name = ? AND ((session = ? AND run = ?)
           OR NOT EXISTS (SELECT 1 FROM runs WHERE runs.session = locks.session AND runs.id = locks.run AND ended IS NULL)
           OR EXISTS (SELECT 1 FROM sessions WHERE sessions.id = locks.session AND imported_seq > 0))`,
        name,
        session,
        run,
      );
      await sql.run(
        'INSERT INTO locks (name, session, run) VALUES (?, ?, ?) ON CONFLICT (name) DO NOTHING',
        name,
        session,
        run,
      );
      return sql.all<LockHolder>('SELECT session, run FROM locks WHERE name = ?', name);
    });
    // On PostgreSQL, the row that was in the way may be gone by the time that it is read.
    if (holder) return holder;
  }
}
