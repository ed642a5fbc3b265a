// What the page and `annal web` say to each other over their WebSocket.
import type { DaemonFrame } from '../../shared/protocol/frames.ts';

/** Where `annal web` was started, and so where a new session begins. */
export type Host = { cwd: string; readOnly: boolean };

/** One that is `abortable` has a connection to the daemon of its own. */
export type PageFrame =
  { type: 'request'; id: number; method: string; params: object; abortable: boolean } | { type: 'abort'; id: number };

export type BridgeFrame =
  | ({ type: 'hello' } & Host)
  /** Why a request that follows has nothing to tell; null once it has again. */
  | { type: 'outage'; id: number; message: string | null }
  | Extract<DaemonFrame, { id: number }>;
