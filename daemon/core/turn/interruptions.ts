import type { Data } from '../../../shared/events/index.ts';
import type { Cancellation } from '../../../shared/events/turn.ts';
import { cutOffCall, refuseOpenCalls, runningTools } from '../calls/results.ts';
import type { Draft } from '../draft.ts';
import { endRuns } from '../flow/runs.ts';
import { gatedRuns, openRuns, restingRuns } from '../flow/state.ts';
import { hookedPrompt } from '../hooks/turn.ts';
import { isResting } from '../steps/state.ts';
import { interruption } from './control.ts';
import { dropSteering } from './steering.ts';

const UNKNOWN_OUTCOME =
  'Outcome unknown: Annal stopped while this call was running, and its processes were stopped too. ' +
  'It may have done none, some or all of its work. Check before running it again.';

/** An `approve` question closes only with its run. */
export function closeQuestions(draft: Draft): void {
  for (const { asked, status } of draft.state.turns.questions)
    if (status === 'open' && asked.kind !== 'approve') draft.emit('question.closed', { id: asked.id });
}

/** Stops the turn in progress if the prompt that has just arrived says cancel or start over. */
export function interruptFor(draft: Draft): void {
  const { turn, queue } = draft.state.turns;
  const prompt = queue.at(-1);
  const cause = prompt && interruption(draft.state, prompt);
  if (!turn || turn.stopping || !cause) return;
  if (turn.paused) closeQuestions(draft);
  draft.emit('turn.stopping', { cause });
}

/** Cancels the one prompt given, or else whatever runs or waits. */
export function cancel(draft: Draft, { prompt: named, cause }: Cancellation): void {
  const prompt = named ?? hookedPrompt(draft.state)?.seq ?? null;
  const { turn, queue, steering, parked } = draft.state.turns;
  dropSteering(
    draft,
    steering.filter(({ seq }) => seq === prompt),
    'It was taken back.',
  );
  if (prompt !== null && queue.some(({ seq }) => seq === prompt)) {
    draft.emit('prompt.dropped', { prompt, cause: 'cancelled', reason: 'It was cancelled before it ran.' });
    return;
  }
  if (prompt !== null && turn?.latest.seq !== prompt) return;
  if (turn && !turn.stopping) draft.emit('turn.stopping', { cause });
  if (parked || cause !== 'cancel') return;
  closeQuestions(draft);
  const { flow } = draft.state;
  endRuns(
    draft,
    [...gatedRuns(flow), ...(prompt === null ? restingRuns(flow) : [])],
    'cancelled',
    'The user cancelled it.',
  );
}

/** Ends the runs whose turn was stopped by a cancel or a start over that then never ran. */
export function endStoppedRuns(draft: Draft): void {
  const stopped = draft.state.flow.runs.filter(
    (run) => run.stage === 'executing' && run.reported === null && !isResting(run),
  );
  endRuns(draft, stopped, 'cancelled', 'Its turn was stopped.');
}

function dropQueue(draft: Draft, reason: string): void {
  for (const { seq } of draft.state.turns.queue)
    draft.emit('prompt.dropped', { prompt: seq, cause: 'interrupted', reason });
}

function closeRunningCalls(draft: Draft, { shown }: Data<'session.recovered'> = {}): void {
  for (const call of runningTools(draft.state)) {
    const output = shown?.call === call.id ? `Its last output:\n${shown.output}\n` : '';
    cutOffCall(draft, call, output + UNKNOWN_OUTCOME);
  }
}

/** After a crash nothing resumes and nothing runs twice. An open question stays open. */
export function recover(draft: Draft, recovered: Data<'session.recovered'>): void {
  dropQueue(draft, 'The daemon stopped before this prompt ran. Send it again to run it.');
  const { turn } = draft.state.turns;
  if (!turn) endStoppedRuns(draft);
  if (!turn || turn.paused) return;
  draft.emit('turn.stopping', { cause: 'crash' });
  closeRunningCalls(draft, recovered);
}

/** A copy of a session takes over none of the original's unfinished business. */
export function closeCopiedWork(draft: Draft, copy: 'session.forked' | 'session.imported'): void {
  dropQueue(draft, 'It was still queued when the session was copied.');
  closeQuestions(draft);
  if (draft.state.turns.turn) draft.emit('turn.stopping', { cause: 'abandoned' });
  // Only a forged export has calls outside a turn, and the next turn would run them.
  else refuseOpenCalls(draft, 'Not run: the session was copied.');
  closeRunningCalls(draft);
  if (copy === 'session.imported') endRuns(draft, openRuns(draft.state.flow), 'cancelled', 'The session was imported.');
  else endRuns(draft, restingRuns(draft.state.flow), 'cancelled', 'It waits in the session that this is a fork of.');
}
