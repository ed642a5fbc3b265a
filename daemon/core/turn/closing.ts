// What is closed as a turn ends, and the report of it.

import type { TurnReport } from '../../../shared/events/turn.ts';
import { stopAgents } from '../agents/next.ts';
import { refuseOpenCalls } from '../calls/results.ts';
import { currentConversation } from '../context/state.ts';
import type { Draft } from '../draft.ts';
import type { Run } from '../flow/run.ts';
import { endRuns } from '../flow/runs.ts';
import { gatedRuns, latestRuns, runsOfTurn, waitingFlows } from '../flow/state.ts';
import { announce, beforeLeaving } from '../hooks/turn.ts';
import { rulesOf } from '../rules.ts';
import { type Session, turnOf } from '../session.ts';
import type { Step } from '../step.ts';
import { hasSteps, isResting } from '../steps/state.ts';
import type { Ending } from './endings.ts';
import { forgetRefusedTurn } from './remedies.ts';
import { openQuestion } from './state.ts';
import type { Turn } from './turn.ts';

/** Before a turn pauses or ends, so that what a person changes afterwards is not taken for its work. */
export const checkpointStep = ({ checkpoints: { open } }: Session): Step | null =>
  open && [{ key: `checkpoint:${open.seq}`, kind: 'take_checkpoint', root: open.root }];

export function closingStep(state: Session, ending: Ending): Step {
  const turn = turnOf(state);
  const first = stopAgents(state) ?? beforeLeaving(state, ending.outcome) ?? checkpointStep(state);
  if (first) return first;
  const runs = [...runsOfTurn(state.flow, turn.id), ...latestRuns(state.flow)];
  if (turn.outputsStale && runs.length > 0) {
    const invocations = [...new Set(runs.map((run) => run.invocation))];
    return [{ key: `outputs:${turn.id}`, kind: 'inspect_outputs', invocations }];
  }
  return (draft) => {
    // A parked turn's calls and runs are not those of the aside that ran in its place.
    if (!state.turns.parked) {
      closeConversations(draft, `Not run: ${ending.error ?? 'the turn ended.'}`);
      closeRuns(draft, turn, ending);
      if (turn.stop === 'refusal' && rulesOf(turn).forgetsRefused) forgetRefusedTurn(draft);
    }
    endTurn(draft, ending);
  };
}

function closeConversations(draft: Draft, reason: string): void {
  refuseOpenCalls(draft, reason);
  const { id, run } = currentConversation(draft.state.contexts);
  if (run === null) return;
  draft.emit('context.closed', { context: id });
  closeConversations(draft, reason);
}

function closeRuns(draft: Draft, turn: Turn, { outcome, error }: Ending): void {
  // The message that stopped the turn runs next, and decides what becomes of its runs.
  if (turn.stopping === 'cancel_run' || turn.stopping === 'start_over') return;
  const staysOpen = (run: Run): boolean => isResting(run) || (run.reported !== null && run.reported !== 'done');
  const { flow } = draft.state;
  // A flow whose first values were never read has nothing to go on from, and would take the next prompt for an answer.
  const unread = waitingFlows(flow).some((run) => run.resolvedIn === null) ? gatedRuns(flow) : [];
  const executing = [...flow.runs.filter((run) => run.stage === 'executing' && !staysOpen(run)), ...unread];
  if (outcome === 'done' || outcome === 'waiting') endRuns(draft, executing, 'done', null);
  else endRuns(draft, executing, outcome === 'cancelled' ? 'cancelled' : 'failed', error ?? null);
}

export function reportOf(state: Session, { outcome, error, reply }: Ending): TurnReport {
  const turn = turnOf(state);
  const resumed = state.flow.runs.filter(({ id }) => id === turn.prompt.resume);
  const runs = new Set([...runsOfTurn(state.flow, turn.id), ...gatedRuns(state.flow), ...resumed]);
  const resumable = [...runs].find((run) => run.stage === 'failed' && run.executedIn !== null && hasSteps(run));
  return {
    prompt: turn.latest.seq,
    outcome,
    reply: reply ?? turn.reply,
    error: error && resumable ? `${error}\nTo go on with its steps: annal resume ${resumable.id}` : (error ?? null),
    steps: turn.steps,
    ...turn.spend,
    denials: turn.denials,
    runs: [...runs].map((run) => run.id),
    ...(outcome === 'done' && turn.output && { output: turn.output }),
  };
}

export function endTurn(draft: Draft, ending: Ending): void {
  const question = openQuestion(draft.state.turns);
  if (question && question.seq > turnOf(draft.state).id) announce(draft, question.asked);
  draft.emit('turn.ended', reportOf(draft.state, ending));
}
