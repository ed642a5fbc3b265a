import { failure } from '../../shared/errors.ts';
import type { JsonObject } from '../../shared/events/values.ts';
import type { Launch } from './config.ts';
import { Connection, SessionExpired } from './connection.ts';
import type { McpResult } from './result.ts';
import type { ListedTool, Listing } from './specs.ts';

/** In milliseconds: how long a turn waits for a server to start, and for a call. */
export type Patience = { start: number; call: number };

/** A server that is slower than a turn will wait gets this long to be ready for a later one. */
const LATE_START_MS = 60_000;

/** A server that is kept between turns, started again if it has died, and closed when it has been idle. */
export class WarmServer {
  readonly #launch: Launch;
  readonly #idle: NodeJS.Timeout;
  #connection: Connection | undefined;
  /** When the wait for each list of tools began, so that a slow server holds up one turn and not every one. */
  readonly #awaitedSince = new WeakMap<object, number>();
  /** The calls, and the waits for its tools, that are under way. */
  #uses = 0;

  constructor(launch: Launch, idleMs: number, onIdle: () => void) {
    this.#launch = launch;
    this.#idle = setTimeout(() => (this.isBusy ? this.#idle.refresh() : onIdle()), idleMs).unref();
  }

  get isBusy(): boolean {
    return this.#uses > 0;
  }

  listing(patience: Patience, signal?: AbortSignal): Promise<Listing> {
    const listing = this.#live(patience).listing();
    const since = this.#awaitedSince.get(listing) ?? performance.now();
    this.#awaitedSince.set(listing, since);
    this.#uses++;
    return new Promise<Listing>((resolve, reject) => {
      const late = (): void => reject(failure(`it was not ready within ${patience.start} ms (MCP_TIMEOUT)`));
      const timer = setTimeout(late, Math.max(since + patience.start - performance.now(), 1));
      signal?.addEventListener('abort', reject);
      listing.then(resolve, reject).finally(() => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', reject);
      });
    }).finally(() => this.#uses--);
  }

  async call(tool: ListedTool, input: JsonObject, signal: AbortSignal, patience: Patience): Promise<McpResult> {
    const attempt = async (): Promise<McpResult> => {
      await this.listing(patience, signal);
      return this.#live(patience).call(tool, input, signal, patience.call);
    };
    this.#uses++;
    try {
      return await attempt();
    } catch (error) {
      if (error instanceof SessionExpired) return await attempt();
      throw error;
    } finally {
      this.#uses--;
    }
  }

  async close(): Promise<void> {
    clearTimeout(this.#idle);
    await this.#connection?.close();
  }

  #live(patience: Patience): Connection {
    this.#idle.refresh();
    if (!this.#connection || this.#connection.isClosed) {
      this.#connection = new Connection(this.#launch, Math.max(patience.start, LATE_START_MS));
    }
    return this.#connection;
  }
}
