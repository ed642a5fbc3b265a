import type { BlobCache } from '../files/blob-cache.ts';
import type { EventStore } from '../store/event-store.ts';

/** What the commands that change the log need of the daemon that runs them. */
export type Host = {
  store: EventStore;
  home: string;
  blobsFor(session: string): BlobCache;
  sessions: {
    /** Runs `work` while no turn of the session does. */
    exclusive<T>(id: string, work: (epoch: number) => Promise<T>): Promise<T>;
    /** Closes the session's turn if the daemon that ran it has died. */
    recover(id: string): Promise<void>;
  };
};
