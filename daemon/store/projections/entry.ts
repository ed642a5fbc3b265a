import type { Event, EventType } from '../../../shared/events/index.ts';
import { decodeEvent, type StoredEvent } from '../stored-event.ts';

/** `event` is null where no projection needs the payload, or where it is damaged. */
export type Entry = { stored: StoredEvent; event: Event | null };

/** Frequent or bulky events, of which the projections need no more than the type. */
const UNREAD: ReadonlySet<string> = new Set<EventType>([
  'message.added',
  'model.requested',
  'prompt.prepared',
  'tool.inspected',
  'tool.started',
  'turn.started',
  'turn.ended',
]);

export function entryOf(stored: StoredEvent): Entry {
  try {
    return { stored, event: UNREAD.has(stored.type) ? null : decodeEvent(stored) };
  } catch {
    // `verify` names the damage, and can do so only if the store still opens.
    return { stored, event: null };
  }
}
