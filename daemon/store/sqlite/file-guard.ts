// SQLite keeps writing to a file that has been removed, and applies a write-ahead log to whatever database has its name.
// To tell files apart, a database has a stamp in its header: random at first, and one higher after each transaction.
import { randomInt } from 'node:crypto';
import {
  appendFileSync,
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import type Sqlite from 'better-sqlite3';

// From https://sqlite.org/fileformat2.html. The stamp is the header's "application id".
const STAMP_AT = 68;
const WAL = { header: 32, magic: 0x377f0682, pageSizeAt: 8, saltAt: 16, frameHeader: 24, frameSaltAt: 8 };

export const newStamp = (): string => `PRAGMA application_id = ${randomInt(1, 2 ** 30)}`;

/** 0 past the end of the file. */
function numberAt(descriptor: number, offset: number): number {
  const bytes = Buffer.alloc(4);
  readSync(descriptor, bytes, 0, 4, offset);
  return bytes.readUInt32BE();
}

/** The stamp in each copy of the first page that a write-ahead log holds. */
function stampsIn(wal: number): number[] {
  const stamps: number[] = [];
  const [salt, size] = [numberAt(wal, WAL.saltAt), fstatSync(wal).size];
  const frame = WAL.frameHeader + numberAt(wal, WAL.pageSizeAt);
  for (let at = WAL.header; at + frame <= size && numberAt(wal, at + WAL.frameSaltAt) === salt; at += frame) {
    if (numberAt(wal, at) === 1) stamps.push(numberAt(wal, at + WAL.frameHeader + STAMP_AT));
  }
  return stamps;
}

/** A name beside the database, for something that is taken out of use and must not be lost. */
export const keptName = (file: string): string => `${file}.replaced-${new Date().toISOString().replace(/[-:.]/g, '')}`;

export const keptFiles = (file: string): string[] =>
  readdirSync(dirname(file))
    .map((name) => join(dirname(file), name))
    .filter((path) => path.startsWith(`${file}.replaced-`));

/** Call it only while this process has no connection to the file, since closing any descriptor drops SQLite's locks. */
export function setForeignWalAside(file: string): void {
  const [database, wal] = [openSync(file, 'r'), openSync(`${file}-wal`, 'r')];
  const [stamp, stamps] = [numberAt(database, STAMP_AT), stampsIn(wal)];
  for (const descriptor of [database, wal]) closeSync(descriptor);
  if (stamps.length === 0 || stamps.some((other) => other === stamp || other === stamp + 1)) return;
  const kept = `${keptName(file)}-wal`;
  renameSync(`${file}-wal`, kept);
  rmSync(`${file}-shm`, { force: true });
  leaveNotice(
    file,
    `${file} was replaced. The latest events of the database that was there before were not applied to it, and are kept in ${kept}.`,
  );
}

/** For the next client, which may come to another daemon. */
function leaveNotice(file: string, text: string): void {
  try {
    appendFileSync(`${file}-notices`, `${text}\n`, { mode: 0o600 });
  } catch {
    // The disk is full, or the whole home is gone.
  }
}

export function takeNotices(file: string): string[] {
  if (!existsSync(`${file}-notices`)) return [];
  const notices = readFileSync(`${file}-notices`, 'utf8').split('\n').filter(Boolean);
  rmSync(`${file}-notices`);
  return notices;
}

const isAt = (path: string, known: Stats): boolean => statSync(path, { throwIfNoEntry: false })?.ino === known.ino;

/** Notices when the files of an open connection are no longer the log, and saves what they hold. */
export class FileGuard {
  /** In words for the user, once that has happened. The connection must then be neither used nor closed. */
  loss: string | null = null;
  readonly #connection: Sqlite.Database;
  readonly #database: number;
  readonly #wal: number;
  readonly #files: [path: string, stats: Stats][];
  readonly #readStamp: Sqlite.Statement<[], number>;
  /** The header's stamp lies between these: it catches up at each checkpoint. */
  #checkpointed: number;
  #latest: number;

  constructor(connection: Sqlite.Database) {
    const { name } = connection;
    this.#connection = connection;
    this.#readStamp = connection.prepare<[], number>('PRAGMA application_id').pluck();
    // The first release left none. The checkpoints keep this one from being a gap in any write-ahead log.
    if (!this.#readStamp.get())
      connection.exec(`PRAGMA wal_checkpoint(TRUNCATE); ${newStamp()}; PRAGMA wal_checkpoint(TRUNCATE)`);
    this.#latest = this.#readStamp.get() ?? 0;
    [this.#database, this.#wal] = [openSync(name, 'r'), openSync(`${name}-wal`, 'r')];
    this.#checkpointed = numberAt(this.#database, STAMP_AT);
    this.#files = ['', '-wal', '-shm'].map((end) => [name + end, statSync(name + end)]);
  }

  /** The last statement of every transaction. */
  stamp(): void {
    this.#latest = (this.#readStamp.get() ?? 0) + 1;
    this.#connection.exec(`PRAGMA application_id = ${this.#latest}`);
  }

  /** `committed`: something has just been written, so the write-ahead log cannot be empty. */
  look(committed = false): string | null {
    if (this.loss) return this.loss;
    const stamp = numberAt(this.#database, STAMP_AT);
    const overwritten = stamp < this.#checkpointed || stamp > this.#latest;
    // The magic number's last bit is the byte order.
    const emptied = committed && (numberAt(this.#wal, 0) & ~1) !== WAL.magic;
    const [moved] = this.#files.find(([path, stats]) => !isAt(path, stats)) ?? [];
    this.#checkpointed = stamp;
    if (!overwritten && !emptied && moved === undefined) return null;
    const { name } = this.#connection;
    const path = moved ?? (overwritten ? name : `${name}-wal`);
    const saved = overwritten || emptied ? '' : this.#save();
    this.loss = `${path} was removed or replaced while the daemon had it open, so that daemon stopped.${saved} To put a backup in place, use "annal restore".`;
    leaveNotice(name, this.loss);
    return this.loss;
  }

  /** After the connection's own close. */
  close(): void {
    for (const descriptor of [this.#database, this.#wal]) closeSync(descriptor);
  }

  /** The open files still hold all that was acknowledged, whatever has become of their names. */
  #save(): string {
    try {
      this.#connection.exec('PRAGMA wal_checkpoint(TRUNCATE)');
      if (fstatSync(this.#database).nlink > 0) return ' Its events are in its database file, wherever that now is.';
      const kept = keptName(this.#connection.name);
      appendFileSync(kept, '', { mode: 0o600 });
      this.#connection.prepare('VACUUM INTO ?').run(kept);
      return ` Its log is kept as ${kept}.`;
    } catch {
      return ' Its log could not be saved.';
    }
  }
}
