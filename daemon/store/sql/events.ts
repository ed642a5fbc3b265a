import { refusal } from '../../../shared/errors.ts';
import { type Head, readEvents } from '../event-store.ts';
import type { StoredEvent } from '../stored-event.ts';
import { type Condition, type Sql, storable } from './engine.ts';
import { allOf, insertRows, placeholders } from './statements.ts';

const PAGE_EVENTS = 256;
const PAGE_BYTES = 1024 * 1024;

export const EVENT_COLUMNS = 'events.seq, origin, type, version, time, actor, command, salt, payload, digest, hash';

export type EventRow = Omit<StoredEvent, 'payload'> & { payload: string | Buffer };

/** Their text is in an earlier event too, where `sqlite3` can read it. */
const REPEATING = ['message.added', 'model.requested', 'turn.ended'];

/** A short session is left as it is, so that a plain call never loads zlib. */
const isWorthCompressing = ({ type, seq, payload }: StoredEvent): boolean =>
  REPEATING.includes(type) && payload.length > (seq <= 16 ? 32 * 1024 : 1024);

const zlib = (): typeof import('node:zlib') => process.getBuiltinModule('node:zlib');

export const payloadToStore = (sql: Sql, event: StoredEvent): string | Buffer =>
  sql.compresses && isWorthCompressing(event) ? zlib().deflateSync(event.payload, { level: 3 }) : event.payload;

export function eventOf<Row extends EventRow>(row: Row): Row & StoredEvent {
  if (typeof row.payload === 'string') return { ...row, payload: row.payload };
  try {
    return { ...row, payload: zlib().inflateSync(row.payload).toString() };
  } catch {
    // Someone has stored other bytes there. It must still be read, to be found faulty.
    return { ...row, payload: row.payload.toString() };
  }
}

const UNSTAGED = 'NOT EXISTS (SELECT 1 FROM staged WHERE staged.session = events.session AND staged.seq < events.seq)';

export async function readPage(
  sql: Sql,
  session: string,
  after: number,
  types?: readonly string[],
): Promise<StoredEvent[]> {
  if (types?.length === 0) return [];
  const wanted = allOf(
    ['session = ? AND seq > CAST(? AS BIGINT)', session, after],
    ['seq <= coalesce((SELECT seq FROM staged WHERE session = ?), 2147483647)', session],
    types !== undefined && [`type IN (${placeholders(types)})`, ...types],
  );
  const size = await pageSize(sql, wanted);
  if (size === 0) return [];
  const [where, ...values] = wanted;
  const rows = await sql.all<EventRow>(
    `SELECT ${EVENT_COLUMNS} FROM events WHERE ${where} ORDER BY seq LIMIT ?`,
    ...values,
    size,
  );
  const page: StoredEvent[] = [];
  let room = PAGE_BYTES;
  for (const row of rows) {
    const event = eventOf(row);
    page.push(event);
    // What was compressed has taken more room than was counted for it.
    room -= event.payload.length;
    if (room < 0) break;
  }
  return page;
}

export function pagesOf(sql: Sql, session: string): AsyncGenerator<StoredEvent[]> {
  return readEvents({ read: (id, after) => readPage(sql, id, after) }, session);
}

/** How many of the next events fit in a page. Both engines know a payload's length without reading it. */
async function pageSize(sql: Sql, [where, ...values]: Condition, limit = PAGE_EVENTS): Promise<number> {
  const [page] = await sql.all<{ events: number; bytes: number }>(
    `SELECT count(*) AS events, coalesce(sum(bytes), 0) AS bytes
     FROM (SELECT octet_length(payload) AS bytes FROM events WHERE ${where} ORDER BY seq LIMIT ?) AS page`,
    ...values,
    limit,
  );
  if (!page || page.events <= 1 || page.bytes <= PAGE_BYTES) return page?.events ?? 0;
  return pageSize(sql, [where, ...values], Math.ceil(page.events / 2));
}

/** `events` must carry on from `after` without a gap. */
export async function insertEvents(
  sql: Sql,
  session: string,
  after: number,
  events: readonly StoredEvent[],
): Promise<void> {
  const rows = events.map((event, index) => {
    const { seq, origin, type, version, time, actor, command, salt, digest, hash, payload } = event;
    if (seq !== after + index + 1)
      throw refusal(`event ${seq} cannot follow event ${after + index} of session ${session}.`);
    if ([type, time, command, payload].some((text) => text !== storable(text))) {
      throw refusal(
        `event ${seq} of session ${session} holds an unescaped NUL or half a character, and cannot be stored.`,
      );
    }
    return {
      session,
      seq,
      origin,
      type,
      version,
      time,
      actor,
      command,
      salt,
      digest,
      hash,
      payload: payloadToStore(sql, event),
    };
  });
  await insertRows(sql, 'events', rows);
}

/** Hops from one session to the next in the index, where DISTINCT would visit every event. */
const IDS = `WITH RECURSIVE ids (id) AS (
  SELECT min(session) FROM events
  UNION ALL SELECT (SELECT min(session) FROM events WHERE session > id) FROM ids WHERE id IS NOT NULL
)`;

export async function sessionIds(sql: Sql): Promise<string[]> {
  const rows = await sql.all<{ id: string }>(
    `${IDS} SELECT id FROM ids WHERE id IS NOT NULL AND id NOT IN (SELECT session FROM staged WHERE seq = 0)`,
  );
  return rows.map(({ id }) => id);
}

/** One statement, so that it sees one state of the log. */
export async function heads(sql: Sql): Promise<Head[]> {
  const rows = await sql.all<EventRow & Omit<Head, 'first'>>(
    `${IDS}, ends AS MATERIALIZED (
       SELECT id, (SELECT min(seq) FROM events WHERE session = id) AS start, (
         SELECT max(seq) FROM events
         WHERE session = id AND seq <= coalesce((SELECT seq FROM staged WHERE session = id), 2147483647)
       ) AS count FROM ids
     )
     SELECT id, count, (SELECT hash FROM events WHERE session = id AND seq = count) AS head, ${EVENT_COLUMNS}
     FROM ends JOIN events ON session = id AND seq = start WHERE count IS NOT NULL ORDER BY id`,
  );
  return rows.map(({ id, count, head, ...first }) => ({ id, count, head, first: eventOf(first) }));
}

export async function findCommand(sql: Sql, command: string): Promise<StoredEvent | null> {
  // Repeats the condition of the index events_by_command, which is used only then.
  const [first] = await sql.all<EventRow>(
    `SELECT ${EVENT_COLUMNS} FROM events WHERE command = ? AND origin = session
       AND (type IN ('prompt.received', 'cancel.requested', 'failure.reported', 'approval.given', 'approval.refused')
         OR (type = 'state.saved' AND actor = 'tool') OR (type = 'mode.changed' AND actor = 'user'))
       AND ${UNSTAGED} ORDER BY position LIMIT 1`,
    command,
  );
  return first ? eventOf(first) : null;
}
