import { setImmediate } from 'node:timers/promises';
import { entryOf } from '../projections/entry.ts';
import type { Projector } from '../projections/projector.ts';
import { saveTexts } from '../projections/search.ts';
import type { StoredEvent } from '../stored-event.ts';
import type { Engine, Sql } from './engine.ts';
import { insertEvents } from './events.ts';
import { insertRows } from './statements.ts';

// One long transaction would hold up every other session. So a large change is made in many short ones, to events
// that a row in `staged` hides, and takes effect when that row comes or goes.

/** Transactions under one session's lease. */
export type Writer = { session: string; db: Sql; write<T>(work: (sql: Sql) => Promise<T>): Promise<T> };

/** Each table and its bulky column. One transaction removes at most so many rows, and stops once it has so many bytes. */
const REMOVED = { texts: 'folded', events: 'payload' };
const [ROWS_AT_ONCE, BYTES_AT_ONCE] = [256, 512 * 1024];

export function writerOf(engine: Engine, session: string, epoch: number): Writer {
  return { session, db: engine.db, write: (work) => engine.write(session, epoch, work) };
}

export async function hideEventsAfter(sql: Sql, session: string, seq: number): Promise<void> {
  await sql.run('INSERT INTO staged (session, seq) VALUES (?, ?)', session, seq);
}

/** One session's share of a change. `finish` runs in the transaction that reveals its `pages`, and may refuse. */
export type Staging = {
  writer: Writer;
  projector: Projector;
  pages: AsyncIterable<readonly StoredEvent[]>;
  finish(sql: Sql): Promise<void>;
};

async function stage({ writer: { session, db, write }, projector, pages }: Staging): Promise<void> {
  await write((sql) => hideEventsAfter(sql, session, projector.session.last_seq));
  for await (const page of pages) {
    const [entries, after] = [page.map(entryOf), projector.session.last_seq];
    await projector.fold(db, entries);
    await write(async (sql) => {
      await insertEvents(sql, session, after, page);
      await saveTexts(sql, projector.session, entries);
    });
    await setImmediate();
  }
}

/** Adds all of the pages to the log, or none. */
export async function addStaged(first: Staging, others: readonly Staging[] = []): Promise<void> {
  const all = [first, ...others];
  try {
    for (const one of all) await stage(one);
    await first.writer.write(async (sql) => {
      for (const { writer, projector, finish } of all) {
        await finish(sql);
        if (projector.session.last_seq > 0) await projector.save(sql);
        await sql.run('DELETE FROM staged WHERE session = ?', writer.session);
      }
    });
  } catch (error) {
    // If this fails too, the events stay hidden until the session's next write or the next start removes them.
    for (const { writer } of all) await discardStaged(writer).catch(() => undefined);
    throw error;
  }
}

export async function discardStaged({ session, db, write }: Writer): Promise<void> {
  const [staged] = await db.all<{ seq: number }>('SELECT seq FROM staged WHERE session = ?', session);
  if (!staged) return;
  for (const [table, bulk] of Object.entries(REMOVED)) {
    const statement = `DELETE FROM ${table} WHERE session = ? AND seq IN (
      SELECT seq FROM (SELECT seq, sum(bytes) OVER (ORDER BY seq DESC) - bytes AS bytes_before FROM (
        SELECT seq, coalesce(octet_length(${bulk}), 0) AS bytes FROM ${table}
        WHERE session = ? AND seq > ? ORDER BY seq DESC LIMIT ${ROWS_AT_ONCE}
      ) AS last) AS sized WHERE bytes_before < ${BYTES_AT_ONCE})`;
    while ((await write((sql) => sql.run(statement, session, session, staged.seq))) > 0) await setImmediate();
  }
  await write((sql) => sql.run('DELETE FROM staged WHERE session = ?', session));
}

/** Clears away what daemons left staged when they died. Call it before this daemon takes any lease. */
export async function discardAbandoned(engine: Engine): Promise<void> {
  for (const { session } of await engine.db.all<{ session: string }>('SELECT session FROM staged')) {
    const epoch = await engine.acquire(session);
    if (epoch === null) continue;
    await discardStaged(writerOf(engine, session, epoch));
    await engine.release(session, epoch);
  }
}

// An import adds no event, so that the head stays the export's. That it happened is therefore kept beside the log.

/** The last event of the session that came from an export, or 0. */
export async function importedSeq(sql: Sql, session: string): Promise<number> {
  const [row] = await sql.all<{ seq: number }>('SELECT seq FROM imports WHERE session = ?', session);
  return row?.seq ?? 0;
}

export function markImported(sql: Sql, session: string, seq: number): Promise<void> {
  return insertRows(sql, 'imports', [{ session, seq }], ['session']);
}
