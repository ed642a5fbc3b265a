import { setImmediate } from 'node:timers/promises';
import type { SearchHit } from '../../../shared/protocol/views.ts';
import type { Engine, Sql } from '../sql/engine.ts';
import { EVENT_COLUMNS, type EventRow, eventOf } from '../sql/events.ts';
import { batches, insertRows, placeholders } from '../sql/statements.ts';
import type { StoredEvent } from '../stored-event.ts';
import { entryOf, type Projected } from './entry.ts';
import { foldCase, passagesOf, snippetOf } from './search-text.ts';
import type { SessionRecord } from './session-fold.ts';

const HITS_PER_READ = 64;

/** Taking an ephemeral session's text out of the index again would mean rewriting all of that. */
export async function saveTexts(
  sql: Sql,
  { id: session, ephemeral }: SessionRecord,
  entries: readonly Projected[],
): Promise<void> {
  if (ephemeral) return;
  const rows = entries.map(({ stored, event }) => ({
    session,
    seq: stored.seq,
    folded: foldCase(
      passagesOf(event)
        .map(({ text }) => text)
        .join('\n'),
    ),
  }));
  await insertRows(
    sql,
    'texts',
    rows.filter(({ folded }) => folded !== ''),
  );
}

export async function replaceTexts(sql: Sql, session: SessionRecord, events: readonly StoredEvent[]): Promise<void> {
  for (const { seq } of events) await sql.run('DELETE FROM texts WHERE session = ? AND seq = ?', session.id, seq);
  await saveTexts(sql, session, events.map(entryOf));
}

export async function search({ db, containing }: Engine, text: string): Promise<SearchHit[]> {
  if (text === '') return [];
  const folded = foldCase(text);
  const [where, ...values] = containing(folded);
  const matches = await db.all<{ position: number }>(
    `SELECT position FROM texts
     CROSS JOIN events CROSS JOIN sessions
     WHERE ${where} AND events.session = texts.session AND events.seq = texts.seq
       AND sessions.id = texts.session AND texts.seq <= last_seq
     ORDER BY time DESC, position DESC`,
    ...values,
  );
  const hits: SearchHit[] = [];
  for (const batch of batches(matches, HITS_PER_READ)) {
    const positions = batch.map(({ position }) => position);
    hits.push(...(await hitsAt(db, positions, folded)));
  }
  return hits;
}

/** The log itself has the last word, since `texts` has lost the letter case, and of a long text all but its trigrams. */
async function hitsAt(sql: Sql, positions: number[], folded: string): Promise<SearchHit[]> {
  const events = await sql.all<EventRow & { session: string }>(
    `SELECT session, ${EVENT_COLUMNS} FROM events WHERE position IN (${placeholders(positions)})
     ORDER BY time DESC, position DESC`,
    ...positions,
  );
  const hits: SearchHit[] = [];
  for (const stored of events.map(eventOf)) {
    for (const { kind, text } of passagesOf(entryOf(stored).event)) {
      const snippet = snippetOf(text, folded);
      if (snippet === null) continue;
      hits.push({ session_id: stored.session, seq: stored.seq, snippet, kind });
      break;
    }
    await setImmediate();
  }
  return hits;
}
