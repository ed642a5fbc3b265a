import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { PACKAGE_ROOT } from '../../../shared/installation.ts';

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
