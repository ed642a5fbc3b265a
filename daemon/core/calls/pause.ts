import type { Question } from '../../../shared/events/question.ts';
import { liveAgents, mayPause, titleOf } from '../agents/next.ts';
import type { Draft } from '../draft.ts';
import { announce } from '../hooks/turn.ts';
import type { Session } from '../session.ts';
import type { Step } from '../step.ts';
import { checkpointStep, reportOf } from '../turn/closing.ts';
import { runningTools } from './results.ts';

/** Asks the user. A paused turn holds nothing, so the calls that run finish first. */
export function pauseStep(state: Session, question: (draft: Draft) => Question): Step {
  if (runningTools(state).length > 0 || !mayPause(state)) return [];
  const first = checkpointStep(state);
  if (first) return first;
  return (draft) => {
    const asked = question(draft);
    draft.emit('question.asked', asked);
    announce(draft, asked);
    draft.emit('turn.paused', reportOf(draft.state, { outcome: 'waiting' }));
  };
}

/** Asks a subagent's question as the session's own, under the same id. */
export function relayStep(state: Session): Step | null {
  for (const one of liveAgents(state)) {
    if (one.standing.status !== 'asking' || !mayPause(state)) continue;
    const { question } = one.standing;
    return pauseStep(state, () => ({ ...question, agent: one.agent, text: `${titleOf(one)} asks:\n${question.text}` }));
  }
  return null;
}
