import { randomUUID } from 'node:crypto';
import { refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import { SessionId } from '../../../shared/events/values.ts';
import type { Results, Target } from '../../../shared/protocol/methods.ts';
import type { Caller } from '../../caller.ts';
import { saysYes } from '../../core/turn/control.ts';
import { isFolder, realPath } from '../../files/real-path.ts';
import { worktreeAround } from '../../project/root.ts';
import type { EventStore, SessionFilter, SessionRow } from '../../store/event-store.ts';
import { findAsker, findSession, refuseSubagent } from '../../store/lookup.ts';
import type { Runtime } from '../sessions/sessions.ts';
import { type Fork, forkOf } from './fork.ts';
import { pathFrom } from './submission.ts';
import { namedWorktree, type WantedWorktree, wantedWorktree } from './worktree-target.ts';

const LONGEST_NAME = 200;

/** The session that a prompt goes to, and what must be recorded there first. */
export type Destination = {
  id: string;
  isNew: boolean;
  /** Its last `seq` when the prompt arrived. */
  seen: number;
  opening: Fact[];
  moveTo: string | null;
  /** The question that the prompt must answer, or else be refused. */
  answers: string | null;
  fork: Fork | null;
  worktree: WantedWorktree | null;
};

type Identity = { id: string; name: string | null };

/** `cwd` is where the prompt is to run. */
function placeOf(
  target: Target,
  row: SessionRow | undefined,
  caller: Caller,
): Pick<Destination, 'moveTo' | 'worktree'> & { cwd: string } {
  const given = target.cwd === undefined ? null : pathFrom(caller, target.cwd);
  const start = given ?? (row && !row.imported ? row.cwd : realPath(caller.cwd));
  const worktree = wantedWorktree(target, start, row !== undefined && !target.fork);
  const moveTo = worktree?.asked ? worktree.path : given;
  return { cwd: moveTo ?? start, moveTo, worktree };
}

function refuseEphemeral({ id, ephemeral }: SessionRow): void {
  if (ephemeral)
    throw refusal(`session ${id} was begun with --no-session-persistence, and ends with its turn. Start a new one.`);
}

/** Marks a new session, or a fork, as one that is not kept. */
export function asEphemeral(to: Destination): Destination {
  const mark = <F extends Fact<'session.created' | 'session.forked'>>(fact: F): F => ({
    ...fact,
    data: { ...fact.data, ephemeral: true },
  });
  const opening = to.opening.map((fact) =>
    fact.type === 'session.created' || fact.type === 'session.forked' ? mark(fact) : fact,
  );
  return { ...to, opening };
}

async function newIdentity(store: EventStore, target: Target): Promise<Identity> {
  const id = target.id?.toLowerCase() ?? randomUUID();
  const name = target.name?.trim() ?? null;
  if (!SessionId.safeParse(id).success) throw refusal(`--session-id needs a UUID, and "${target.id}" is none.`);
  if (name !== null && (!name || name.length > LONGEST_NAME || /\p{Cc}/u.test(name))) {
    throw refusal(`--name needs one line of 1 to ${LONGEST_NAME} characters.`);
  }
  const [sameId] = target.id === undefined ? [] : await store.sessions({ id });
  const [sameName] = name === null ? [] : await store.sessions({ name });
  if (sameId || sameName)
    throw refusal(
      `the session ${sameId ? id : `"${name}"`} exists already. Resume it with -r, or choose another ${sameId ? 'id' : 'name'}.`,
    );
  return { id, name };
}

/** What `-c` chooses from: this directory's sessions, or those of the worktree named, or of any. A copy goes from here to there. */
async function sessionsHere(
  store: EventStore,
  target: Target,
  caller: Caller,
  filter: SessionFilter,
): Promise<SessionRow[]> {
  const { worktree, fork } = target;
  if (worktree === undefined || fork) return store.sessions({ ...filter, cwd: realPath(caller.cwd), listed: true });
  const { path, repository } = namedWorktree(worktree, pathFrom(caller, target.cwd ?? '.'));
  if (worktree !== true) return store.sessions({ ...filter, cwd: path, listed: true });
  const all = await store.sessions({ ...filter, limit: undefined, listed: true });
  return all.filter(({ cwd, imported }) => !imported && worktreeAround(cwd)?.repository === repository);
}

async function latestHere(
  store: EventStore,
  target: Target,
  text: string,
  caller: Caller,
): Promise<SessionRow | undefined> {
  const waiting = saysYes(text) ? await sessionsHere(store, target, caller, { state: 'waiting' }) : [];
  if (waiting.length > 1) {
    const questions = waiting
      .slice(0, 5)
      .map(({ question }) => question)
      .join(', ');
    throw refusal(
      `${waiting.length} sessions here wait for an answer, so -c is not enough for a yes. Give --answer with one of: ${questions}`,
    );
  }
  const [latest] = await sessionsHere(store, target, caller, { limit: 1 });
  if (!latest) await caller.send({ kind: 'notice', text: 'This directory has no session yet, so a new one begins.' });
  return latest;
}

async function namedSession(
  store: EventStore,
  target: Target,
  text: string,
  caller: Caller,
): Promise<SessionRow | undefined> {
  const resumed = target.resume === undefined ? undefined : await findSession(store, target.resume);
  if (resumed && !target.fork) await refuseSubagent(store, resumed, 'take a prompt');
  if (target.answer === undefined)
    return resumed ?? (target.continue ? latestHere(store, target, text, caller) : undefined);
  const asker = await findAsker(store, target.answer);
  if (resumed && resumed.id !== asker.id)
    throw refusal(`question ${asker.question} belongs to session ${asker.id}. Leave out -r.`);
  if (target.fork) throw refusal('a fork has no open question. Give --answer or --fork-session, not both.');
  return asker;
}

export async function toCopyOf(
  runtime: Runtime,
  parent: SessionRow,
  target: Target,
  caller: Caller,
): Promise<Destination> {
  await refuseSubagent(runtime.store, parent, 'be forked');
  refuseEphemeral(parent);
  const identity = await newIdentity(runtime.store, target);
  const { moveTo, worktree } = placeOf(target, parent, caller);
  const place = { at: target.at, moveTo, clientCwd: realPath(caller.cwd) };
  const fork = await forkOf(runtime, parent, { ...identity, ...place });
  return {
    id: identity.id,
    isNew: true,
    seen: 0,
    opening: fork.opening,
    moveTo: fork.cwd,
    answers: null,
    fork,
    worktree,
  };
}

export async function destinationOf(
  runtime: Runtime,
  target: Target,
  text: string,
  caller: Caller,
  resumesRun = false,
): Promise<Destination> {
  const row = await namedSession(runtime.store, target, text, caller);
  if (target.at !== undefined && !target.fork) throw refusal('--at needs --fork-session.');
  if (target.fork && !row) throw refusal('--fork-session needs a session to copy. Name one with -r.');
  if (target.fork && row) return toCopyOf(runtime, row, target, caller);

  const { cwd, moveTo, worktree } = placeOf(target, row, caller);
  if (!row) {
    const { id, name } = await newIdentity(runtime.store, target);
    const created: Fact = {
      type: 'session.created',
      actor: 'user',
      data: { cwd, name },
    };
    return { id, isNew: true, seen: 0, opening: [created], moveTo: null, answers: null, fork: null, worktree };
  }
  // Its client may be waiting for an answer or an approval.
  if (target.answer === undefined && !resumesRun) refuseEphemeral(row);
  if (caller.env.ANNAL_SESSION === row.id) {
    throw refusal(
      "a session's own tool cannot prompt it or answer its questions. Start another session, or use your own terminal.",
    );
  }
  if ((target.id !== undefined && target.id !== row.id) || (target.name !== undefined && target.name !== row.name)) {
    throw refusal('--session-id and --name are for a new session. Leave them out, or add --fork-session.');
  }
  const opening: Fact[] = row.imported ? [{ type: 'session.imported', actor: 'user', data: { cwd } }] : [];
  return {
    id: row.id,
    isNew: false,
    seen: Math.min(row.lastSeq, target.seen ?? row.lastSeq),
    opening,
    moveTo,
    answers: target.answer === undefined ? null : row.question,
    fork: null,
    worktree,
  };
}

export async function locate(store: EventStore, target: Target, caller: Caller): Promise<Results['locate']> {
  // A subagent can be looked at, though it takes no prompt.
  const row =
    target.resume === undefined
      ? await namedSession(store, target, '', caller)
      : await findSession(store, target.resume);
  const { cwd, worktree } = placeOf(target, row, caller);
  return { session_id: row?.id ?? null, cwd: worktree && !isFolder(cwd) ? worktree.from : cwd };
}
