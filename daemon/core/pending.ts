import { awaitedAgents, followAgents, resultStep, stopAgents } from './agents/next.ts';
import { joiningStep, openCallStep } from './calls/next.ts';
import { relayStep } from './calls/pause.ts';
import { runningTools } from './calls/results.ts';
import { compactionStep } from './context/compaction.ts';
import { currentConversation } from './context/state.ts';
import { bindingStep } from './flow/binding.ts';
import { executionStep, returnFromFork } from './flow/execution.ts';
import { lockStep } from './flow/lock.ts';
import { settleStep } from './flow/settle.ts';
import { gatedRuns, openRuns } from './flow/state.ts';
import { awaitsHooks, runningHooks } from './hooks/start.ts';
import { beforeStop } from './hooks/turn.ts';
import { rulesOf } from './rules.ts';
import type { Session } from './session.ts';
import type { Effect, Step } from './step.ts';
import { stepsStep, unwindingStep } from './steps/next.ts';
import { outputStep } from './tools/structured-output.ts';
import { closingStep } from './turn/closing.ts';
import { isCompaction, nextPrompt } from './turn/control.ts';
import { deadlines } from './turn/deadlines.ts';
import { finished, forcedEnding } from './turn/endings.ts';
import { ownCommandStep } from './turn/own-command.ts';
import { replyStep } from './turn/requests.ts';
import { activeTurn, openQuestion, type Turns } from './turn/state.ts';
import { holdingStep, steeringStep } from './turn/steering.ts';
import type { Turn } from './turn/turn.ts';

/** Every effect that the session wants now. */
export function pending(state: Session): Effect[] {
  const step = nextStep(state);
  return typeof step === 'function'
    ? []
    : step.concat(deadlines(state.turns), agentsAtWork(state, step), runningHooks(state));
}

/** They are followed beside whatever else the turn does, until it is to end. */
function agentsAtWork(state: Session, step: Effect[]): Effect[] {
  const turn = activeTurn(state.turns);
  if (!turn || state.agents.length === 0 || step.some(({ kind }) => kind === 'stop_agent')) return [];
  return (forcedEnding(state, turn) && stopAgents(state)) || followAgents(state);
}

export function nextStep(state: Session): Step {
  const holding = holdingStep(state);
  if (holding) return holding;
  const turn = activeTurn(state.turns);
  if (awaitsHooks(state)) return turn ? underWay(state, turn) : [];
  if (!turn) {
    if (waitsForNothing(state.turns)) return (draft) => draft.emit('turn.stopping', { cause: 'abandoned' });
    const prompt = nextPrompt(state);
    return prompt ? [{ key: `prepare:${prompt.seq}`, kind: 'prepare', prompt }] : [];
  }
  const begun = underWay(state, turn);
  if (begun.length === 0) return turnStep(state, turn);
  const joining = turn.stopping || turn.halted ? [] : joiningStep(state);
  return typeof joining === 'function' ? joining : [...begun, ...joining];
}

/** The run that asked has failed, and taken its question with it. */
const waitsForNothing = (turns: Turns): boolean =>
  turns.turn !== null && rulesOf(turns.turn).failureIsFinal && !openQuestion(turns);

/** What has begun is seen through to its outcome, even in a turn that is stopping. */
function underWay(state: Session, turn: Turn): Effect[] {
  const stopping = turn.stopping !== null;
  if (turn.request) {
    const runs = openRuns(state.flow).map((run) => run.id);
    return [{ key: `reply:${turn.request.request}`, stopping, kind: 'await_reply', ...turn.request, runs }];
  }
  if (turn.toKeep.length > 0) return [{ key: `grants:${turn.latest.seq}`, kind: 'keep_grants', rules: turn.toKeep }];
  if (turn.workToSetAside) return [{ key: `set-aside:${turn.id}`, kind: 'set_work_aside' }];
  return runningTools(state).map((call) => ({ key: `call:${call.id}`, stopping, kind: 'run_tool', call }));
}

/** The rules of a turn, most pressing first. */
function turnStep(state: Session, turn: Turn): Step {
  const result = resultStep(state);
  if (result) return result;
  const ending = forcedEnding(state, turn);
  if (ending) return stopAgents(state) ?? unwindingStep(state, ending.error ?? '') ?? closingStep(state, ending);
  if (turn.prompt.options.leaves) return closingStep(state, { outcome: 'done' });
  if (turn.prompt.options.shell) return ownCommandStep(state) ?? closingStep(state, finished(state));
  if (isCompaction(turn.prompt)) return compactionStep(state) ?? closingStep(state, finished(state));

  const preparing =
    relayStep(state) ?? bindingStep(state) ?? lockStep(state) ?? executionStep(state) ?? stepsStep(state);
  if (preparing) return preparing;

  const calling = openCallStep(state) ?? steeringStep(state);
  if (calling) return calling;
  if (turn.needsReply) return replyStep(state);
  if (awaitedAgents(state).length > 0) return [];
  if (currentConversation(state.contexts).run !== null) return beforeStop(state) ?? returnFromFork;
  if (gatedRuns(state.flow).length > 0 && !openQuestion(state.turns)) return settleStep(state);
  const done = finished(state);
  return (done.outcome === 'done' && (outputStep(turn) ?? beforeStop(state))) || closingStep(state, done);
}
