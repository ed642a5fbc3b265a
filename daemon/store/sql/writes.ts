import { setImmediate } from 'node:timers/promises';
import { failure, refusal } from '../../../shared/errors.ts';
import type { Person } from '../../../shared/events/values.ts';
import { type Addition, FencedError, type ScrubBatch } from '../event-store.ts';
import { entryOf } from '../projections/entry.ts';
import { forgetSession, Projector } from '../projections/projector.ts';
import { replaceTexts, saveTexts } from '../projections/search.ts';
import { emptySession, type SessionRecord } from '../projections/session-fold.ts';
import { listSessions, loadSession, refuseTakenName } from '../projections/sessions.ts';
import type { StoredEvent } from '../stored-event.ts';
import type { Sql } from './engine.ts';
import { insertEvents, pagesOf, payloadToStore } from './events.ts';
import {
  addStaged,
  discardStaged,
  hideEventsAfter,
  importedSeq,
  markImported,
  type Staging,
  type Writer,
} from './staging.ts';
import { batches } from './statements.ts';
import { leaveTombstone } from './tombstones.ts';

const TEXTS_AT_ONCE = 16;

const endsScratch = ({ type }: StoredEvent): boolean =>
  ['model.responded', 'model.failed', 'turn.ended'].includes(type);

async function sessionAt(sql: Sql, id: string, expectedSeq: number): Promise<SessionRecord> {
  const session = (await loadSession(sql, id)) ?? emptySession(id);
  if (session.last_seq === expectedSeq) return session;
  if (expectedSeq === 0) throw refusal(`the session id ${id} is already in use. Choose another, or resume it with -r.`);
  throw new FencedError(`session ${id} ends at event ${session.last_seq}, not at ${expectedSeq}.`);
}

export async function append(
  { session, write }: Writer,
  expectedSeq: number,
  events: readonly StoredEvent[],
): Promise<void> {
  if (events.length === 0) return;
  const entries = events.map(entryOf);
  await write(async (sql) => {
    const projector = new Projector(await sessionAt(sql, session, expectedSeq));
    await projector.fold(sql, entries);
    if (expectedSeq === 0) await refuseTakenName(sql, projector.session);
    await insertEvents(sql, session, expectedSeq, events);
    await saveTexts(sql, projector.session, entries);
    await projector.save(sql);
    if (events.some(endsScratch)) await sql.run('DELETE FROM scratch WHERE session = ?', session);
  });
}

export async function fork(child: Writer, parent: string, upTo: number, events: readonly StoredEvent[]): Promise<void> {
  const { db, session } = child;
  const before = await loadSession(db, parent);
  if (!before || before.last_seq < upTo) throw refusal(`session ${parent} has no event ${upTo} to fork at.`);
  // A copy of imported events is as foreign as they are, until a `session.imported` follows them.
  const imported = Math.min(await importedSeq(db, parent), upTo);
  const projector = new Projector({ ...(await sessionAt(db, session, 0)), imported_seq: imported });

  async function* pages(): AsyncGenerator<readonly StoredEvent[]> {
    for await (const page of pagesOf(db, parent)) {
      yield page.filter(({ seq }) => seq <= upTo);
      if (page.some(({ seq }) => seq >= upTo)) break;
    }
    yield events;
  }

  const finish = async (sql: Sql): Promise<void> => {
    if ((await loadSession(sql, parent))?.redacted_seq !== before.redacted_seq) {
      throw failure(`session ${parent} was redacted or deleted while it was being forked. Try again.`);
    }
    await refuseTakenName(sql, projector.session);
    if (imported > 0) await markImported(sql, session, imported);
  };

  await addStaged({ writer: child, projector, pages: pages(), finish });
}

export async function importing(writer: Writer, { expectedSeq, pages }: Addition): Promise<Staging> {
  const projector = new Projector(await sessionAt(writer.db, writer.session, expectedSeq));
  async function finish(sql: Sql): Promise<void> {
    const { last_seq } = projector.session;
    if (last_seq === expectedSeq) return;
    projector.session = { ...projector.session, imported_seq: last_seq };
    await projector.yieldName(sql);
    await markImported(sql, writer.session, last_seq);
  }
  return { writer, projector, pages, finish };
}

export async function scrub(writer: Writer, { events: scrubbed, voucher, isLast }: ScrubBatch): Promise<void> {
  const { session, db, write } = writer;
  const record = await sessionAt(db, session, voucher.seq - 1);
  const projector = isLast ? await foldScrubbed(db, session, scrubbed) : new Projector(record);
  await projector.fold(db, [entryOf(voucher)]);
  projector.useBlobsOf(scrubbed.map(entryOf));
  // The slow part goes ahead in short transactions. A crash here leaves the log whole, and to be scrubbed again.
  for (const batch of batches(scrubbed, TEXTS_AT_ONCE)) {
    await write((sql) => replaceTexts(sql, record, batch));
    await setImmediate();
  }
  await write(async (sql) => {
    for (const event of scrubbed) {
      const values = [event.salt, payloadToStore(sql, event), session, event.seq];
      await sql.run('UPDATE events SET salt = ?, payload = ? WHERE session = ? AND seq = ?', ...values);
    }
    await insertEvents(sql, session, voucher.seq - 1, [voucher]);
    if (isLast) await forgetSession(sql, session);
    await projector.yieldName(sql);
    await projector.save(sql);
  });
}

/** Folds the whole session as it will be once `scrubbed` is swapped in. */
async function foldScrubbed(sql: Sql, session: string, scrubbed: readonly StoredEvent[]): Promise<Projector> {
  const replacements = new Map(scrubbed.map((event) => [event.seq, event]));
  const projector = new Projector(emptySession(session, await importedSeq(sql, session)));
  for await (const page of pagesOf(sql, session)) {
    await projector.fold(
      sql,
      page.map((event) => entryOf(replacements.get(event.seq) ?? event)),
    );
  }
  return projector;
}

async function hideSession(sql: Sql, session: string, by: Person): Promise<void> {
  await leaveTombstone(sql, session, by);
  await hideEventsAfter(sql, session, 0);
  await forgetSession(sql, session);
  for (const table of ['imports', 'blob_claims', 'locks'])
    await sql.run(`DELETE FROM ${table} WHERE session = ?`, session);
}

export async function deleteSession(writer: Writer, by: Person, subagents: readonly Writer[]): Promise<void> {
  await writer.write(async (sql) => {
    await hideSession(sql, writer.session, by);
    for (const { session } of subagents)
      if ((await listSessions(sql, { naming: session, limit: 1 })).length === 0) await hideSession(sql, session, by);
  });
  for (const one of [writer, ...subagents]) await discardStaged(one);
}
