import { refusal } from '../../../shared/errors.ts';
import type { SessionEnd, SessionFilter, SessionRow } from '../event-store.ts';
import type { Sql } from '../sql/engine.ts';
import { allOf, insertRows, startsWith } from '../sql/statements.ts';
import { type SessionRecord, stateOf } from './session-fold.ts';

export async function loadSession(sql: Sql, id: string): Promise<SessionRecord | undefined> {
  const [session] = await sql.all<SessionRecord>('SELECT * FROM sessions WHERE id = ?', id);
  return session;
}

export function saveSession(sql: Sql, session: SessionRecord): Promise<void> {
  return insertRows(sql, 'sessions', [{ ...session, state: stateOf(session) }], ['id']);
}

export async function isNameTaken(sql: Sql, { id, name }: SessionRecord): Promise<boolean> {
  return name !== null && (await sql.all('SELECT 1 FROM sessions WHERE name = ? AND id <> ?', name, id)).length > 0;
}

export async function refuseTakenName(sql: Sql, session: SessionRecord): Promise<void> {
  if (await isNameTaken(sql, session)) {
    throw refusal(
      `the session name "${session.name}" is already in use. Choose another, or resume that session with -r.`,
    );
  }
}

/** Naming a session does not make it a subagent: it must name that owner too. */
const LINKS = 'subagents JOIN sessions AS child ON child.id = agent AND child.owner = subagents.owner';

export async function listSessions(sql: Sql, filter: SessionFilter = {}): Promise<SessionRow[]> {
  const { id, idPrefix, name, cwd, state, questionPrefix, expiredBy, namedBy, naming } = filter;
  const [where, ...values] = allOf(
    id !== undefined && ['id = ?', id],
    idPrefix !== undefined && startsWith('id', idPrefix),
    name !== undefined && ['name = ?', name],
    // An export may claim any directory, and has none here until it is resumed.
    cwd !== undefined && ['cwd = ? AND imported_seq = 0', cwd],
    state !== undefined && ['state = ?', state],
    // A subagent's question is asked again by its root, under the same id.
    questionPrefix !== undefined &&
      allOf(startsWith('question', questionPrefix), ['imported_seq = 0 AND owner IS NULL']),
    expiredBy !== undefined && ['expires <= ? AND imported_seq = 0', expiredBy],
    filter.listed !== undefined && ['owner IS NULL AND ephemeral = 0'],
    filter.ephemeral !== undefined && ['owner IS NULL AND ephemeral = 1'],
    namedBy !== undefined && [`id IN (SELECT agent FROM ${LINKS} WHERE session = ?)`, namedBy],
    naming !== undefined && [`id IN (SELECT session FROM ${LINKS} WHERE agent = ?)`, naming],
  );
  // A directory's latest session is the one last written to, whatever the clock has done.
  const byTime = cwd === undefined ? 'updated DESC,' : '';
  const sessions = await sql.all<SessionRecord>(
    `SELECT * FROM sessions WHERE ${where}
     ORDER BY ${byTime} (SELECT position FROM events WHERE session = sessions.id AND seq = updated_seq) DESC LIMIT ?`,
    ...values,
    filter.limit ?? Number.MAX_SAFE_INTEGER,
  );
  return sessions.map(rowOf);
}

export function listEnds(sql: Sql, before?: string): Promise<SessionEnd[]> {
  if (before === undefined)
    return sql.all('SELECT id, last_seq AS seq, head AS hash FROM sessions WHERE ephemeral = 0 ORDER BY updated');
  return sql.all(
    `SELECT id, seq, hash FROM sessions CROSS JOIN events WHERE ephemeral = 0 AND session = id AND seq = (
       SELECT seq FROM events WHERE session = id AND seq <= last_seq AND time < ? ORDER BY seq DESC LIMIT 1
     ) ORDER BY updated`,
    before,
  );
}

export async function tally(sql: Sql): Promise<string> {
  return JSON.stringify(await sql.all('SELECT count(*), sum(last_seq), max(updated) FROM sessions'));
}

function rowOf(session: SessionRecord): SessionRow {
  const { id, name, cwd, updated, head, parent, owner } = session;
  const imported = session.imported_seq > 0;
  return {
    id,
    name,
    cwd,
    state: stateOf(session),
    title: session.title ?? '',
    updated,
    lastSeq: session.last_seq,
    head,
    question: imported ? null : session.question,
    askedSeq: session.asked_seq,
    parent,
    owner,
    ephemeral: session.ephemeral === 1,
    imported,
  };
}
