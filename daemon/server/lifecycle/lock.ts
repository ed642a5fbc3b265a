import { existsSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type Database from 'better-sqlite3';
import { codeOf, failure, messageOf } from '../../../shared/errors.ts';
import { daemonName, isOnNetwork } from '../../../shared/home.ts';
import { PACKAGE_ROOT } from '../../../shared/installation.ts';
import { openConnection } from '../../store/sqlite/file.ts';
import type { Launch } from './launch.ts';

const PATIENCE_SECONDS = 30;

const inodeOf = (path: string): bigint | undefined => statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;

/** An exclusive SQLite transaction on a file of its own. The system releases it when the process ends, however it ends. */
export class Lock {
  readonly #database: Database.Database;
  readonly #inode: bigint | undefined;

  /** A connection that is garbage-collected closes, so whoever relies on the lock must keep this object. */
  constructor(database: Database.Database) {
    this.#database = database;
    this.#inode = inodeOf(database.name);
  }

  release(): void {
    this.#database.close();
  }

  /** False once the file was removed, as with the whole home: another daemon can then take a new one. */
  isHeld(): boolean {
    return inodeOf(this.#database.name) === this.#inode;
  }
}

/** Waits for a daemon that is on its way out. Null if the lock's holder listens on `socket`. */
export async function takeLock({ home, socket, databaseUrl }: Launch): Promise<Lock | null> {
  // Hosts that share a home have a lock each. What keeps them from one SQLite file is the host's claim.
  const path = join(home, `${daemonName(databaseUrl)}${isOnNetwork(home) ? `@${hostname()}` : ''}.lock`);
  for (const deadline = Date.now() + PATIENCE_SECONDS * 1000; Date.now() < deadline; ) {
    const lock = tryLock(path);
    if (lock) return lock;
    if (await isListening(socket)) return null;
    // Two that try at the same moment can both lose.
    await sleep(5 + Math.random() * 20);
  }
  throw failure(`another daemon holds ${path}, but does not answer. End its process, and try again.`);
}

function tryLock(path: string): Lock | null {
  let database: Database.Database | undefined;
  try {
    database = openConnection(path, { timeout: 0 });
    database.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return new Lock(database);
  } catch (error) {
    database?.close();
    if (codeOf(error) === 'SQLITE_BUSY') return null;
    throw failure(whyNot(error, path));
  }
}

function whyNot(error: unknown, path: string): string {
  // This is the daemon's first use of SQLite, and so where a native module that does not fit shows.
  if (['ERR_DLOPEN_FAILED', 'MODULE_NOT_FOUND'].includes(codeOf(error) ?? '')) {
    const cure = `cd "${sqliteInstalledIn()}" && npm rebuild better-sqlite3`;
    return `better-sqlite3 is not built for this Node (${process.version}). Run: ${cure}`;
  }
  return `cannot lock ${path} (${messageOf(error)}). It holds no data: remove it, and check that the disk has room.`;
}

/** As another project's dependency, Annal shares that project's `node_modules`. */
function sqliteInstalledIn(): string {
  for (let folder = PACKAGE_ROOT; folder !== '/'; folder = dirname(folder)) {
    if (existsSync(join(folder, 'node_modules/better-sqlite3'))) return folder;
  }
  return PACKAGE_ROOT;
}

function isListening(path: string): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(path, () => {
      socket.destroy();
      resolve(true);
    }).on('error', () => resolve(false));
  });
}
