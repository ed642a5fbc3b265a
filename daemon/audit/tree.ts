import type { EventStore, SessionRow } from '../store/event-store.ts';
import { subagentsOf } from '../store/lookup.ts';
import { type StoredEvent, tryDecode } from '../store/stored-event.ts';

/** The subagents that these events began, and that were stored, by the `seq` of each `agent.started`. */
export async function subagentsAt(store: EventStore, page: readonly StoredEvent[]): Promise<Map<number, SessionRow>> {
  const found = new Map<number, SessionRow>();
  for (const stored of page) {
    const event = stored.type === 'agent.started' ? tryDecode(stored) : null;
    const [row] = event?.type === 'agent.started' ? await store.sessions({ id: event.data.agent }) : [];
    if (row?.owner === stored.origin) found.set(stored.seq, row);
  }
  return found;
}

export const eventsIn = (sessions: readonly SessionRow[]): number =>
  sessions.reduce((sum, { lastSeq }) => sum + lastSeq, 0);

/** With those of its subagents. */
export async function eventsInTree(store: EventStore, session: SessionRow): Promise<number> {
  return eventsIn([session, ...(await subagentsOf(store, [session]))]);
}
