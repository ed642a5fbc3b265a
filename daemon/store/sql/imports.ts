import type { Sql } from './engine.ts';
import { insertRows } from './statements.ts';

// An import adds no event, so that the head stays the export's. That it happened is therefore kept beside the log.

/** The last event of the session that came from an export, or 0. */
export async function importedSeq(sql: Sql, session: string): Promise<number> {
  const [row] = await sql.all<{ seq: number }>('SELECT seq FROM imports WHERE session = ?', session);
  return row?.seq ?? 0;
}

export function markImported(sql: Sql, session: string, seq: number): Promise<void> {
  return insertRows(sql, 'imports', [{ session, seq }], ['session']);
}
