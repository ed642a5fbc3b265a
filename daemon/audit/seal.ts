import type { Seal } from '../../shared/protocol/views.ts';
import { type EventStore, type Head, readEvents } from '../store/event-store.ts';
import { tryDecode } from '../store/stored-event.ts';

/** What a log says of its own beginning, which in a fork comes after the copied events. */
export async function beginningOf(store: EventStore, session: string) {
  // It is asked of many sessions in a row, and SQLite answers without yielding.
  await new Promise(setImmediate);
  for await (const page of readEvents(store, session, 0, ['session.created', 'session.forked']))
    for (const stored of page) if (stored.origin === session) return tryDecode(stored);
  return null;
}

/** A session's owner, and whether it is itself one that is not kept. */
async function standingOf(store: EventStore, { id, count, first }: Head): Promise<{ owner?: string; goes?: boolean }> {
  const event = first.origin === id ? tryDecode(first) : await beginningOf(store, id);
  if (event?.type === 'session.created') return { owner: event.data.owner, goes: event.data.ephemeral };
  if (event?.type === 'session.forked') return { goes: event.data.ephemeral };
  // It is damaged, which the seal must not hide, or it has gone since its head was read.
  return { goes: (await store.read(id, count - 1)).length === 0 };
}

/** The head of every session that is kept, as of one moment. */
export async function currentSeal(store: EventStore): Promise<Seal> {
  const time = new Date().toISOString();
  const heads = await store.heads();
  const unkept = new Set<string>();
  const owned = new Map<string, string[]>();
  for (const head of heads) {
    const { owner, goes } = await standingOf(store, head);
    if (goes) unkept.add(head.id);
    if (owner) owned.set(owner, [...(owned.get(owner) ?? []), head.id]);
  }
  for (const owner of unkept) for (const id of owned.get(owner) ?? []) unkept.add(id);
  return {
    time,
    sessions: heads.filter(({ id }) => !unkept.has(id)).map(({ id, count, head }) => ({ id, count, head })),
  };
}
