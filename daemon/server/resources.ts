import type { Quirk } from '../../shared/events/model.ts';
import type { BlobCache } from '../files/blob-cache.ts';
import type { McpServers } from '../mcp/servers.ts';
import type { EventStore } from '../store/event-store.ts';
import type { Feed } from './feed.ts';
import type { Jobs } from './jobs.ts';
import type { LiveCall } from './live.ts';

/** The root session and the call that a sandboxed command acts for. */
export type Served = { session: string; call: string };

/** What all of a daemon's sessions share. */
export type Resources = {
  store: EventStore;
  /** The real path of ANNAL_HOME. */
  home: string;
  blobsFor(session: string): BlobCache;
  /** Ends what a session has left open for nothing: a dead daemon's turn, or a question that has expired. */
  recover(session: string): Promise<void>;
  /** Serves a sandboxed command on a socket of its own, until `over`. */
  serveCommand(path: string, served: Served, over: AbortSignal): Promise<void>;
  mcp: McpServers;
  jobs: Jobs;
  feed: Feed;
  /** The command that each session's turn is waiting for. */
  live: Map<string, LiveCall>;
  /** What each model's server has refused, so that a new session need not find out again. */
  quirks: Map<string, Quirk[]>;
};
