import type { Database, Sql, Value } from '../sql/engine.ts';
import { insertRows } from '../sql/statements.ts';

/** Each table of the log, and how many of its rows are held in memory at once. */
const FETCHED_AT_ONCE = {
  events: 128,
  staged: 1024,
  imports: 1024,
  blobs: 1024,
  blob_pieces: 4,
  scratch: 1024,
  locks: 1024,
  tombstones: 1024,
};

export async function purge(db: Database): Promise<string> {
  // Not FULL, which would lock every daemon out. Where this fails, autovacuum does the same later.
  await db
    .script('VACUUM (SKIP_LOCKED) events, texts, sessions, runs, snapshots, scratch, blob_pieces')
    .catch(() => undefined);
  return "the old text may remain in the PostgreSQL server's write-ahead log, free space, replicas and backups, which Annal cannot reach.";
}

export async function check(db: Database): Promise<string[]> {
  const unsafe = await db.all<{ name: string }>(
    "SELECT name FROM pg_settings WHERE name = 'fsync' AND setting = 'off'",
  );
  return unsafe.map(({ name }) => `the server runs with ${name} off, so a power cut can lose or damage the log`);
}

/** Copies one snapshot of the log into a SQLite database, which builds projections of its own. */
export async function copy(db: Database, file: string): Promise<void> {
  const { buildFile } = await import('../sqlite/file.ts');
  return buildFile(file, (target) =>
    db.transaction(async (source) => {
      await source.script('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY');
      for (const [table, rows] of Object.entries(FETCHED_AT_ONCE)) await copyTable(source, target, table, rows);
    }),
  );
}

async function copyTable(source: Sql, target: Sql, table: string, rows: number): Promise<void> {
  // An attempt that an outage cut short may have left some.
  await target.run(`DELETE FROM ${table}`);
  await source.script(`DECLARE all_${table} NO SCROLL CURSOR FOR SELECT * FROM ${table}`);
  const fetch = (): Promise<Record<string, Value>[]> => source.all(`FETCH ${rows} FROM all_${table}`);
  for (let page = await fetch(); page.length > 0; page = await fetch()) await insertRows(target, table, page);
}
