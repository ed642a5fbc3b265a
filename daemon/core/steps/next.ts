// The order of a flow's steps: what comes next, what is tried again, and what a failure leads to.

import type { FlowStep, StepOf } from '../../../shared/events/skill.ts';
import { awaitedAgents } from '../agents/next.ts';
import { permissionStep } from '../calls/permit.ts';
import { currentConversation } from '../context/state.ts';
import { type Draft, sendAttachments } from '../draft.ts';
import { oversizeOf, stepPrompt } from '../expansion/expand.ts';
import { bindingsOf, unsentAttachments } from '../flow/execution.ts';
import type { Run } from '../flow/run.ts';
import { endRuns, failRun } from '../flow/runs.ts';
import { type Session, turnOf } from '../session.ts';
import type { Act, Step } from '../step.ts';
import { closingStep } from '../turn/closing.ts';
import { finished } from '../turn/endings.ts';
import { steeringStep } from '../turn/steering.ts';
import { approvalStep, coverStep, lookAt } from './approval.ts';
import { nextStepCall } from './commands.ts';
import { isWanted, steppingRun, stepsLeft } from './current.ts';
import { unsentOutput } from './ending.ts';
import { isResting, type Result } from './state.ts';

const SHOWN_LINES = 10;
const SHOWN_CHARACTERS = 2000;

/** Null while the model is at work on a step, and where no run has steps to take. */
export function stepsStep(state: Session): Step | null {
  const run = steppingRun(state);
  if (!run) return null;
  if (isResting(run)) return closingStep(state, finished(state));
  const [step] = stepsLeft(run);
  if (!step) return turnOf(state).outputsStale ? lookAt(run) : (draft) => endRuns(draft, [run], 'done', null);
  const named = { run: run.id, step: step.name };
  if (!isWanted(step, run)) return (draft) => draft.emit('step.ended', { ...named, status: 'skipped', reason: null });

  const isRunning = step.view.status === 'running';
  const { promptSent, results } = run.procedure;
  const doubt = isRunning && (promptSent || results.run) ? null : coverStep(run);
  if (doubt) return doubt;
  if (step.kind === 'approve') return approvalStep(run, step);
  if (!isRunning) return (draft) => begin(draft, run, step);
  if (step.kind === 'prompt' && !promptSent) return (draft) => sendStepPrompt(draft, run, step);
  if (step.kind === 'prompt' && isModelAtWork(state)) return null;
  const call = nextStepCall(state);
  return call ? permissionStep(state, call) : (draft) => judgeAttempt(draft, run, step);
}

function begin(draft: Draft, run: Run, step: Exclude<FlowStep, { kind: 'approve' }>): void {
  const texts = [step.kind === 'run' ? step.command : step.text, step.check ?? '', run.skill.flow?.on_failure ?? ''];
  const oversize = oversizeOf(run.skill, bindingsOf(draft.state, run), texts);
  if (oversize) failRun(draft, run.id, oversize.problem);
  else draft.emit('step.started', { run: run.id, step: step.name });
}

function isModelAtWork(state: Session): boolean {
  const { open, run } = currentConversation(state.contexts);
  const awaits = open.length > 0 || run !== null || awaitedAgents(state).length > 0;
  return turnOf(state).needsReply || awaits || steeringStep(state) !== null;
}

function sendStepPrompt(draft: Draft, run: Run, { name, text, tools }: StepOf<'prompt'>): void {
  const limit =
    tools && (tools.length > 0 ? `Only these tools may be used: ${tools.join(', ')}.` : 'No tool may be used.');
  const parts = [
    ...unsentOutput(run.procedure),
    `The step "${name}" of /${run.skill.name}:\n${stepPrompt(run.skill, bindingsOf(draft.state, run), text)}`,
    [limit, 'Do this step alone, and then end your reply. Annal sees to what follows.'].filter(Boolean).join(' '),
  ];
  sendAttachments(draft, unsentAttachments(draft.state, [run]));
  draft.say('step', parts.join('\n\n'), run.id);
}

const tailOf = ({ output }: Result): string =>
  output.trimEnd().slice(-SHOWN_CHARACTERS).toWellFormed().split('\n').slice(-SHOWN_LINES).join('\n');

function judgeAttempt(draft: Draft, run: Run, step: Exclude<FlowStep, { kind: 'approve' }>): void {
  const { results, tries } = run.procedure;
  const last = results.check ?? results.run;
  const named = { run: run.id, step: step.name };
  if (!last || last.outcome === 'done') {
    draft.emit('step.ended', { ...named, status: 'done', reason: null });
  } else if (last.outcome === 'refused' || tries > step.retries) {
    const what = `its ${results.check ? 'check' : 'command'} ${last.outcome === 'refused' ? 'was refused' : 'failed'}`;
    failRun(draft, run.id, `${what}${tries > 1 ? `, on attempt ${tries}` : ''}:\n${tailOf(last)}`);
  } else {
    draft.emit('step.started', named);
    const again = `The step "${step.name}" is not done. Its check said:\n${last.output.trimEnd()}\n\nPut that right, and then end your reply.`;
    if (step.kind === 'prompt') draft.say('step', again, run.id);
  }
}

/** Before a turn ends for that `error`: the step fails, `on_failure` runs, and the run fails. */
export function unwindingStep(state: Session, error: string): Step | null {
  const run = steppingRun(state);
  if (!run || turnOf(state).stopping) return null;
  if (run.procedure.failure === null) return (draft) => failRun(draft, run.id, error);
  const call = nextStepCall(state);
  return call ? permissionStep(state, call) : endAsFailed(run);
}

function endAsFailed(run: Run): Act {
  const { failure, results } = run.procedure;
  const { undo } = results;
  const lines = [
    `in the step "${stepsLeft(run)[0]?.name}", ${failure}`,
    undo &&
      (undo.outcome === 'done' ? 'Its on_failure has run.' : `Its on_failure did not succeed either:\n${tailOf(undo)}`),
  ];
  return (draft) => endRuns(draft, [run], 'failed', lines.filter(Boolean).join('\n'));
}
