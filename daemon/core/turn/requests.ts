import { compactionStep } from '../context/compaction.ts';
import { modelToAsk, newsStep, refreshContext, staleReason } from '../context/opening.ts';
import { currentConversation } from '../context/state.ts';
import { hasModel } from '../no-model.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import type { Step } from '../step.ts';
import { closingStep } from './closing.ts';
import { retryDelayMs } from './retries.ts';

/** Asks the model for its next reply, after making room for it. */
export function replyStep(state: Session): Step {
  if (!hasModel(setupOf(state).model))
    return closingStep(state, {
      outcome: 'failed',
      error: 'this turn began with no model, so none can reply. Send the message again.',
    });
  const compaction = compactionStep(state);
  if (compaction) return compaction;

  const turn = turnOf(state);
  if (turn.overflowed) {
    const error = `${turn.faults.at(-1)?.message}\nNothing is left to compact. Send less at once, or use a --model with a larger window.`;
    return closingStep(state, { outcome: 'failed', error });
  }
  if (staleReason(state)) return refreshContext;
  const telling = newsStep(state);
  if (telling) return telling;

  const { id: context, system, tools, messages, mark: previous } = currentConversation(state.contexts);
  const request = { context, ...modelToAsk(state), system, tools, messages, previous };
  return [{ key: `request:${turn.id}`, kind: 'write_request', purpose: 'reply', request, delayMs: retryDelayMs(turn) }];
}
