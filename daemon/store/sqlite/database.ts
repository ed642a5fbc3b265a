import type Sqlite from 'better-sqlite3';
import { bindable, type Database, type Sql, type Value } from '../sql/engine.ts';
import { Queues } from '../sql/queues.ts';
import { explained } from './errors.ts';

/** One connection, on which transactions and lone statements take turns. */
export class SqliteDatabase implements Database {
  readonly #connection: Sqlite.Database;
  readonly #prepared = new Map<string, Sqlite.Statement<Value[]>>();
  readonly #queues = new Queues();
  readonly #sql: Sql = {
    // The caller knows the columns that it selects.
    all: async <Row>(statement: string, ...values: Value[]) =>
      this.#prepare(statement).all(...bindable(values)) as Row[],
    run: async (statement, ...values) => this.#prepare(statement).run(...bindable(values)).changes,
    script: async (statements) => void this.#connection.exec(statements),
  };

  constructor(connection: Sqlite.Database) {
    this.#connection = connection;
  }

  all<Row>(statement: string, ...values: Value[]): Promise<Row[]> {
    return this.alone((sql) => sql.all(statement, ...values));
  }

  run(statement: string, ...values: Value[]): Promise<number> {
    return this.alone((sql) => sql.run(statement, ...values));
  }

  script(statements: string): Promise<void> {
    return this.alone((sql) => sql.script(statements));
  }

  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.alone(async (sql) => {
      await sql.run('BEGIN IMMEDIATE');
      try {
        const result = await work(sql);
        await sql.run('COMMIT');
        return result;
      } finally {
        // A full disk ends the transaction by itself.
        if (this.#connection.inTransaction) await sql.run('ROLLBACK');
      }
    });
  }

  /** Nothing else uses the connection until `work` is done. */
  alone<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    const file = this.#connection.name;
    return this.#queues.run(file, () =>
      work(this.#sql).catch((error: unknown) => Promise.reject(explained(error, file))),
    );
  }

  close(): Promise<void> {
    return this.alone(async () => void this.#connection.close());
  }

  #prepare(statement: string): Sqlite.Statement<Value[]> {
    const prepared = this.#prepared.get(statement) ?? this.#connection.prepare<Value[]>(statement);
    this.#prepared.set(statement, prepared);
    return prepared;
  }
}
