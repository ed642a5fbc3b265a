import type { Item, Method, ParamsOf, Results } from '../../shared/protocol/methods.ts';
import { connect } from '../connection/connect.ts';
import { type Connection, ConnectionLost } from '../connection/connection.ts';
import { Received } from './received.ts';

type OnItem = (item: Item) => void;

/** The methods that can be sent again with `after`, to pick up where they stopped. */
type Resumable = 'prompt' | 'rerun' | 'attach' | 'log';

let shared: Promise<Connection> | undefined;

/** Unique enough to tell commands apart, without the cost of loading `node:crypto`. */
export function newCommandId(): string {
  return [Date.now(), process.pid, Math.random() * 2 ** 53].map((part) => Math.floor(part).toString(36)).join('-');
}

/** Sends a request over this process's one connection, which is made at first use and again after a loss. */
export async function request<M extends Method>(method: M, params: ParamsOf<M>, onItem?: OnItem): Promise<Results[M]> {
  shared ??= connect();
  const connecting = shared;
  let connection: Connection | undefined;
  try {
    connection = await connecting;
    return await connection.request(method, params, onItem);
  } catch (error) {
    if (shared === connecting && (!connection || error instanceof ConnectionLost)) shared = undefined;
    throw error;
  }
}

/** Like `request`, but resumes when dropped for reading too slowly. `onItem` sees nothing twice. */
export async function follow<M extends Resumable>(method: M, params: ParamsOf<M>, onItem: OnItem): Promise<Results[M]> {
  const received = new Received();
  for (;;) {
    // A connection kept from an earlier request may have outlived its daemon.
    let mayBeStale = shared !== undefined;
    try {
      return await request(method, { ...params, after: received.seq ?? params.after }, (item) => {
        mayBeStale = false;
        const news = received.newIn(item);
        if (news) onItem(news);
      });
    } catch (error) {
      if (!(error instanceof ConnectionLost && (error.dropped || mayBeStale))) throw error;
    }
  }
}
