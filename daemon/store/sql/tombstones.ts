import { Person } from '../../../shared/events/values.ts';
import { parseJson } from '../../../shared/json.ts';
import type { Tombstone } from '../../../shared/protocol/views.ts';
import { loadSession } from '../projections/sessions.ts';
import type { Sql } from './engine.ts';

/** Call it while the session is still there. */
export async function leaveTombstone(sql: Sql, session: string, by: Person): Promise<void> {
  if ((await loadSession(sql, session))?.ephemeral) return;
  await sql.run(
    `INSERT INTO tombstones (session, time, person, count, head)
     SELECT session, ?, ?, seq, hash FROM events WHERE session = ? ORDER BY seq DESC LIMIT 1`,
    new Date().toISOString(),
    JSON.stringify(by),
    session,
  );
}

/** One that cannot be read is left out, so its session counts as gone with none. */
export async function tombstonesSince(sql: Sql, time: string): Promise<Tombstone[]> {
  const rows = await sql.all<{ session_id: string; time: string; person: string; count: number; head: string }>(
    'SELECT session AS session_id, time, person, count, head FROM tombstones WHERE time >= ? ORDER BY time',
    time,
  );
  return rows.flatMap(({ person, ...row }) => {
    const { data: by } = Person.safeParse(parseJson(person));
    return by ? { ...row, ...by } : [];
  });
}
