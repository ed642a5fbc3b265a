// Subagents, as their parent's log tells of them. Each is a session of its own, and lasts no longer than the turn that began it.

import type { Data, Event } from '../../../shared/events/index.ts';
import type { Question } from '../../../shared/events/question.ts';
import type { JsonObject } from '../../../shared/events/values.ts';
import { findCall } from '../calls/state.ts';
import type { Turn } from '../turn/turn.ts';

/** It is `due` its task or an answer. One that is `asking` has a question that the user has not been `asked` yet. */
type Standing =
  | { status: 'due' | 'running' }
  | { status: 'asking' | 'asked'; question: Question }
  | { status: 'ended'; reply: string; error: string | null };

export type Subagent = Data<'agent.started'> & {
  turn: number;
  /** The forked run whose conversation began it; null for the session's own. */
  conversation: string | null;
  /** That of its call. */
  input: JsonObject;
  /** Its last event that this log covers. */
  seen: number;
  standing: Standing;
};

function standingAfter({ outcome, question, reply, error }: Data<'agent.reported'>): Standing {
  return outcome === 'waiting' && question ? { status: 'asking', question } : { status: 'ended', reply, error };
}

export const hasEnded = ({ standing }: Subagent): boolean => standing.status === 'ended';

/** One is forgotten once the model has its result. */
export function evolveAgents(
  agents: Subagent[],
  event: Event,
  turn: Turn | null,
  conversation: string | null,
): Subagent[] {
  if (event.type === 'agent.started' && turn) {
    const call = findCall(turn.calls, event.data.call);
    const input = call.status === 'running' ? call.request.input : {};
    return [...agents, { ...event.data, turn: turn.id, conversation, input, seen: 0, standing: { status: 'due' } }];
  }
  if (agents.length === 0) return agents;
  const change = (id: string | undefined, to: Partial<Subagent>): Subagent[] =>
    agents.map((one) => (one.agent === id ? { ...one, ...to } : one));
  switch (event.type) {
    case 'agent.prompted':
      return change(event.data.agent, { standing: { status: 'running' } });
    case 'agent.progressed':
      return change(event.data.agent, { seen: event.data.seq });
    case 'agent.reported':
      return change(event.data.agent, { seen: event.data.seq, standing: standingAfter(event.data) });
    case 'question.asked':
      return change(event.data.agent, { standing: { status: 'asked', question: event.data } });
    case 'question.answered': {
      const asker = agents.find(
        ({ standing }) => standing.status === 'asked' && standing.question.id === event.data.id,
      );
      return change(asker?.agent, { standing: { status: 'due' } });
    }
    case 'tool.finished':
      return agents.filter(({ call, background }) => background || call !== event.data.call);
    case 'message.added':
      return event.data.kind === 'agents'
        ? agents.filter((one) => !(one.background && hasEnded(one) && one.conversation === conversation))
        : agents;
    case 'turn.ended':
      return agents.filter((one) => one.turn !== turn?.id);
    // They stay the original's, which may still be waiting for them.
    case 'session.forked':
    case 'session.imported':
      return [];
    default:
      return agents;
  }
}
