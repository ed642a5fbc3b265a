// `--no-session-persistence`: a session that is deleted, with its subagents, once its turn is over.
import { hostname } from 'node:os';
import { isRefusal, messageOf } from '../../../shared/errors.ts';
import { discardBlobs, removeTree } from '../../audit/delete.ts';
import { type Caller, personOf } from '../../caller.ts';
import { isBusy, openQuestion } from '../../core/turn/state.ts';
import { workFolder } from '../../files/home-folders.ts';
import { Queues } from '../../queues.ts';
import { readEvents, type SessionRow } from '../../store/event-store.ts';
import { subagentsOf } from '../../store/lookup.ts';
import { decodeEvent } from '../../store/stored-event.ts';
import { cancel } from '../sessions/cancel.ts';
import type { Runtime } from '../sessions/sessions.ts';
import { leaveWorktree } from '../worktrees.ts';

const POLL_MS = 500;
/** After this long, a machine that died is not expected back. */
const ABANDONED_MS = 24 * 60 * 60 * 1000;

const UNANSWERABLE =
  'The session is not kept, so its question cannot be answered. Settle it with flags, add --wait, or leave out --no-session-persistence.';

/** The clients of each session. One that was shed for reading slowly comes back as another. */
const watchers = new Set<{ session: string }>();
const removals = new Queues();

async function erase(runtime: Runtime, session: SessionRow): Promise<string | null> {
  // A fork may be the last to hold a kept session's subagent, which then needs a tombstone.
  await removeTree(runtime, session, personOf({ env: {} }));
  await discardBlobs(runtime, session.id);
  return runtime.store.purge('quick');
}

async function stopAndErase(runtime: Runtime, id: string, caller: Caller): Promise<string | null> {
  const { store, sessions, jobs, feed } = runtime;
  if (openQuestion((await sessions.state(id)).turns)) {
    await caller.send({ kind: 'notice', text: UNANSWERABLE });
    await cancel(runtime, id, { command: `${id}:erase` }, { ...caller, signal: new AbortController().signal });
  }
  for (; ; await feed.next(id, POLL_MS)) {
    const [session] = await store.sessions({ id });
    if (!session) return null;
    for (const row of [session, ...(await subagentsOf(store, [session]))]) await jobs.stopAllIn(row.id);
    try {
      const warning = await erase(runtime, session);
      await leaveWorktree(runtime, session, caller);
      return warning;
    } catch (error) {
      // A hook that nothing waits for may still be running.
      if (!isRefusal(error)) throw error;
    }
  }
}

/** Runs `watch` for a client, and then deletes the session. If the client leaves early, that waits for the turn. */
export async function erasedAfter<T>(
  runtime: Runtime,
  session: string,
  caller: Caller,
  watch: () => Promise<T>,
): Promise<T> {
  const eraseWhenOver = async (): Promise<string | null> => {
    while (isBusy((await runtime.sessions.state(session)).turns)) await runtime.feed.next(session, POLL_MS);
    const isWatched = [...watchers].some((other) => other.session === session);
    return isWatched ? null : removals.run(session, () => stopAndErase(runtime, session, caller));
  };
  const watcher = { session };
  watchers.add(watcher);
  try {
    return await watch();
  } finally {
    watchers.delete(watcher);
    const text = await eraseWhenOver().catch(
      (error: unknown) => `Session ${session} will be deleted when the daemon next starts: ${messageOf(error)}`,
    );
    if (text) await caller.send({ kind: 'notice', text });
  }
}

/** Another daemon may have a client that waits on it, and has its work folder. */
async function isAnothers({ store, sessions, home }: Runtime, { id, updated }: SessionRow): Promise<boolean> {
  if (!store.shared || Date.now() - Date.parse(updated) > ABANDONED_MS) return false;
  if ((await sessions.state(id)).workspace.setup?.folders.work !== workFolder(home, id)) return true;
  for await (const page of readEvents(store, id, 0, ['prompt.received'])) {
    const first = page.filter(({ origin }) => origin === id).map(decodeEvent)[0];
    if (first?.type === 'prompt.received') return first.data.host !== hostname();
  }
  return false;
}

/** For a daemon that starts. One that cannot be deleted now is tried again by the next. */
export async function eraseAbandoned(runtime: Runtime, sessions: readonly SessionRow[]): Promise<void> {
  for (const session of sessions)
    await isAnothers(runtime, session)
      .then((leave) => (leave ? null : erase(runtime, session)))
      .catch(() => {});
}
