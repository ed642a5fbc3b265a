// Whether a turn is over, and with what outcome.

import type { Outcome, StopCause } from '../../../shared/events/turn.ts';
import { liveAgents } from '../agents/next.ts';
import { currentConversation } from '../context/state.ts';
import type { Run } from '../flow/run.ts';
import { runsOfTurn } from '../flow/state.ts';
import { rulingOnCompaction } from '../hooks/turn.ts';
import { rulesOf } from '../rules.ts';
import { type Session, turnOf } from '../session.ts';
import { hasSteps } from '../steps/state.ts';
import { isCompaction } from './control.ts';
import { TIMED_OUT } from './deadlines.ts';
import { givingUp } from './retries.ts';
import { openQuestion } from './state.ts';
import { lacksOutput, type Turn } from './turn.ts';

const DEFAULT_MAX_STEPS = 200;
const OUTPUT_ATTEMPTS = 5;
const MOST_SENT_BACK = 8;

/** `reply` stands in for the model's where the daemon itself answers. */
export type Ending = { outcome: Outcome; error?: string; reply?: string | undefined };

const STOPPED: Record<StopCause, Ending> = {
  cancel: { outcome: 'cancelled', error: 'the turn was cancelled.' },
  cancel_run: { outcome: 'cancelled', error: 'the run was cancelled.' },
  start_over: { outcome: 'cancelled', error: 'the turn was stopped to start over.' },
  abandoned: { outcome: 'cancelled', error: 'the turn was closed with its question unanswered.' },
  timeout: { outcome: 'timeout', error: TIMED_OUT },
  crash: {
    outcome: 'failed',
    error: 'the daemon stopped during this turn. What was shown is kept; send a prompt to go on.',
  },
};

/** Why the turn cannot go on, if it cannot. */
export const forcedEnding = (state: Session, turn: Turn): Ending | null =>
  limitOfTurn(state, turn) ?? failedSteps(state, turn);

/** The model gets no further say, since it would be free of the step's limits. */
function failedSteps({ flow }: Session, turn: Turn): Ending | null {
  const run = flow.runs.find(
    (one) => one.executedIn === turn.id && hasSteps(one) && (one.stage === 'failed' || one.procedure.failure !== null),
  );
  return run ? failureOf(run) : null;
}

const failureOf = (run: Run): Ending => ({ outcome: 'failed', error: `/${run.skill.name} failed: ${run.reason}` });

function limitOfTurn(state: Session, turn: Turn): Ending | null {
  const rules = rulesOf(turn);
  if (turn.stopping === 'abandoned' && rules.failureIsFinal) return failureOfRun(state, turn) ?? STOPPED.abandoned;
  if (turn.stopping) return STOPPED[turn.stopping];
  if (turn.sentBack > MOST_SENT_BACK)
    return {
      outcome: 'failed',
      error: `a Stop hook has sent the model back ${MOST_SENT_BACK} times, and is still not content.`,
    };
  const fault = turn.halted ?? givingUp(turn);
  if (fault) return { outcome: 'failed', error: fault };
  if (turn.cutOffs > rules.continuations) {
    return {
      outcome: 'failed',
      error: "the reply was cut off at the model's limit. Ask it to go on, or for less at a time.",
    };
  }
  if (turn.stop === 'refusal')
    return { outcome: 'failed', error: 'the model refused to answer. Try other words, or another --model.' };
  if (lacksOutput(turn) && turn.outputMisses >= OUTPUT_ATTEMPTS)
    return {
      outcome: 'no_output',
      error: `in ${OUTPUT_ATTEMPTS} attempts, the model gave no value that fits --json-schema.`,
    };
  if (!turn.needsReply && liveAgents(state).length === 0) return null;

  const overspent = budgetFault(state, turn);
  if (overspent) return { outcome: 'max_budget', error: overspent };
  const maxSteps = turn.prompt.options.max_turns ?? state.workspace.setup?.persona?.max_turns ?? DEFAULT_MAX_STEPS;
  if (turn.needsReply && turn.steps >= maxSteps && currentConversation(state.contexts).open.length === 0) {
    return {
      outcome: 'max_turns',
      error: `the turn reached its limit of ${maxSteps} model steps. Raise ${state.workspace.setup?.descent ? "the agent's maxTurns" : '--max-turns'} to go further.`,
    };
  }
  return null;
}

export const budgetOf = ({ flow }: Session, turn: Turn): number | null =>
  turn.budget ?? (rulesOf(turn).guardsBudget ? flow.budget : null);

function budgetFault(state: Session, turn: Turn): string | null {
  const { guardsBudget } = rulesOf(turn);
  const budget = budgetOf(state, turn);
  if (budget === null) return null;
  const { cost_usd: cost } = turn.spend;
  if (cost === null && guardsBudget)
    return `a reply's cost is not known, so the budget of $${budget} cannot be kept to. Limit the turn with --max-turns instead.`;
  return (cost ?? 0) >= budget
    ? `the turn reached its budget of $${budget}. Raise --max-budget-usd to go further.`
    : null;
}

/** How a turn ends once nothing is left to do. */
export function finished(state: Session): Ending {
  const turn = turnOf(state);
  if (turn.prompt.options.shell) return { outcome: 'done' };
  if (isCompaction(turn.prompt)) {
    return {
      outcome: 'done',
      reply:
        turn.compactions > 0
          ? 'Compacted the conversation.'
          : rulingOnCompaction(state).decision === 'block'
            ? 'Nothing was compacted.'
            : 'There is nothing to compact.',
    };
  }
  if (openQuestion(state.turns)) return { outcome: 'waiting' };
  // Where the model has said nothing, the reply is what the last command printed.
  const printed = state.flow.runs.find((run) => run.executedIn === turn.id && hasSteps(run))?.procedure.lastOutput;
  const reply = turn.output ? JSON.stringify(turn.output) : turn.reply || printed?.trimEnd();
  return failureOfRun(state, turn) ?? { outcome: 'done', reply };
}

function failureOfRun(state: Session, turn: Turn): Ending | null {
  // Where a plain skill that the model chose could not be loaded, the model was told and went on without it.
  const wasCallResult = (run: Run): boolean => run.call !== null && !run.skill.flow && !run.expanded;
  const failed = runsOfTurn(state.flow, turn.id).find((run) => run.stage === 'failed' && !wasCallResult(run));
  return failed ? failureOf(failed) : null;
}
