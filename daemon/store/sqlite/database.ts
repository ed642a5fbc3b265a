import type Sqlite from 'better-sqlite3';
import { codeOf, failure } from '../../../shared/errors.ts';
import { Queues } from '../../queues.ts';
import { bindable, type Database, type Sql, type Value } from '../sql/engine.ts';
import { explained } from './errors.ts';
import { FileGuard } from './file-guard.ts';

type Prepared = { statement: Sqlite.Statement<Value[], Value[]>; columns: string[] };

/** How long a write waits for another process that was lent the database, before that is cut short. */
const LOAN_GRACE_MS = 100;

/** One connection, on which transactions and lone statements take turns. */
export class SqliteDatabase implements Database {
  readonly #connection: Sqlite.Database;
  readonly #prepared = new Map<string, Prepared>();
  readonly #queues = new Queues();
  #guard: FileGuard | null = null;
  #endLoan: (() => Promise<void>) | null = null;
  #lastWrite = performance.now();
  readonly #sql: Sql = {
    compresses: true,
    all: async (statement, ...values) => this.#rows(statement, values),
    run: async (statement, ...values) => this.#prepare(statement).statement.run(...bindable(values)).changes,
    script: async (statements) => void this.#connection.exec(statements),
  };

  constructor(connection: Sqlite.Database) {
    this.#connection = connection;
  }

  all<Row>(statement: string, ...values: Value[]): Promise<Row[]> {
    return this.alone((sql) => sql.all(statement, ...values));
  }

  run(statement: string, ...values: Value[]): Promise<number> {
    return this.#writing((sql) => sql.run(statement, ...values));
  }

  script(statements: string): Promise<void> {
    return this.alone((sql) => sql.script(statements));
  }

  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#writing(() =>
      this.#attempt(work).catch((error: unknown) => {
        if (codeOf(error) !== 'SQLITE_FULL') throw error;
        // Once all of it is in the database, the write-ahead log's room is used again.
        this.#connection.pragma('wal_checkpoint(PASSIVE)');
        return this.#attempt(work);
      }),
    );
  }

  /** Nothing else uses the connection until `work` is done. */
  alone<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    const file = this.#connection.name;
    return this.#queues.run(file, async () => {
      if (this.#guard?.loss) throw failure(this.#guard.loss);
      return work(this.#sql).catch((error: unknown) => Promise.reject(explained(error, file)));
    });
  }

  /** Lets another process write, for as long as nothing here wants to. `work` must end soon after `recalled` aborts. */
  async lend<T>(work: (recalled: AbortSignal) => Promise<T>): Promise<T> {
    const recall = new AbortController();
    const { loan } = await this.#writing(async () => {
      const loan = work(recall.signal);
      this.#endLoan = async () => {
        const grace = setTimeout(() => recall.abort(), LOAN_GRACE_MS);
        await loan.catch(() => {});
        clearTimeout(grace);
      };
      return { loan };
    });
    return loan;
  }

  get msSinceWrite(): number {
    return performance.now() - this.#lastWrite;
  }

  /** From here on, no write counts unless its files are still the log. */
  guardFiles(): void {
    this.#guard = new FileGuard(this.#connection);
  }

  isLost(): Promise<boolean> {
    return this.#queues.run(this.#connection.name, async () => this.#connection.open && Boolean(this.#guard?.look()));
  }

  /** Closing would move a lost write-ahead log into whatever has taken the database's place. */
  async close(): Promise<void> {
    if (await this.isLost()) return;
    await this.#queues.run(this.#connection.name, async () => {
      await this.#endLoan?.();
      if (!this.#connection.open) return;
      this.#connection.close();
      this.#guard?.close();
    });
  }

  #writing<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.alone(async (sql) => {
      await this.#endLoan?.();
      this.#endLoan = null;
      this.#lastWrite = performance.now();
      this.#requireFiles(false);
      return work(sql);
    });
  }

  async #attempt<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    await this.#sql.run('BEGIN IMMEDIATE');
    try {
      const result = await work(this.#sql);
      this.#guard?.stamp();
      await this.#sql.run('COMMIT');
      this.#requireFiles(true);
      return result;
    } finally {
      // A full disk ends the transaction by itself.
      if (this.#connection.inTransaction) await this.#sql.run('ROLLBACK');
    }
  }

  #requireFiles(committed: boolean): void {
    const loss = this.#connection.open && this.#guard?.look(committed);
    if (loss) throw failure(loss);
  }

  /** The driver's own row objects take half as long again as these. */
  #rows<Row>(text: string, values: Value[]): Row[] {
    const { statement, columns } = this.#prepare(text);
    return statement.all(...bindable(values)).map((cells) => {
      const row: Record<string, Value | undefined> = {};
      columns.forEach((column, index) => {
        row[column] = cells[index];
      });
      // The caller knows the columns that it selects.
      return row as Row;
    });
  }

  #prepare(text: string): Prepared {
    const known = this.#prepared.get(text);
    if (known) return known;
    const statement = this.#connection.prepare<Value[], Value[]>(text);
    const columns = statement.reader
      ? statement
          .raw()
          .columns()
          .map(({ name }) => name)
      : [];
    this.#prepared.set(text, { statement, columns });
    return { statement, columns };
  }
}
