import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { failure } from '../../../shared/errors.ts';
import { bindable, type Database, type Sql, type Value } from '../sql/engine.ts';
import { DriverError, rethrowAsDriverError } from './errors.ts';
import type { Server } from './server.ts';

const RETRY_PAUSE_MS = 100;
const CONFLICT_ATTEMPTS = 3;

// The timeout is shorter than a lease, so a frozen daemon's locks go before its lease does. The planner is kept to
// indexes because, until a grown table is next analysed, it would sort a whole session to read each page of it.
const SETTINGS = `
  SET search_path = annal;
  SET synchronous_commit = on;
  SET default_transaction_isolation = 'read committed';
  SET idle_in_transaction_session_timeout = '5s';
  SET enable_seqscan = off;
  SET enable_bitmapscan = off;
  SET jit = off`;

/** A pool of connections. Whatever an outage interrupts is run again, so each statement must be safe to repeat. */
export class PostgresDatabase implements Database {
  /** How long an outage is waited out. */
  patienceMs = 0;
  readonly #label: string;
  readonly #pool: pg.Pool;
  readonly #configured = new WeakSet<pg.PoolClient>();
  readonly #prepared = new Map<string, { name: string; text: string }>();

  constructor({ config, label }: Server) {
    this.#label = label;
    this.#pool = new pg.Pool(config);
    // A lost connection also fails its query, which is where it is handled. Unheard, these would end the process.
    this.#pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  }

  all<Row>(statement: string, ...values: Value[]): Promise<Row[]> {
    return this.#retrying((sql) => sql.all(statement, ...values));
  }

  run(statement: string, ...values: Value[]): Promise<number> {
    return this.#retrying((sql) => sql.run(statement, ...values));
  }

  script(statements: string): Promise<void> {
    return this.#retrying((sql) => sql.script(statements));
  }

  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    return this.#retrying(async (sql) => {
      await sql.script('BEGIN');
      const result = await work(sql);
      await sql.script('COMMIT');
      return result;
    });
  }

  /**
   * A pooler in transaction mode lends a server process for one statement, so it either gives two connections the same
   * one, or one connection two. This must come first: our settings would stay behind, for the pooler's other clients.
   */
  async requireOwnSessions(): Promise<void> {
    const clients: pg.PoolClient[] = [];
    const processes: unknown[] = [];
    try {
      while (clients.length < 2) clients.push(await this.#pool.connect());
      for (const client of [...clients, ...clients])
        processes.push((await client.query('SELECT pg_backend_pid() AS pid')).rows[0].pid);
    } catch (error) {
      throw new DriverError(error).explained(this.#label);
    } finally {
      // One is kept for the work that follows. The other would take up a place in a small pool.
      for (const [index, client] of clients.entries()) client.release(index > 0);
    }
    const [first, second, firstAgain, secondAgain] = processes;
    if (first !== second && first === firstAgain && second === secondAgain) return;
    throw failure(
      `cannot use ${this.#label}: it is behind a pooler in transaction or statement mode, which breaks LISTEN, session settings and prepared statements.\n` +
        'Point ANNAL_DATABASE_URL at the server itself, or at a pooler in session mode.',
    );
  }

  async close(): Promise<void> {
    if (!this.#pool.ending) await this.#pool.end();
  }

  async #retrying<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    const started = performance.now();
    for (let conflicts = 0; ; await setTimeout(RETRY_PAUSE_MS)) {
      try {
        return await this.#attempt(work);
      } catch (error) {
        if (!(error instanceof DriverError)) throw error;
        const isWaitedOut = error.isOutage && !this.#pool.ending && performance.now() - started < this.patienceMs;
        if (!isWaitedOut && !(error.isConflict && ++conflicts < CONFLICT_ATTEMPTS)) throw error.explained(this.#label);
      }
    }
  }

  async #attempt<T>(work: (sql: Sql) => Promise<T>): Promise<T> {
    const client = await this.#pool.connect().catch(rethrowAsDriverError);
    const sql = this.#sqlOn(client);
    let failed = true;
    try {
      if (!this.#configured.has(client)) await sql.script(SETTINGS);
      this.#configured.add(client);
      const result = await work(sql);
      failed = false;
      return result;
    } finally {
      // Closing the connection rolls back whatever was begun, even where the server no longer answers.
      client.release(failed);
    }
  }

  #sqlOn(client: pg.PoolClient): Sql {
    const query = (statement: string, values: Value[]): Promise<pg.QueryResult> =>
      client.query({ ...this.#prepare(statement), values: bindable(values) }).catch(rethrowAsDriverError);
    return {
      all: async (statement, ...values) => (await query(statement, values)).rows,
      run: async (statement, ...values) => (await query(statement, values)).rowCount ?? 0,
      script: async (statements) => void (await client.query(statements).catch(rethrowAsDriverError)),
    };
  }

  #prepare(statement: string): { name: string; text: string } {
    let placeholder = 0;
    const prepared = this.#prepared.get(statement) ?? {
      name: `annal_${this.#prepared.size}`,
      text: statement.replaceAll('?', () => `$${++placeholder}`),
    };
    this.#prepared.set(statement, prepared);
    return prepared;
  }
}
