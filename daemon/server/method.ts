import type { Method, ParamsOf, Results } from '../../shared/protocol/methods.ts';
import type { Caller } from '../caller.ts';

export type Handlers = { [M in Method]: (params: ParamsOf<M>, caller: Caller) => Promise<Results[M]> };

/** What the socket serves. */
export interface Service {
  handlers: Handlers;
  /** Whether a turn is running or queued. */
  busy(): boolean;
  /** Stops running turns, records that, and closes the store. */
  close(): Promise<void>;
}
