// The list of sessions, and a subscription to it.
import { setTimeout as sleep } from 'node:timers/promises';
import type { SessionView } from '../../../shared/protocol/views.ts';
import type { Caller } from '../../caller.ts';
import type { EventStore } from '../../store/event-store.ts';
import type { Resources } from '../resources.ts';
import { changesTo } from './changes.ts';

/** A busy session changes with every event, and nobody can read so fast. */
const BETWEEN_ITEMS_MS = 100;

export async function listSessions(store: EventStore, id?: string): Promise<SessionView[]> {
  const rows = await store.sessions({ listed: true, id });
  return rows.map(({ id, name, cwd, state, title, updated }) => ({ id, name, cwd, state, title, updated }));
}

export async function followSessions(resources: Pick<Resources, 'store' | 'feed'>, caller: Caller): Promise<void> {
  const { store } = resources;
  let sent: Map<string, string> | undefined;

  /** `now` is what there is of those that were `looked` for. */
  async function sendNews(now: SessionView[], looked: Iterable<string>): Promise<void> {
    const [whole, known] = [!sent, sent ?? new Map<string, string>()];
    const present = new Set(now.map(({ id }) => id));
    const sessions = now.filter((session) => known.get(session.id) !== JSON.stringify(session));
    const removed = [...looked].filter((id) => !present.has(id) && known.delete(id));
    for (const session of sessions) known.set(session.id, JSON.stringify(session));
    sent = known;
    if (whole || sessions.length + removed.length > 0)
      await caller.send({ kind: 'sessions', whole, sessions, removed });
  }

  async function poll(): Promise<string[]> {
    await sendNews(await listSessions(store), sent?.keys() ?? []);
    return [];
  }

  for await (const ids of changesTo(resources, { poll, follow: true, signal: caller.signal })) {
    const now: SessionView[] = [];
    for (const id of ids) now.push(...(await listSessions(store, id)));
    await sendNews(now, ids);
    await sleep(BETWEEN_ITEMS_MS);
  }
}
