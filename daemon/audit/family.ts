import type { EventStore, SessionRow } from '../store/event-store.ts';

/** The session that recorded the first event: this one, or the one that it descends from. */
export async function rootOf(store: EventStore, { id, parent }: SessionRow): Promise<string> {
  return parent === null ? id : ((await store.read(id, 0))[0]?.origin ?? id);
}

/** Every session that began as the same one. Links to parents would not do, since one in between may be deleted. */
export async function familyOf(store: EventStore, session: SessionRow): Promise<SessionRow[]> {
  const root = await rootOf(store, session);
  const family: SessionRow[] = [];
  for (const row of await store.sessions()) if ((await rootOf(store, row)) === root) family.push(row);
  return family;
}
