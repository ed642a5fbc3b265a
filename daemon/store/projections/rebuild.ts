import type { Sql } from '../sql/engine.ts';
import { pagesOf, sessionIds } from '../sql/events.ts';
import { type Dialect, readScript } from '../sql/migrations.ts';
import { importedSeq } from '../sql/staging.ts';
import { entryOf } from './entry.ts';
import { Projector } from './projector.ts';
import { saveTexts } from './search.ts';
import { emptySession } from './session-fold.ts';

/** Raise it, and add a migration to keep older programs out, when a fold or `projections.sql` changes. */
const PROJECTIONS_VERSION = 3;

export const PROJECTION_TABLES = ['projections', 'sessions', 'subagents', 'runs', 'blob_uses', 'snapshots', 'texts'];

/** Whether the tables, which must all exist, were filled by these folds and have not been emptied since. */
export async function areProjectionsCurrent(sql: Sql): Promise<boolean> {
  const current = await sql.all(
    `SELECT 1 FROM projections WHERE version = ?
       AND (EXISTS (SELECT 1 FROM sessions) OR NOT EXISTS (SELECT 1 FROM events))`,
    PROJECTIONS_VERSION,
  );
  return current.length > 0;
}

export async function rebuildProjections(sql: Sql, dialect: Dialect): Promise<void> {
  await sql.script(readScript(dialect, 'projections.sql'));
  const sessions = [];
  for (const id of await sessionIds(sql)) sessions.push(emptySession(id, await importedSeq(sql, id)));
  // Imported sessions come last, so that none takes a name from a session that was begun here.
  for (const session of sessions.sort((a, b) => a.imported_seq - b.imported_seq)) {
    const projector = new Projector(session);
    for await (const page of pagesOf(sql, session.id)) {
      const entries = page.map(entryOf);
      await projector.fold(sql, entries);
      await saveTexts(sql, projector.session, entries);
    }
    await projector.yieldName(sql);
    await projector.save(sql);
  }
  await sql.run('INSERT INTO projections (version) VALUES (?)', PROJECTIONS_VERSION);
}
