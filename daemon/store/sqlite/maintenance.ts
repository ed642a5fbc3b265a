import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { failure, messageOf } from '../../../shared/errors.ts';
import { PACKAGE_ROOT } from '../../../shared/installation.ts';
import type { SqliteDatabase } from './database.ts';
import { BUSY_MS } from './file.ts';

// The index keeps removed text until it is merged. And `secure_delete` clears a removed row, but not the copy that
// the row left behind if it ever moved between pages.
const REWRITE = ["INSERT INTO text_index (text_index) VALUES ('optimize')", 'VACUUM'];

const PURGE_ATTEMPTS = 30;
const PURGE_PAUSE_MS = 100;

export async function purge(db: SqliteDatabase, file: string): Promise<string | null> {
  const rewriteFault = await rewrite(db, file);
  for (let attempt = 0; attempt < PURGE_ATTEMPTS; attempt++) {
    if (await emptyWal(db)) return rewriteFault;
    await setTimeout(PURGE_PAUSE_MS);
  }
  return `another program is reading ${file}, so the old text is still on disk. Close that program, then run "annal daemon stop".`;
}

async function rewrite(db: SqliteDatabase, file: string): Promise<string | null> {
  try {
    for (const statement of REWRITE) await db.alone(() => runOffThread(file, statement));
    return null;
  } catch (error) {
    return `stray copies of the old text may remain until the next redact or delete: ${messageOf(error)}`;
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
  const findings = await runOffThread(file, 'PRAGMA integrity_check(10)').catch((error) => [messageOf(error)]);
  return findings.filter((finding) => finding !== 'ok');
}

export async function copy(file: string, target: string): Promise<void> {
  await runOffThread(file, 'VACUUM INTO ?', target).catch((error) => {
    throw failure(`cannot back up ${file} (${messageOf(error)}). Check the free space, and run "annal doctor".`);
  });
}

// Given as text, since the daemon is one bundled file.
const PROGRAM = `
  const { parentPort, workerData: { driver, file, statement, values } } = require('node:worker_threads');
  const db = new (require(driver))(file, { fileMustExist: true });
  try {
    const prepared = db.prepare(statement);
    parentPort.postMessage({ rows: prepared.reader ? prepared.pluck().all(values) : (prepared.run(values), []) });
  } catch ({ code, message }) {
    parentPort.postMessage({ fault: { code, message } });
  } finally {
    db.close();
  }`;

/** Runs a statement that visits the whole database, on a thread and a connection of its own. Returns the first column. */
export async function runOffThread(file: string, statement: string, ...values: string[]): Promise<string[]> {
  const driver = createRequire(join(PACKAGE_ROOT, 'package.json')).resolve('better-sqlite3');
  const worker = new Worker(PROGRAM, { eval: true, execArgv: [], workerData: { driver, file, statement, values } });
  const [[{ rows, fault }]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
  if (fault) throw Object.assign(new Error(), fault);
  return rows;
}
