import { type Event, type Fact, isSideRequest } from '../../shared/events/index.ts';
import { heldLock } from '../../shared/wording.ts';
import { findCall } from './calls/state.ts';
import { checkpointNotices } from './checkpoints.ts';
import { applySummary } from './context/compaction.ts';
import { giveInstructions } from './context/instructions.ts';
import { Draft } from './draft.ts';
import { failRun, recordOutputs } from './flow/runs.ts';
import { afterCall } from './hooks/calls.ts';
import { hookEnded } from './hooks/verdicts.ts';
import { nextStep } from './pending.ts';
import type { Session } from './session.ts';
import { countApproval, expire, reject } from './steps/approval.ts';
import { timeOut } from './turn/deadlines.ts';
import { cancel, closeCopiedWork, interruptFor, recover } from './turn/interruptions.ts';
import { openTurn } from './turn/opening.ts';
import { tellOfOwnCommand } from './turn/own-command.ts';
import { askToGoOn, remedy } from './turn/remedies.ts';

type Decided = { events: Event[]; state: Session };

/** Records the input, and decides all that follows from it until something is needed from outside. */
export function decide(state: Session, input: Fact, time: string): Decided {
  const steps = deciding(state, input, time);
  for (let step = steps.next(); ; step = steps.next()) if (step.done) return step.value;
}

/** The same, with a pause after each decision: a reply with thousands of calls may have each of them refused. */
export function* deciding(state: Session, input: Fact, time: string): Generator<void, Decided> {
  const draft = new Draft(state, time);
  draft.add(input);
  if (!isSideRequest(input)) react(draft, input, state);
  for (let step = nextStep(draft.state); typeof step === 'function'; step = nextStep(draft.state)) {
    const { seq } = draft.state;
    step(draft);
    if (draft.state.seq === seq) throw new Error(`no decision followed event ${seq} of session ${state.id}`);
    yield;
  }
  return draft;
}

function react(draft: Draft, input: Fact, before: Session): void {
  switch (input.type) {
    case 'prompt.received':
      interruptFor(draft);
      break;
    case 'prompt.prepared':
      openTurn(draft, input.data);
      break;
    case 'cancel.requested':
      cancel(draft, input.data);
      break;
    case 'session.recovered':
      recover(draft, input.data);
      break;
    case 'deadline.passed':
      timeOut(draft, input.data.prompt);
      break;
    case 'session.forked':
    case 'session.imported':
      closeCopiedWork(draft, input.type);
      break;
    case 'agent.progressed':
    case 'agent.reported':
    case 'tool.inspected':
      for (const notice of input.data.notices ?? []) draft.notify(notice);
      break;
    case 'tool.finished':
      giveInstructions(draft, input.data);
      tellOfOwnCommand(draft, input.data);
      afterCall(draft, findCall(before.turns.turn?.calls ?? [], input.data.call), input.data);
      break;
    case 'checkpoint.taken':
      for (const notice of checkpointNotices(before.checkpoints, input.data)) draft.notify(notice);
      break;
    case 'hook.ended':
      hookEnded(draft, input.data);
      break;
    case 'model.responded':
      if (input.data.purpose === 'summary') applySummary(draft, input.data.text, before);
      else askToGoOn(draft, input.data);
      break;
    case 'model.failed':
      remedy(draft, input.data, before);
      break;
    case 'failure.reported':
      failRun(draft, input.data.run, input.data.reason);
      break;
    case 'lock.refused':
      failRun(
        draft,
        input.data.run,
        `${heldLock(input.data)}. Add --wait to wait for it, or end that run with: annal cancel ${input.data.holder.session_id}`,
      );
      break;
    case 'approval.given':
      countApproval(draft, input.data, before);
      break;
    case 'approval.refused':
      reject(draft, input.data);
      break;
    case 'question.expired':
      expire(draft, input.data.id);
      break;
    case 'outputs.inspected':
      recordOutputs(draft, input.data.folders);
      break;
    case 'work.set_aside':
      draft.notify(
        input.data.path
          ? `Started over. The work folder's contents are now in ${input.data.path}; other files stay as the run left them.`
          : 'Started over. Files stay as the run left them.',
      );
      break;
  }
}
