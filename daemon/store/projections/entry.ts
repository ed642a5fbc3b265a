import type { Event, EventType } from '../../../shared/events/index.ts';
import { type StoredEvent, tryDecode } from '../stored-event.ts';

/** `event` is null where no projection needs the payload, or where it is damaged. */
export type Projected = { stored: StoredEvent; event: Event | null };

/** Frequent or bulky events, of which the projections need no more than the type. */
const UNREAD: ReadonlySet<string> = new Set<EventType>([
  'message.added',
  'model.requested',
  'prompt.prepared',
  'tool.inspected',
  'turn.ended',
]);

/** `verify` names damage, and can do so only if the store still opens. */
export const entryOf = (stored: StoredEvent): Projected => ({
  stored,
  event: UNREAD.has(stored.type) ? null : tryDecode(stored),
});
