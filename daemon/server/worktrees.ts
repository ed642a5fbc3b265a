// When worktrees are made and removed. One with a generated name is cheap to lose, since its session makes it again.
import { existsSync } from 'node:fs';
import type { Caller } from '../caller.ts';
import { isInside, realPath } from '../files/real-path.ts';
import { type Worktree, worktreeAround } from '../project/root.ts';
import { branchOf, type GitUser, makeWorktree, removeIfUnchanged } from '../project/worktree.ts';
import { Queues } from '../queues.ts';
import type { SessionRow } from '../store/event-store.ts';
import { isGenerated, type WantedWorktree } from './prompts/worktree-target.ts';
import type { Runtime } from './sessions/sessions.ts';

/** By repository. */
const changes = new Queues();
/** Those whose prompts are not stored yet. */
const awaited = new Set<Worktree>();

const gitUser = ({ home }: Runtime, { env, conditions }: Caller): GitUser => ({ home, env, conditions });

/** Never throws: what cannot be removed stays. */
function removeUnless(
  runtime: Runtime,
  worktree: Worktree,
  caller: Caller,
  needsIt: (session: SessionRow) => boolean,
  keepsBranch?: boolean,
): Promise<boolean> {
  const remove = async (): Promise<boolean> => {
    if (isInside(realPath(caller.cwd), worktree.path) || [...awaited].some(({ path }) => path === worktree.path))
      return false;
    const sessions = (await runtime.store.sessions()).filter(
      ({ cwd, imported }) => !imported && isInside(cwd, worktree.path),
    );
    return !sessions.some(needsIt) && removeIfUnchanged(gitUser(runtime, caller), worktree, keepsBranch);
  };
  return changes.run(worktree.repository, remove).catch(() => false);
}

/** Only those that this log's sessions ran in: any other may be in use by another daemon. */
async function removeIdle(runtime: Runtime, { repository, path }: Worktree, caller: Caller): Promise<void> {
  const { store, jobs, feed } = runtime;
  const isActive = ({ id, state }: SessionRow): boolean =>
    state !== 'idle' || jobs.runningIn(id).length > 0 || feed.isFollowed(id);
  const known = (await store.sessions()).flatMap(({ cwd, imported }) => (!imported && worktreeAround(cwd)) || []);
  for (const other of new Map(known.map((one) => [one.path, one])).values())
    if (other.repository === repository && other.path !== path && isGenerated(other) && existsSync(other.path))
      await removeUnless(runtime, other, caller, isActive);
}

function whereItIs(worktree: WantedWorktree, isMade: boolean): string {
  const { name, path, asked } = worktree;
  if (!asked) return `The worktree ${path} had been removed, and is made again.`;
  const branch = branchOf(worktree);
  const fate = isGenerated(worktree) ? ' If nothing changes in it, a later --worktree removes it.' : '';
  const place = isMade ? `a new worktree, ${path}, on the branch ${branch}` : `the worktree ${path}`;
  return `Working in ${place}.${fate} To remove it: git worktree remove .claude/worktrees/${name} && git branch -d ${branch}`;
}

/** Makes sure of the worktree for `admit`, and takes it back if that refuses the prompt. */
export async function inWorktree<T>(
  runtime: Runtime,
  wanted: WantedWorktree,
  caller: Caller,
  admit: () => Promise<T>,
): Promise<T> {
  let [isMade, isAdmitted] = [false, false];
  awaited.add(wanted);
  try {
    isMade = await changes.run(wanted.repository, () => makeWorktree(gitUser(runtime, caller), wanted, wanted.from));
    const admitted = await admit();
    isAdmitted = true;
    if (isMade || wanted.asked) await caller.send({ kind: 'notice', text: whereItIs(wanted, isMade) });
    if (isMade) await removeIdle(runtime, wanted, caller);
    return admitted;
  } finally {
    awaited.delete(wanted);
    if (isMade && !isAdmitted) await removeUnless(runtime, wanted, caller, ({ state }) => state !== 'idle', true);
  }
}

/** For a session that has been deleted. */
export async function leaveWorktree(runtime: Runtime, { cwd, imported }: SessionRow, caller: Caller): Promise<void> {
  const worktree = !imported && worktreeAround(cwd);
  if (worktree && (await removeUnless(runtime, worktree, caller, () => true)))
    await caller.send({ kind: 'notice', text: `The worktree ${worktree.path} held no change, and is removed.` });
}
