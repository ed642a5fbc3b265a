import { rm } from 'node:fs/promises';
import type { Results } from '../../shared/protocol/methods.ts';
import type { Caller } from '../caller.ts';
import { asideFolder, workFolder } from '../files/home-folders.ts';
import { type EventStore, readEvents, type SessionRow } from '../store/event-store.ts';
import { familyOf } from '../store/lookup.ts';
import type { Host } from './host.ts';

/**
 * The last step of taking text off the disk: drops those of `blobs` that no session needs, with their cached copies,
 * and clears the database's free space. Returns the blobs that were dropped.
 */
export async function discard(
  { store, blobs: cache }: Host,
  blobs: readonly string[],
  caller: Caller,
): Promise<string[]> {
  const dropped = await store.dropUnusedBlobs(blobs);
  for (const blob of dropped) await rm(cache.pathOf(blob), { force: true });
  const warning = await store.purge();
  if (warning) await caller.send({ kind: 'notice', text: warning });
  return dropped;
}

async function descendsFrom(store: EventStore, fork: SessionRow, ancestor: string): Promise<boolean> {
  if (fork.parent === ancestor) return true;
  for await (const page of readEvents(store, fork.id, 0, ['session.created', 'session.forked'])) {
    if (page.some(({ origin }) => origin === ancestor)) return true;
  }
  return false;
}

async function forksOf(store: EventStore, session: SessionRow): Promise<string[]> {
  const forks: string[] = [];
  for (const row of await familyOf(store, session)) {
    if (row.id !== session.id && (await descendsFrom(store, row, session.id))) forks.push(row.id);
  }
  return forks;
}

/** Outputs stay: they are the user's results, and not part of the record. */
export function deleteSession(host: Host, session: SessionRow, caller: Caller): Promise<Results['delete']> {
  const { store, home } = host;
  return host.sessions.exclusive(session.id, async (epoch) => {
    const forks = await forksOf(store, session);
    const blobs = await store.blobsOfSession(session.id);
    // Files go first: once the log is gone, no command could name the session to try again.
    for (const folder of [workFolder, asideFolder])
      await rm(folder(home, session.id), { recursive: true, force: true });
    await store.delete(session.id, epoch);
    await discard(host, blobs, caller);
    return { session_id: session.id, forks };
  });
}
