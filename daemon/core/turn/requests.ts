import { compactionStep } from '../context/compaction.ts';
import { modelOf, refreshContext, staleReason } from '../context/opening.ts';
import { currentConversation, lessonsOf } from '../context/state.ts';
import { type Session, turnOf } from '../session.ts';
import type { Step } from '../step.ts';
import { closingStep } from './closing.ts';
import { retryDelayMs } from './retries.ts';

/** Asks the model for its next reply, after making room for it. */
export function replyStep(state: Session): Step {
  const compaction = compactionStep(state);
  if (compaction) return compaction;

  const turn = turnOf(state);
  if (turn.overflowed) {
    const error = `${turn.faults.at(-1)?.message}\nNothing is left to compact. Send less at once, or use a --model with a larger window.`;
    return closingStep(state, { outcome: 'failed', error });
  }
  if (staleReason(state)) return refreshContext;

  const { id: context, system, tools, messages, mark: previous } = currentConversation(state.contexts);
  const model = modelOf(state);
  const { quirks } = lessonsOf(state.contexts, model.name);
  const request = { context, model, system, tools, messages, quirks, previous };
  return [{ key: `request:${turn.id}`, kind: 'write_request', purpose: 'reply', request, delayMs: retryDelayMs(turn) }];
}
