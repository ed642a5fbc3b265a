// Opens a span before a call that can change the project, and closes it. A subagent's spans are in its root's log.
import { randomUUID } from 'node:crypto';
import { messageOf } from '../../../shared/errors.ts';
import type { Data, Fact } from '../../../shared/events/index.ts';
import { CHECKPOINT_FILE_BYTES, MB } from '../../../shared/limits.ts';
import { namedFiles } from '../../../shared/wording.ts';
import type { Notes } from '../../checkpoints/take.ts';
import { policyOf, runsExecutingNow } from '../../core/calls/policy.ts';
import { type CallRequest, findCall, traitsOf } from '../../core/calls/state.ts';
import { filesUsedBy } from '../../core/permissions/judge.ts';
import { type Session, setupOf, turnOf } from '../../core/session.ts';
import type { EffectOf } from '../../core/step.ts';
import { isInside } from '../../files/real-path.ts';
import { Queues } from '../../queues.ts';
import { type EffectContext, heldBy, rootIdOf } from './context.ts';

type Taken = Data<'checkpoint.taken'>;

const NAMED = 3;
const KINDS = {
  ignored: 'ignored files',
  large: `files over ${CHECKPOINT_FILE_BYTES / MB} MB`,
  nested: 'nested repositories',
  unreadable: 'unreadable files',
};

/** By root session, so that each of its subagents sees what the one before it has recorded. */
const queues = new Queues();

function canChangeProject({ id, name }: CallRequest, { state, home }: EffectContext): boolean {
  const [setup, call] = [setupOf(state), findCall(turnOf(state).calls, id)];
  if (call.status !== 'running' || traitsOf(setup, name).effect !== 'changes') return false;
  const { access } = call;
  // A command that the user typed is not inspected.
  if (access.kind !== 'write' && access.kind !== 'shell') return access.kind === 'mcp' || name === 'Bash';
  if (access.kind === 'shell' && !(access.understood && access.parts?.every(({ only }) => only))) return true;
  const { project } = setup.folders;
  return filesUsedBy(access).some(
    ({ use, path, unchecked }) =>
      use === 'change' &&
      (path === null || unchecked || isInside(project, path) || (isInside(path, project) && !isInside(path, home))),
  );
}

const isSwitchedOff = (context: EffectContext): boolean =>
  /^(1|true)$/i.test(heldBy(context).sender.env.CLAUDE_CODE_DISABLE_FILE_CHECKPOINTING ?? '');

function describeLeftOut(leftOut: Notes['leftOut']): string {
  return Object.entries(KINDS)
    .flatMap(([kind, words]) => {
      const paths = leftOut.flatMap(([path, why]) => (why === kind ? Buffer.from(path, 'latin1').toString() : []));
      return paths.length > 0 ? `${words} (${namedFiles(paths, NAMED)})` : [];
    })
    .join('; ');
}

/** Whatever goes wrong is the checkpoint's `problem`, and the turn goes on. */
async function take(span: Omit<Taken, 'tree'>, owner: Session, context: EffectContext): Promise<Fact> {
  const { home, held, signal } = context;
  const { root } = span;
  const found = async (): Promise<Omit<Taken, keyof typeof span> & Partial<Taken>> => {
    const { checkpointOf } = await import('../../checkpoints/spans.ts');
    const added = [...policyOf(owner).addedDirs, ...(setupOf(owner).sandbox?.allow_write ?? [])];
    const client = span.moment === 'before' && { ...heldBy(context).sender, added };
    const { tree, notes } = await checkpointOf(home, root, owner.id, client ? { ...client, signal } : null);
    const isNews = notes.leftOut.length > 0 && !owner.checkpoints.told.leftOut;
    return { tree, ...(isNews && { left_out: describeLeftOut(notes.leftOut) }) };
  };
  const outcome = await found().catch((error: unknown) => ({ tree: null, problem: messageOf(error) }));
  return taken({ ...span, ...(held?.sender.masker.json(outcome) ?? outcome) });
}

const taken = (data: Taken): Fact => ({ type: 'checkpoint.taken', actor: 'daemon', data });

const runsOf = (state: Session): string[] => runsExecutingNow(state).map(({ id }) => id);

/** A run's changes have spans of their own, so one that begins or ends leads to a new span. */
function needsSpan(state: Session): boolean {
  const { open, givenUp } = state.checkpoints;
  return state.turns.turn !== null && !givenUp && open?.runs.join() !== runsOf(state).join();
}

/** Runs the call, within a span if it can change the project. */
export async function withinSpan<T>(call: CallRequest, context: EffectContext, run: () => Promise<T>): Promise<T> {
  const { state, subagents, signal } = context;
  const { descent } = setupOf(state);
  if (!canChangeProject(call, context) || isSwitchedOff(context) || (!descent && !needsSpan(state))) return run();
  const id = rootIdOf(state);
  const record = async (input: Fact): Promise<unknown> => {
    if (!descent) return context.record(input);
    const make = ({ turns }: Session) => (turns.turn ? [{ input }] : []);
    return subagents.record(id, randomUUID(), make, async () => {});
  };
  await queues.run(id, async () => {
    const owner = await subagents.state(id);
    if (signal.aborted || !needsSpan(owner)) return;
    const input = await take(
      { moment: 'before', root: setupOf(owner).folders.project, runs: runsOf(owner) },
      owner,
      context,
    );
    if (!signal.aborted) await record(input);
  });
  const outcome = await run();
  // A subagent works on while its root pauses. The rest of the call's changes then follow that pause's checkpoint.
  if (descent)
    await queues.run(id, async () => {
      const owner = await subagents.state(id);
      const { open, last } = owner.checkpoints;
      if (!open && last && owner.turns.turn) await record(taken({ moment: 'before', ...last, runs: runsOf(owner) }));
    });
  return outcome;
}

/** It needs no client, so that it works after a crash. */
export function closeSpan({ root }: EffectOf<'take_checkpoint'>, context: EffectContext): Promise<Fact[]> {
  return queues.run(context.state.id, async () => {
    await context.record(await take({ moment: 'after', root, runs: [] }, context.state, context));
    return [];
  });
}
