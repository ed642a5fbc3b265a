// What a turn does about its subagents: follows them, passes on their questions and results, and stops them.

import { policyOf } from '../calls/policy.ts';
import { finishCall, requestOf } from '../calls/results.ts';
import { currentConversation } from '../context/state.ts';
import { type Session, turnOf } from '../session.ts';
import type { Act, Effect } from '../step.ts';
import { timeoutOf } from '../turn/turn.ts';
import { hasEnded, type Subagent } from './state.ts';

/** Those of a parked turn are not those of the aside that runs in its place. */
const ofTurn = ({ agents, turns }: Session): Subagent[] => agents.filter(({ turn }) => turn === turns.turn?.id);

export const liveAgents = (state: Session): Subagent[] => ofTurn(state).filter((one) => !hasEnded(one));

/** The conversation is not over until it has had their results. */
export const awaitedAgents = (state: Session): Subagent[] =>
  ofTurn(state).filter(({ conversation }) => conversation === currentConversation(state.contexts).run);

/** The mode is in the key, so that a change of it is passed on. */
export function followAgents(state: Session): Effect[] {
  return liveAgents(state).flatMap((agent): Effect[] =>
    agent.standing.status === 'due' || agent.standing.status === 'running'
      ? [{ key: `agent:${agent.agent}:${policyOf(state).mode}`, kind: 'run_agent', agent }]
      : [],
  );
}

/** Null once none is left to stop. */
export function stopAgents(state: Session): Effect[] | null {
  const live = liveAgents(state);
  return live.length > 0 ? live.map((agent) => ({ key: `stop:${agent.agent}`, kind: 'stop_agent', agent })) : null;
}

/** Subagents work on while their parent waits for the user, unless it has a budget or a time to hold them to. */
export function mayPause(state: Session): boolean {
  const turn = turnOf(state);
  const limit = turn.budget ?? state.flow.budget ?? timeoutOf(turn);
  return liveAgents(state).every(
    ({ standing: { status } }) => status !== 'due' && (status !== 'running' || limit === undefined),
  );
}

export const titleOf = ({ description, type }: Subagent): string => `The subagent "${description}" (${type})`;

function resultOf({ standing }: Subagent): { text: string; failed: boolean } {
  const { reply = '', error = null } = standing.status === 'ended' ? standing : {};
  if (error === null) return { text: reply.trim() || '(The subagent gave no reply.)', failed: false };
  return { text: `The subagent did not finish: ${error}${reply && `\nIts last reply:\n${reply}`}`, failed: true };
}

/** Gives the model what its subagents have come back with. */
export function resultStep(state: Session): Act | null {
  const ended = awaitedAgents(state).filter(hasEnded);
  if (ended.length === 0) return null;
  for (const call of currentConversation(state.contexts).open) {
    const agent = ended.find((one) => one.call === call.id);
    if (!agent) continue;
    const { text, failed } = resultOf(agent);
    return (draft) => finishCall(draft, requestOf(state, call), text, failed);
  }
  const news = ended.flatMap((one) =>
    one.background
      ? `${titleOf(one)} has ended. This is its result, and not the user's words:\n${resultOf(one).text}`
      : [],
  );
  return news.length > 0 ? (draft) => draft.say('agents', news.join('\n\n')) : null;
}
