import { failure } from '../../../shared/errors.ts';
import type { Item, Method, ParamsOf, Results } from '../../../shared/protocol/methods.ts';
import { CLOSE, PROTOCOL_VERSION } from '../../../shared/protocol/wire.ts';
import { daemonAddress } from '../../connection/address.ts';
import { reachDaemon } from '../../connection/connect.ts';
import { Connection, ConnectionLost } from '../../connection/connection.ts';
import { greet } from '../../connection/handshake.ts';
import type { Link } from '../../connection/link.ts';

/** Whether to start a daemon where there is none. `unless_stopped` leaves one alone that was told to go, or would not start. */
type Starts = 'always' | 'unless_stopped';
type Open = { link: Link; connection: Connection };

/**
 * A connection that is made again after a loss. It takes any daemon that speaks its protocol: a terminal may stay open
 * across an upgrade, and must not put its older build back.
 */
export class Line {
  readonly #starts: Starts;
  #open: Promise<Open> | null = null;
  #stopped = false;

  constructor(starts: Starts) {
    this.#starts = starts;
  }

  async request<M extends Method>(method: M, params: ParamsOf<M>, onItem?: (item: Item) => void): Promise<Results[M]> {
    this.#open ??= this.#connect();
    const opening = this.#open;
    let open: Open | undefined;
    try {
      open = await opening;
      return await open.connection.request(method, params, onItem);
    } catch (error) {
      if (this.#open === opening && (!open || error instanceof ConnectionLost)) this.#open = null;
      if (open) this.#stopped = open.link.closeCode === CLOSE.stopping;
      throw error;
    }
  }

  /** Tries once more if the connection has outlived its daemon. Commands carry an id, so none takes effect twice. */
  insist<M extends Method>(method: M, params: ParamsOf<M>, onItem?: (item: Item) => void): Promise<Results[M]> {
    return this.request(method, params, onItem).catch((error: unknown) => {
      if (error instanceof ConnectionLost) return this.request(method, params, onItem);
      throw error;
    });
  }

  close(): void {
    this.#open?.then(
      ({ link }) => link.close(),
      () => {},
    );
  }

  async #connect(): Promise<Open> {
    const address = daemonAddress();
    const running = await greet(address.socket);
    if (!running && this.#stopped && this.#starts === 'unless_stopped') {
      throw failure('The daemon is not running. The next prompt starts it.');
    }
    this.#stopped = !running;
    const { link, hello } = running ?? (await reachDaemon(address));
    if (hello.protocol === PROTOCOL_VERSION) return { link, connection: new Connection(link) };
    link.close();
    throw failure(`The daemon is now version ${hello.version}. Leave with /exit, and resume the session.`);
  }
}
