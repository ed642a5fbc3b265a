import { randomUUID } from 'node:crypto';
import { Queues } from '../../queues.ts';
import { FencedError } from '../event-store.ts';
import type { Sql } from '../sql/engine.ts';
import type { PostgresDatabase } from './database.ts';
import type { Signals } from './signals.ts';

const LEASE_MS = 10_000;
const RENEW_MS = 2000;
/** With no lease there is no turn to save, and an outage is better reported at once. */
const IDLE_PATIENCE_MS = 1000;

const EXPIRY = `clock_timestamp() + interval '${LEASE_MS} milliseconds'`;
const IS_LIVE = 'expires > clock_timestamp()';

/** Who may write to each session. Every time is the database's own. */
export class PostgresLeases {
  readonly #db: PostgresDatabase;
  readonly #signals: Signals;
  readonly #owner: string;
  readonly #epochs = new Map<string, number>();
  readonly #queues = new Queues();
  readonly #renewal = setInterval(() => this.#renew(), RENEW_MS).unref();

  constructor(db: PostgresDatabase, signals: Signals, owner: string) {
    this.#db = db;
    this.#signals = signals;
    this.#owner = owner;
    this.#setPatience();
  }

  acquire(session: string): Promise<number | null> {
    return this.#queues.run(session, async () => {
      const held = this.#epochs.get(session);
      const epoch = held !== undefined && (await this.holds(session, held)) ? held : await this.#take(session);
      if (epoch === null) this.#epochs.delete(session);
      else this.#epochs.set(session, epoch);
      this.#setPatience();
      return epoch;
    });
  }

  async holds(session: string, epoch: number): Promise<boolean> {
    const live = await this.#db.all(
      `SELECT 1 FROM leases WHERE session = ? AND epoch = ? AND ${IS_LIVE}`,
      session,
      epoch,
    );
    return live.length > 0;
  }

  release(session: string, epoch: number): Promise<void> {
    return this.#queues.run(session, async () => {
      if (this.#epochs.get(session) !== epoch) return;
      this.#epochs.delete(session);
      this.#setPatience();
      await this.#db
        .run("UPDATE leases SET owner = NULL, expires = '-infinity' WHERE session = ? AND epoch = ?", session, epoch)
        // No longer renewed, it lapses by itself if the server cannot be told.
        .then(
          () => this.#signals.changed(session),
          () => undefined,
        );
    });
  }

  /** A session's writes take turns, so `last_write` tells a repeated attempt whether the one before it committed. */
  write<T>(session: string, epoch: number, work: (sql: Sql) => Promise<T>): Promise<T> {
    const id = randomUUID();
    let done: { result: T } | undefined;
    const attempt = async (sql: Sql): Promise<T> => {
      const [lease] = await sql.all<{ last_write: string | null; held: boolean }>(
        `SELECT last_write, epoch = ? AND ${IS_LIVE} AS held FROM leases WHERE session = ? FOR UPDATE`,
        epoch,
        session,
      );
      if (done && lease?.last_write === id) return done.result;
      if (!lease?.held) throw new FencedError(`this daemon's lease on session ${session} has lapsed.`);
      done = { result: await work(sql) };
      await sql.run(`UPDATE leases SET last_write = ?, expires = ${EXPIRY} WHERE session = ?`, id, session);
      return done.result;
    };
    return this.#queues.run(session, async () => {
      const result = await this.#db.transaction(attempt);
      // After the commit, because transactions that notify commit one at a time across the whole server.
      void this.#signals.changed(session);
      return result;
    });
  }

  async close(): Promise<void> {
    clearInterval(this.#renewal);
    await Promise.all([...this.#epochs].map(([session, epoch]) => this.release(session, epoch)));
  }

  async #take(session: string): Promise<number | null> {
    const [other] = await this.#db.all<{ owner: string; live: boolean }>(
      `SELECT owner, ${IS_LIVE} AS live FROM leases WHERE session = ? AND owner <> ?`,
      session,
      this.#owner,
    );
    if (other?.live) return null;
    if (other) await this.#endTransactionsOf(other.owner);
    const [taken] = await this.#db.all<{ epoch: number }>(
      `INSERT INTO leases (session, owner, epoch, expires) VALUES (?, ?, 1, ${EXPIRY})
       ON CONFLICT (session) DO UPDATE SET owner = excluded.owner, epoch = leases.epoch + 1, expires = ${EXPIRY}
       WHERE leases.owner = excluded.owner OR NOT leases.${IS_LIVE} RETURNING epoch`,
      session,
      this.#owner,
    );
    return taken?.epoch ?? null;
  }

  /** The server's own timeout does not reach a daemon that froze halfway through sending a statement. */
  async #endTransactionsOf(owner: string): Promise<void> {
    await this.#db.run(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
       WHERE application_name = ? AND usename = current_user AND xact_start IS NOT NULL`,
      owner,
    );
  }

  async #renew(): Promise<void> {
    if (this.#epochs.size === 0) return;
    // A locked row is being written under, and that write renews it.
    await this.#db
      .run(
        `UPDATE leases SET expires = ${EXPIRY} WHERE session IN (
           SELECT session FROM leases WHERE session = ANY (string_to_array(?, ' ')) AND owner = ? AND ${IS_LIVE}
           FOR UPDATE SKIP LOCKED)`,
        [...this.#epochs.keys()].join(' '),
        this.#owner,
      )
      // A lease that could not be renewed fences its next write.
      .catch(() => undefined);
  }

  #setPatience(): void {
    this.#db.patienceMs = this.#epochs.size > 0 ? LEASE_MS : IDLE_PATIENCE_MS;
  }
}
