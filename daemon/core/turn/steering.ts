// Messages that join a turn which is under way.

import { currentConversation } from '../context/state.ts';
import { type Draft, sendPrompt } from '../draft.ts';
import { gatedRuns } from '../flow/state.ts';
import { beforePrompt, givePromptContext } from '../hooks/turn.ts';
import { type Session, turnOf } from '../session.ts';
import type { Act } from '../step.ts';
import { stepsAreOver } from '../steps/current.ts';
import { isAside } from './control.ts';
import { openQuestion, type Turns } from './state.ts';
import type { Prompt } from './turn.ts';

/** Whether a steering message would wait now, rather than begin a turn of its own. */
export function hasTurnToSteer(turns: Turns): boolean {
  const { turn } = turns;
  return openQuestion(turns) !== undefined || (turn !== null && !turn.stopping && !isAside(turn.prompt));
}

export function dropSteering(draft: Draft, prompts: readonly Prompt[], reason: string): void {
  for (const { seq } of prompts) draft.emit('prompt.dropped', { prompt: seq, cause: 'cancelled', reason, held: true });
}

/** Takes steering messages out of the queue, and lets go of those whose turn is over. */
export function holdingStep({ turns }: Session): Act | null {
  const question = openQuestion(turns);
  if (turns.steering.length > 0 && !turns.turn && !question)
    return (draft) => dropSteering(draft, turns.steering, 'The turn ended before this message could join it.');
  const prompt = turns.queue.find(({ options }) => options.steer);
  if (!prompt || !hasTurnToSteer(turns)) return null;
  // An earlier prompt in the queue is about to answer or close it.
  const behind = prompt === turns.queue[0] ? (question?.asked.id ?? null) : null;
  return (draft) => draft.emit('prompt.held', { prompt: prompt.seq, question: behind });
}

/** Between steps. Words that could change a flow's values wait for its yes, and a reply that was cut off ends first. */
export function steeringStep(state: Session): Act | null {
  const [prompt] = state.turns.steering;
  const turn = turnOf(state);
  const forkIsOver = currentConversation(state.contexts).run !== null && !turn.needsReply;
  if (!prompt || forkIsOver || stepsAreOver(state) || turn.begun !== '' || gatedRuns(state.flow).length > 0)
    return null;
  const join: Act = (draft) => {
    draft.emit('prompt.joined', { prompt: prompt.seq });
    sendPrompt(draft, prompt);
    givePromptContext(draft, state, prompt);
  };
  return beforePrompt(state, prompt) ?? join;
}
