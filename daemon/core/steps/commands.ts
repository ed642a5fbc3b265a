import type { CallRequest } from '../calls/state.ts';
import { stepCommand } from '../expansion/expand.ts';
import { bindingsOf, ownCall } from '../flow/execution.ts';
import type { Run } from '../flow/run.ts';
import type { Session } from '../session.ts';
import { steppingRun, stepsLeft } from './current.ts';
import { callIdOf, type Role } from './state.ts';

type Due = { role: Role; text: string | null | undefined; timeout?: number | null };

/** The command that the attempt has come to. A `prompt` step's check waits for the model as well. */
function dueCommand(run: Run): Due | null {
  const [step] = stepsLeft(run);
  const { results, failure, promptSent } = run.procedure;
  if (failure !== null) return { role: 'undo', text: run.skill.flow?.on_failure };
  if (step?.view.status !== 'running' || step.kind === 'approve') return null;
  if (step.kind === 'prompt') return promptSent ? { role: 'check', text: step.check } : null;
  const timeout = step.timeout_ms;
  return results.run?.outcome === 'done'
    ? { role: 'check', text: step.check, timeout }
    : { role: 'run', text: step.command, timeout };
}

export function nextStepCall(state: Session): CallRequest | null {
  const run = steppingRun(state);
  const due = run && dueCommand(run);
  if (!run || !due?.text || run.procedure.results[due.role]) return null;
  const command = stepCommand(run.skill, bindingsOf(state, run), due.text);
  return { ...ownCall(state, run, callIdOf(run, due.role), command, due.timeout), step: stepsLeft(run)[0]?.name };
}
