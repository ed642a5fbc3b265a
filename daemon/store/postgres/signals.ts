import { randomUUID } from 'node:crypto';
import pg from 'pg';
import { parseJson } from '../../../shared/json.ts';
import { Signal } from '../event-store.ts';
import type { Sql } from '../sql/engine.ts';
import type { Server } from './server.ts';

const RECONNECT_MS = 500;

/** LISTEN and NOTIFY. What is sent while the listening connection is down is missed. */
export class Signals {
  readonly #server: Server;
  readonly #sql: Sql;
  readonly #sender = randomUUID();
  readonly #listeners: ((signal: Signal) => void)[] = [];
  #client: pg.Client | undefined;
  #reconnect: NodeJS.Timeout | undefined;

  constructor(server: Server, sql: Sql) {
    this.#server = server;
    this.#sql = sql;
  }

  /** Keeps listening until closed, through any outage. */
  async listen(): Promise<void> {
    const client = new pg.Client(this.#server.config);
    const replace = (): void => {
      if (this.#client !== client) return;
      void this.close();
      this.#reconnect = setTimeout(() => this.listen(), RECONNECT_MS).unref();
    };
    this.#client = client;
    client.on('notification', ({ payload }) => this.#deliver(payload ?? ''));
    client.on('error', replace);
    await client
      .connect()
      .then(() => client.query('LISTEN annal'))
      .catch(replace);
  }

  onSignal(listener: (signal: Signal) => void): void {
    this.#listeners.push(listener);
  }

  async send(signal: Signal): Promise<void> {
    await this.#sql.run("SELECT pg_notify('annal', ?)", `${this.#sender} ${JSON.stringify(signal)}`);
  }

  /** Never fails, since those who wait also poll. */
  changed(session: string): Promise<void> {
    return this.send({ session, kind: 'changed' }).catch(() => undefined);
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    clearTimeout(this.#reconnect);
    await client?.end();
  }

  #deliver(payload: string): void {
    if (payload.startsWith(this.#sender)) return;
    const signal = Signal.safeParse(parseJson(payload.slice(this.#sender.length)));
    if (signal.success) for (const listener of this.#listeners) listener(signal.data);
  }
}
