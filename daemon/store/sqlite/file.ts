import { renameSync, statSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { createRequire } from 'node:module';
import Sqlite from 'better-sqlite3';
import { failure } from '../../../shared/errors.ts';
import { areProjectionsCurrent, PROJECTION_TABLES, rebuildProjections } from '../projections/rebuild.ts';
import type { Sql } from '../sql/engine.ts';
import { migrationsAfter } from '../sql/migrations.ts';
import { SqliteDatabase } from './database.ts';
import { damaged, explained } from './errors.ts';
import { newStamp, setForeignWalAside } from './file-guard.ts';

/** How long a write waits for another program's lock. The whole daemon waits with it. */
export const BUSY_MS = 2000;

const PAGE_BYTES = 4096;

const SETTINGS =
  'PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA cache_size = -4000';

const sizeOf = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.size;

/** The driver is bundled, so it cannot find its native module by its own path. */
export function openConnection(file: string, options: Sqlite.Options = {}): Sqlite.Database {
  const nativeBinding = createRequire(import.meta.url).resolve('better-sqlite3/build/Release/better_sqlite3.node');
  return new Sqlite(file, { ...options, nativeBinding });
}

/** Opens the database, new or old, and brings its schema up to date. One that cannot be used is left untouched. */
export async function openFile(file: string): Promise<SqliteDatabase> {
  let db: SqliteDatabase | undefined;
  try {
    await prepareFile(file);
    db = new SqliteDatabase(openConnection(file, { fileMustExist: true, timeout: BUSY_MS }));
    await db.alone((sql) => refuseUnusable(sql, file));
    await db.script(SETTINGS);
    db.guardFiles();
    // Looking first lets a full disk be read.
    if (!(await db.alone((sql) => isCurrent(sql, file)))) await db.transaction((sql) => updateSchema(sql, file));
    return db;
  } catch (error) {
    await db?.close();
    throw explained(error, file);
  }
}

/** Makes a database of an empty file, with what `fill` puts in its log. A crash on the way spoils the file. */
export async function buildFile(file: string, fill?: (sql: Sql) => Promise<void>): Promise<void> {
  const db = new SqliteDatabase(openConnection(file));
  try {
    await db.script('PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF');
    await db.transaction(async (sql) => {
      await migrate(sql, file);
      await fill?.(sql);
      await rebuildProjections(sql, 'sqlite');
    });
    await db.script(`${newStamp()}; PRAGMA journal_mode = WAL`);
  } finally {
    await db.close();
  }
  const handle = await open(file, 'r+');
  await handle.sync().finally(() => handle.close());
}

async function prepareFile(file: string): Promise<void> {
  const size = sizeOf(file);
  if (size && sizeOf(`${file}-wal`)) setForeignWalAside(file);
  const hasWal = Boolean(sizeOf(`${file}-wal`));
  if (size === 0) throw damaged(file, 'it is empty');
  if (size === undefined && hasWal) {
    throw failure(
      `${file} is missing, but ${file}-wal holds its latest events. Put it back, or move that file away too.`,
    );
  }
  if (size === undefined) await create(file);
  else if (hasWal) await inspectReadOnly(file);
  // SQLite notices a missing page, but fills out a partial one with zeros.
  else if (size % PAGE_BYTES !== 0) throw damaged(file, 'it ends in the middle of a page');
}

/** A new database gets its name only when it is whole, so an empty or partial one always means damage. */
async function create(file: string): Promise<void> {
  const draft = `${file}.new`;
  writeFileSync(draft, '', { mode: 0o600 });
  await buildFile(draft);
  renameSync(draft, file);
}

/** Closing a writable connection would move the write-ahead log into a file that is about to be refused. */
async function inspectReadOnly(file: string): Promise<void> {
  const db = new SqliteDatabase(openConnection(file, { readonly: true }));
  await db.alone((sql) => refuseUnusable(sql, file)).finally(() => db.close());
}

async function versionOf(sql: Sql): Promise<number> {
  const [row] = await sql.all<{ user_version: number }>('PRAGMA user_version');
  return row?.user_version ?? 0;
}

async function tablesOf(sql: Sql): Promise<string[]> {
  const tables = await sql.all<{ name: string }>("SELECT name FROM sqlite_schema WHERE type = 'table'");
  return tables.map(({ name }) => name);
}

async function refuseUnusable(sql: Sql, file: string): Promise<void> {
  const version = await versionOf(sql);
  migrationsAfter('sqlite', version, `the database ${file}`);
  if (version < 1 || !(await tablesOf(sql)).includes('events')) throw damaged(file, 'it holds no Annal log');
}

async function migrate(sql: Sql, file: string): Promise<void> {
  for (const { version, script } of migrationsAfter('sqlite', await versionOf(sql), file)) {
    await sql.script(`${script}; PRAGMA user_version = ${version}`);
  }
}

async function hasProjections(sql: Sql): Promise<boolean> {
  const tables = await tablesOf(sql);
  return [...PROJECTION_TABLES, 'text_index'].every((table) => tables.includes(table)) && areProjectionsCurrent(sql);
}

const isCurrent = async (sql: Sql, file: string): Promise<boolean> =>
  migrationsAfter('sqlite', await versionOf(sql), file).length === 0 && hasProjections(sql);

async function updateSchema(sql: Sql, file: string): Promise<void> {
  await migrate(sql, file);
  if (!(await hasProjections(sql))) await rebuildProjections(sql, 'sqlite');
}
