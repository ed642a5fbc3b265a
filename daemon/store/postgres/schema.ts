import { failure } from '../../../shared/errors.ts';
import { areProjectionsCurrent, PROJECTION_TABLES, rebuildProjections } from '../projections/rebuild.ts';
import type { Sql } from '../sql/engine.ts';
import { migrationsAfter } from '../sql/migrations.ts';

/** "annal" in ASCII. */
const MIGRATION_LOCK = 0x616e6e616c;

/** Run in a transaction. Of daemons that start together one does the work, and the others then find it done. */
export async function updateSchema(sql: Sql, label: string): Promise<void> {
  await sql.run('SELECT pg_advisory_xact_lock(?)', MIGRATION_LOCK);
  const tables = await tablesOf(sql);
  if (tables.length === 0) await createSchema(sql, label);
  const current = tables.includes('migrations') ? await versionOf(sql) : 0;
  for (const { version, script } of migrationsAfter('postgres', current, label)) {
    await sql.script(script);
    await sql.run('INSERT INTO migrations (version) VALUES (?)', version);
  }
  const complete = PROJECTION_TABLES.every((table) => tables.includes(table));
  if (!complete || !(await areProjectionsCurrent(sql))) await rebuildProjections(sql, 'postgres');
}

async function tablesOf(sql: Sql): Promise<string[]> {
  const tables = await sql.all<{ name: string }>("SELECT tablename AS name FROM pg_tables WHERE schemaname = 'annal'");
  return tables.map(({ name }) => name);
}

async function versionOf(sql: Sql): Promise<number> {
  const [row] = await sql.all<{ version: number | null }>('SELECT max(version) AS version FROM migrations');
  return row?.version ?? 0;
}

async function createSchema(sql: Sql, label: string): Promise<void> {
  if ((await sql.all("SELECT 1 WHERE current_setting('server_encoding') = 'UTF8'")).length === 0) {
    throw failure(
      `${label} is not in UTF-8, so it cannot hold every text. Create it with "createdb -E UTF8 -T template0".`,
    );
  }
  // IF NOT EXISTS would still ask for the right to create one.
  if ((await sql.all("SELECT 1 FROM pg_namespace WHERE nspname = 'annal'")).length === 0)
    await sql.script('CREATE SCHEMA annal');
}
