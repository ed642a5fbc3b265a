import type { Event } from '../../../shared/events/index.ts';
import type { Setup, Traits } from '../../../shared/events/session.ts';
import type { Inspection } from '../../../shared/events/tool.ts';
import type { JsonObject } from '../../../shared/events/values.ts';

/** What is to be run: a call from the model, or an inline command from the body of the run `inline`. */
export type CallRequest = {
  id: string;
  name: string;
  input: JsonObject;
  context: number;
  inline: string | null;
  env?: Record<string, string> | undefined;
};

/** How far a call has come. `approved`: the user has said yes to it. */
export type Call = { id: string } & (
  | { status: 'proposed'; approved: boolean }
  | { status: 'inspected'; approved: boolean; inspection: Inspection }
  | { status: 'asking'; question: string }
  | { status: 'running'; request: CallRequest }
  | { status: 'finished' }
);

const proposed = (id: string, approved = false): Call => ({ id, status: 'proposed', approved });

/** No event proposes an inline command, so it has no record until it is inspected. */
export const findCall = (calls: readonly Call[], id: string): Call =>
  calls.find((call) => call.id === id) ?? proposed(id);

/** Nothing can be assumed of a tool that the model made up. */
export function traitsOf(setup: Setup | null, name: string): Traits {
  return setup?.tools.find((tool) => tool.name === name)?.traits ?? { effect: 'changes' };
}

function put(calls: Call[], call: Call): Call[] {
  const index = calls.findIndex(({ id }) => id === call.id);
  return index === -1 ? [call, ...calls] : calls.with(index, call);
}

/** A turn's calls, in the order in which they run. A skill's own come before the rest of the reply that loaded it. */
export function evolveCalls(calls: Call[], event: Event): Call[] {
  switch (event.type) {
    case 'model.responded': {
      const fresh = event.data.purpose === 'reply' ? event.data.calls.map(({ id }) => proposed(id)) : [];
      return [...fresh, ...calls.filter(({ status }) => status !== 'finished')];
    }
    case 'tool.inspected': {
      const { call: id, access, diff } = event.data;
      const before = findCall(calls, id);
      const approved = before.status === 'proposed' && before.approved;
      return put(calls, { id, status: 'inspected', approved, inspection: { access, diff } });
    }
    case 'question.asked': {
      // The event names no call, since only the next can ask: for permission once it is inspected, or else at once.
      const { kind } = event.data;
      const due = kind === 'permission' ? 'inspected' : kind === 'ask' && 'proposed';
      const next = calls.find(({ status }) => status === due);
      return next ? put(calls, { id: next.id, status: 'asking', question: event.data.id }) : calls;
    }
    case 'question.answered':
    case 'question.closed': {
      const asker = calls.find((call) => call.status === 'asking' && call.question === event.data.id);
      // The disk and the rules may have changed during the wait, so the call is inspected again.
      return asker ? put(calls, proposed(asker.id, 'answer' in event.data && event.data.answer === 'yes')) : calls;
    }
    case 'tool.started': {
      const { call: id, name, input, context, inline, env } = event.data;
      return put(calls, { id, status: 'running', request: { id, name, input, context, inline, env } });
    }
    case 'tool.finished':
    case 'tool.refused':
      return put(calls, { id: event.data.call, status: 'finished' });
    default:
      return calls;
  }
}
