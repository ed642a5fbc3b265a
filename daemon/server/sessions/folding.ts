import { failure } from '../../../shared/errors.ts';
import { evolve, initialSession, type Session } from '../../core/session.ts';
import { type EventStore, readEvents } from '../../store/event-store.ts';
import { decodeEvent, NO_PREVIOUS } from '../../store/stored-event.ts';

/** A session's state, and the hash of the last event folded into it. */
export type Folded = { state: Session; head: string };

export const nothingFolded = (id: string): Folded => ({ state: initialSession(id), head: NO_PREVIOUS });

/** Folds the events of session `id` that follow `from`, up to `upTo`. */
export async function foldLog(
  store: EventStore,
  id: string,
  from: Folded,
  upTo = Number.POSITIVE_INFINITY,
): Promise<Folded> {
  let { state, head } = from;
  for await (const page of readEvents(store, id, state.seq)) {
    for (const stored of page) {
      if (stored.seq > upTo) return { state, head };
      if (stored.seq !== state.seq + 1)
        throw failure(
          `event ${state.seq + 1} of session ${id} is missing. Run "annal verify" to see what was changed.`,
        );
      // What was folded before holds the text that has since been scrubbed.
      if (stored.type === 'content.redacted' && from.state.seq > 0) return foldLog(store, id, nothingFolded(id), upTo);
      state = evolve(state, decodeEvent(stored));
      head = stored.hash;
    }
  }
  return { state, head };
}

/** False once the session has been deleted, even if its id has begun another history since. */
export async function isStillStored(store: EventStore, id: string, { state, head }: Folded): Promise<boolean> {
  return state.seq === 0 || (await store.read(id, state.seq - 1))[0]?.hash === head;
}
