// Work that visits the whole database. It is done by a process of its own, so that no session waits for it.
import { execFile } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { setImmediate, setTimeout } from 'node:timers/promises';
import { failure, messageOf } from '../../../shared/errors.ts';
import { unbundled } from '../../../shared/installation.ts';
import type { SqliteDatabase } from './database.ts';
import { BUSY_MS } from './file.ts';
import { newStamp } from './file-guard.ts';

const PAUSE_MS = 100;
const READER_PATIENCE_MS = 3000;
const REWRITE_PATIENCE_MS = 5000;
const INDEX_PAGES_AT_ONCE = 200;

/** Clears removed text out of the file. `mark` is a file that is there for as long as a rewrite is due. */
export async function purge(db: SqliteDatabase, file: string, mark: string): Promise<string | null> {
  let warning: string | null = null;
  try {
    writeFileSync(mark, '', { mode: 0o600 });
    await mergeIndex(db);
    if (await rewrite(db, file)) rmSync(mark, { force: true });
    else
      warning = 'other sessions are at work, so stray copies of the old text may remain in the file until they pause.';
  } catch (error) {
    warning = `stray copies of the old text may remain until the file can be rewritten: ${messageOf(error)}`;
  }
  return (await purgeWal(db, file)) ?? warning;
}

/** Leaves the rewrite, which only a rare stray copy needs, to a pause. */
export function purgeQuickly(db: SqliteDatabase, file: string, mark: string): Promise<string | null> {
  writeFileSync(mark, '', { mode: 0o600 });
  return purgeWal(db, file);
}

async function purgeWal(db: SqliteDatabase, file: string): Promise<string | null> {
  for (let waited = 0; waited < READER_PATIENCE_MS; waited += PAUSE_MS) {
    if (await emptyWal(db)) return null;
    await setTimeout(PAUSE_MS);
  }
  return `another program is reading ${file}, so the old text is still on disk. Close that program, then run "annal daemon stop".`;
}

/** The index keeps removed text until it is merged. A negative count begins a merge of all of it. */
async function mergeIndex(db: SqliteDatabase): Promise<void> {
  const changes = 'SELECT total_changes() AS count';
  for (let [pages, merged] = [-INDEX_PAGES_AT_ONCE, true]; merged; pages = INDEX_PAGES_AT_ONCE) {
    merged = await db.transaction(async (sql) => {
      const [before] = await sql.all<{ count: number }>(changes);
      await sql.run(`INSERT INTO text_index (text_index, rank) VALUES ('merge', ${pages})`);
      const [after] = await sql.all<{ count: number }>(changes);
      return (after?.count ?? 0) - (before?.count ?? 0) > 1;
    });
    await setImmediate();
  }
}

/**
 * `secure_delete` clears a removed row, but not the copy that the row left behind if it ever moved between pages.
 * Only a rewrite does, and nothing can be written meanwhile. So it gives way to any session. False if it always had to.
 */
async function rewrite(db: SqliteDatabase, file: string): Promise<boolean> {
  const attempt = (recalled: AbortSignal): Promise<boolean> =>
    runApart(file, 'VACUUM', [], recalled).then(
      () => true,
      (error: unknown) => !recalled.aborted && Promise.reject(error),
    );
  // Or the next commit here would copy the whole new file into place, on the daemon's only thread.
  await db.script('PRAGMA wal_autocheckpoint = 0');
  try {
    const deadline = performance.now() + REWRITE_PATIENCE_MS;
    let isDone = await db.lend(attempt);
    for (; !isDone && performance.now() < deadline; await setTimeout(PAUSE_MS)) {
      if (db.msSinceWrite > 2 * PAUSE_MS) isDone = await db.lend(attempt);
    }
    await runApart(file, 'PRAGMA wal_checkpoint(PASSIVE)');
    return isDone;
  } finally {
    await db.script('PRAGMA wal_autocheckpoint = 1000');
  }
}

/** Fails, rather than waits, while a reader still needs the log. */
function emptyWal(db: SqliteDatabase): Promise<boolean> {
  return db.alone(async (sql) => {
    await sql.script('PRAGMA busy_timeout = 0');
    const [result] = await sql
      .all<{ busy: number }>('PRAGMA wal_checkpoint(TRUNCATE)')
      .finally(() => sql.script(`PRAGMA busy_timeout = ${BUSY_MS}`));
    return result?.busy === 0;
  });
}

export async function check(file: string): Promise<string[]> {
  const findings = await runApart(file, 'PRAGMA integrity_check(10)').catch((error) => [messageOf(error)]);
  return findings.filter((finding) => finding !== 'ok');
}

/** For a copy, which must not pass for the database that it was made from. */
export const restamp = (file: string): Promise<unknown> => runApart(file, newStamp());

export async function copy(file: string, target: string): Promise<void> {
  try {
    await runApart(file, 'VACUUM INTO ?', [target]);
    await restamp(target);
  } catch (error) {
    throw failure(`cannot back up ${file} (${messageOf(error)}). Check the free space, and run "annal doctor".`);
  }
}

// Given as text, since the daemon is one bundled file.
const PROGRAM = `
  const [driver, file, statement, ...values] = process.argv.slice(1);
  try {
    const db = new (require(driver))(file, { fileMustExist: true });
    db.exec('PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = FULL');
    const prepared = db.prepare(statement);
    if (prepared.reader) console.log(prepared.pluck().all(values).join('\\n'));
    else prepared.run(values);
    db.close();
  } catch ({ message }) {
    console.error(message);
    process.exitCode = 1;
  }`;

/** Runs a statement in another process, which unlike a thread can be ended at any moment. Returns the first column. */
function runApart(file: string, statement: string, values: string[] = [], stop?: AbortSignal): Promise<string[]> {
  const driver = unbundled().resolve('better-sqlite3');
  return new Promise((resolve, reject) => {
    const child = execFile(
      process.execPath,
      ['-e', PROGRAM, driver, file, statement, ...values],
      (error, out, complaint) =>
        error ? reject(new Error(complaint.trim() || 'its process was ended')) : resolve(out.trim().split('\n')),
    );
    // Not the option `signal`, which settles before the process has let go of its locks.
    stop?.addEventListener('abort', () => child.kill('SIGKILL'));
  });
}
