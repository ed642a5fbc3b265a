import type { Environment } from '../../shared/protocol/frames.ts';
import type { Item, Method, ParamsOf, Results } from '../../shared/protocol/methods.ts';

/** The client behind a request. */
export type Caller = {
  cwd: string;
  env: Environment;
  /** Aborted when its connection closes. */
  signal: AbortSignal;
  /** Resolves once the client has room for more, so a stream that awaits it holds little in memory. */
  send(item: Item): Promise<void>;
};

export type Handlers = { [M in Method]: (params: ParamsOf<M>, caller: Caller) => Promise<Results[M]> };

/** What the socket serves. */
export interface Service {
  handlers: Handlers;
  /** Whether a turn is running or queued. */
  busy(): boolean;
  /** Stops running turns, records that, and closes the store. */
  close(): Promise<void>;
}
