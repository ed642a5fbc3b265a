import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import type { Person } from '../../shared/events/values.ts';
import type { Results } from '../../shared/protocol/methods.ts';
import { type Caller, personOf } from '../caller.ts';
import { checkpointsFolder, SESSION_FOLDERS } from '../files/home-folders.ts';
import { type EventStore, readEvents, type SessionRow } from '../store/event-store.ts';
import { familyOf, refuseSubagent, subagentsOf } from '../store/lookup.ts';
import { type Host, holdAll } from './host.ts';

export async function discardBlobs({ store, blobsFor }: Host, session: string): Promise<void> {
  const unused = await store.unusedBlobs();
  // The copies go first, while the store still tells which they are.
  for (const blob of unused) await rm(blobsFor(session).pathOf(blob), { force: true });
  await store.dropUnusedBlobs(unused);
}

/**
 * The last step of taking text off the disk: drops every blob that no session needs, and clears the database's free
 * space. So it also finishes what a crash cut short.
 */
export async function discard(host: Host, session: string, caller: Caller): Promise<void> {
  await discardBlobs(host, session);
  const warning = await host.store.purge();
  if (warning) await caller.send({ kind: 'notice', text: warning });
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

/** The subagents that no fork names. */
async function ownSubagents(store: EventStore, session: SessionRow): Promise<SessionRow[]> {
  const own = new Map([[session.id, session]]);
  for (const row of await subagentsOf(store, [session]))
    if ((await store.sessions({ naming: row.id })).every(({ id }) => own.has(id))) own.set(row.id, row);
  return [...own.values()].slice(1);
}

/** Removes a session's log, folders and checkpoints, with its subagents'. Outputs stay: they are the user's results, and not part of the record. */
export function removeTree(host: Host, session: SessionRow, by: Person): Promise<void> {
  const { store, home } = host;
  return host.sessions.exclusive(session.id, async (epoch) =>
    holdAll(host, await ownSubagents(store, session), async (subagents) => {
      // Files go first: once the log is gone, no command could name the session to try again.
      for (const { id } of [session, ...subagents])
        for (const folder of SESSION_FOLDERS) await rm(folder(home, id), { recursive: true, force: true });
      if (existsSync(checkpointsFolder(home)))
        await (await import('../checkpoints/forget.ts')).forgetSession(host, session);
      await store.delete(session.id, epoch, by, subagents);
    }),
  );
}

export async function deleteSession(host: Host, session: SessionRow, caller: Caller): Promise<Results['delete']> {
  await refuseSubagent(host.store, session, 'be deleted');
  const forks = await forksOf(host.store, session);
  await removeTree(host, session, personOf(caller));
  await discard(host, session.id, caller);
  return { session_id: session.id, forks };
}
