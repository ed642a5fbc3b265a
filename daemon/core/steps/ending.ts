import type { RunEnd } from '../../../shared/events/run.ts';
import { isUnderWay } from '../../../shared/steps.ts';
import type { Draft } from '../draft.ts';
import type { Run } from '../flow/run.ts';
import { activeTurn, openQuestion } from '../turn/state.ts';
import { steppingRun } from './current.ts';
import type { Procedure } from './state.ts';

export const unsentOutput = ({ unsent }: Procedure): string[] =>
  unsent.map(({ step, output }) => `The output of the step "${step}":\n${output.trimEnd() || '(none)'}`);

/** The run stays open for its `on_failure`. False where no turn is at work on it, so that nothing could run that. */
export function failRunningStep(draft: Draft, id: string, reason: string): boolean {
  const run = activeTurn(draft.state.turns) && steppingRun(draft.state);
  if (run?.id !== id) return false;
  const step = run.procedure.steps.find(({ status }) => status === 'running');
  if (step) draft.emit('step.ended', { run: id, step: step.name, status: 'failed', reason });
  return step !== undefined || run.procedure.failure !== null;
}

/** As a run ends, so do its step and its question. The model is told, since the user may go on to ask about it. */
export function closeSteps(draft: Draft, run: Run, phase: RunEnd, reason: string | null): void {
  const { turns, flow } = draft.state;
  const { procedure } = flow.runs.find(({ id }) => id === run.id) ?? run;
  const question = openQuestion(turns)?.asked;
  if (question?.kind === 'approve' && question.run === run.id) draft.emit('question.closed', { id: question.id });
  const step = procedure.steps.find(isUnderWay);
  const unknown = step?.status === 'running' && turns.turn?.stopping === 'crash';
  if (step)
    draft.emit('step.ended', { run: run.id, step: step.name, status: 'failed', reason, ...(unknown && { unknown }) });
  if (procedure.attempts === 0 || turns.turn?.restarted) return;
  const news = `The run of /${run.skill.name} has ended as ${phase}${reason ? `: ${reason}` : '.'}`;
  draft.say('notice', [...unsentOutput(procedure), news].join('\n\n'), run.id);
}
