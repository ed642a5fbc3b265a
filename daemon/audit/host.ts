import type { BlobCache } from '../files/blob-cache.ts';
import type { EventStore, Held } from '../store/event-store.ts';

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

/** Takes every session before touching any, so that one which is busy leaves all as they were. */
export function holdAll<S extends { id: string }, T>(
  host: Host,
  sessions: readonly S[],
  work: (held: (S & Held)[]) => Promise<T>,
  held: (S & Held)[] = [],
): Promise<T> {
  const next = sessions[held.length];
  if (!next) return work(held);
  return host.sessions.exclusive(next.id, (epoch) => holdAll(host, sessions, work, [...held, { ...next, epoch }]));
}
