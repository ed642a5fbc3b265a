import { modelCallStep } from './calls/model-call.ts';
import { compactionStep } from './context/compaction.ts';
import { currentConversation } from './context/state.ts';
import { bindingStep } from './flow/binding.ts';
import { executionStep, returnFromFork } from './flow/execution.ts';
import { settleStep } from './flow/settle.ts';
import { gatedRuns } from './flow/state.ts';
import type { Session } from './session.ts';
import type { Effect, Step } from './step.ts';
import { closingStep, finished, forcedEnding } from './turn/closing.ts';
import { isCompaction, nextPrompt } from './turn/control.ts';
import { replyStep } from './turn/requests.ts';
import type { Turn } from './turn/state.ts';

/** What the session waits for from outside, if anything. */
export function pending(state: Session): Effect | null {
  const step = nextStep(state);
  return typeof step === 'function' ? null : step;
}

export function nextStep(state: Session): Step | null {
  const { turn } = state.turns;
  if (turn && !turn.paused) return underWay(state, turn) ?? turnStep(state, turn);
  const prompt = nextPrompt(state);
  return prompt ? { kind: 'prepare', prompt } : null;
}

/** What has begun is seen through to its outcome, even in a turn that is stopping. */
function underWay(state: Session, turn: Turn): Effect | null {
  if (turn.request) {
    const runs = state.flow.runs.filter((run) => run.endedIn === null).map((run) => run.id);
    return { kind: 'await_reply', ...turn.request, runs };
  }
  if (turn.running) return { kind: 'run_tool', call: turn.running };
  return turn.workToSetAside ? { kind: 'set_work_aside' } : null;
}

/** The rules of a turn, most pressing first. */
function turnStep(state: Session, turn: Turn): Step {
  const ending = forcedEnding(state, turn);
  if (ending) return closingStep(state, ending);
  if (isCompaction(turn.prompt)) return compactionStep(state) ?? closingStep(state, finished(state));

  const preparing = bindingStep(state) ?? executionStep(state);
  if (preparing) return preparing;

  const conversation = currentConversation(state.contexts);
  const [call] = conversation.open;
  if (call) return modelCallStep(state, call);
  if (turn.owed) return replyStep(state);
  if (conversation.run !== null) return returnFromFork;
  if (gatedRuns(state.flow).length > 0 && !state.turns.question) return settleStep(state);
  return closingStep(state, finished(state));
}
