import type { LoggedEvent } from '../../shared/events/index.ts';
import type { Item, Piece } from '../../shared/protocol/methods.ts';

export type News =
  | { kind: 'events'; events: LoggedEvent[] }
  | Piece
  | Extract<Item, { kind: 'live' | 'notice' }>
  /** The log was written some other way, such as by another daemon. */
  | { kind: 'changed' }
  /** This daemon could not go on with the session. */
  | { kind: 'failed'; error: unknown };

type Listener = (news: News) => void;

/** Tells a session's followers what has just been stored. */
export class Feed {
  readonly #listeners = new Map<string, Set<Listener>>();
  readonly #listenersToAll = new Set<(session: string) => void>();

  /** Returns the function that unsubscribes. */
  subscribe(session: string, listener: Listener): () => void {
    const listeners = this.#listeners.get(session) ?? new Set();
    this.#listeners.set(session, listeners.add(listener));
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#listeners.delete(session);
    };
  }

  /** Names each session whose log may have changed: it has begun, grown, or been imported, redacted or deleted. */
  subscribeToAll(listener: (session: string) => void): () => void {
    this.#listenersToAll.add(listener);
    return () => void this.#listenersToAll.delete(listener);
  }

  isFollowed(session: string): boolean {
    return this.#listeners.has(session);
  }

  publish(session: string, news: News): void {
    for (const listener of this.#listeners.get(session) ?? []) listener(news);
    if (news.kind === 'events' || news.kind === 'changed')
      for (const listener of this.#listenersToAll) listener(session);
  }

  /** Resolves at the session's next news, or after `ms`. */
  next(session: string, ms: number): Promise<void> {
    return new Promise((resolve) => {
      const done = (): void => {
        clearTimeout(timer);
        unsubscribe();
        resolve();
      };
      const timer = setTimeout(done, ms);
      const unsubscribe = this.subscribe(session, done);
    });
  }
}

/** The scratch rows of a reply's thinking lie beside those of its text. */
export const scratchKey = (kind: Piece['kind'], request: number): number => (kind === 'thinking' ? -request : request);
