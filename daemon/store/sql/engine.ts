import type { EventStore, Leases } from '../event-store.ts';

export type Value = string | number | Buffer | null;

/** A part of a WHERE clause, with the values of its placeholders. */
export type Condition = [sql: string, ...values: Value[]];

/** Statements are written in the SQL that both engines share, with `?` for each value. */
export interface Sql {
  /** Set where a column of text can hold compressed bytes. PostgreSQL compresses by itself. */
  readonly compresses?: true;
  all<Row>(statement: string, ...values: Value[]): Promise<Row[]>;
  /** Returns the number of rows changed. */
  run(statement: string, ...values: Value[]): Promise<number>;
  /** Runs several statements. */
  script(statements: string): Promise<void>;
}

export interface Database extends Sql {
  /** `work` may be run again after a lost connection, and should wait for nothing but `sql`. */
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
}

/** All that differs from one database to another. */
export interface Engine
  extends Leases,
    Pick<EventStore, 'shared' | 'purge' | 'check' | 'isLost' | 'takeNotices' | 'close'> {
  readonly db: Database;
  /** Ends a SELECT that must wait for whoever is changing its rows. */
  readonly sharingRows: string;
  /** A transaction that takes effect at most once, and only under the session's lease. */
  write<T>(session: string, epoch: number, work: (sql: Sql) => Promise<T>): Promise<T>;
  /** Selects the rows of `texts` whose `folded` holds this. */
  containing(folded: string): Condition;
  /** Fills an empty file with a consistent copy, as a SQLite database. */
  copyTo(file: string): Promise<void>;
}

/** PostgreSQL refuses NUL and SQLite garbles lone surrogates, so both are given U+FFFD in their place. */
export const storable = (text: string): string => text.toWellFormed().replaceAll('\0', '\uFFFD');

export const bindable = (values: Value[]): Value[] =>
  values.map((value) => (typeof value === 'string' ? storable(value) : value));
