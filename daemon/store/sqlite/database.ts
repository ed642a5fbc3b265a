import type Sqlite from 'better-sqlite3';
import { Queues } from '../../queues.ts';
import { bindable, type Database, type Sql, type Value } from '../sql/engine.ts';
import { explained } from './errors.ts';

type Prepared = { statement: Sqlite.Statement<Value[], Value[]>; columns: string[] };

/** One connection, on which transactions and lone statements take turns. */
export class SqliteDatabase implements Database {
  readonly #connection: Sqlite.Database;
  readonly #prepared = new Map<string, Prepared>();
  readonly #queues = new Queues();
  readonly #sql: Sql = {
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
