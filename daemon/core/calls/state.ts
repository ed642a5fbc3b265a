import type { Event } from '../../../shared/events/index.ts';
import type { Setup, Traits } from '../../../shared/events/session.ts';
import type { Access, Inspection } from '../../../shared/events/tool.ts';
import type { JsonObject, Person } from '../../../shared/events/values.ts';

/** What is to be run: a call from the model, or a command from the body or a `step` of the run `inline`. */
export type CallRequest = {
  id: string;
  name: string;
  input: JsonObject;
  context: number;
  inline: string | null;
  step?: string | undefined;
  env?: Record<string, string> | undefined;
  /** Once it has started. */
  sandboxed?: boolean | undefined;
};

/** A yes to a call: who gave it, and what the call would have touched when they were asked. */
export type Approval = { by: Person; shown: Inspection };

/** How far a call has come. */
export type Call = { id: string } & (
  | { status: 'proposed'; approval: Approval | null }
  | { status: 'inspected'; approval: Approval | null; inspection: Inspection }
  | { status: 'asking'; question: string; shown: Inspection | null }
  | { status: 'running'; request: CallRequest; access: Access; since: string }
  | { status: 'finished' }
);

const proposed = (id: string, approval: Approval | null = null): Call => ({ id, status: 'proposed', approval });

/** No event proposes an inline command, so it has no record until it is inspected. */
export const findCall = (calls: readonly Call[], id: string): Call =>
  calls.find((call) => call.id === id) ?? proposed(id);

/** A set-up that denies one of these lacks it, while its earlier calls may still be open, or in the context. */
const ABOUT_SKILLS = ['Skill', 'SetParameters', 'SkillState'];

/** Nothing can be assumed of a tool that the model made up. */
export function traitsOf(setup: Setup | null, name: string): Traits {
  const recorded = setup?.tools.find((tool) => tool.name === name)?.traits;
  return recorded ?? (ABOUT_SKILLS.includes(name) ? { effect: 'session', about_skills: true } : { effect: 'changes' });
}

/** Of a tool that acts on the session, and so is not inspected. */
export const NO_ACCESS: Access = { kind: 'none' };

const uninspected = (calls: Call[]): Call[] =>
  calls.map((call) => (call.status === 'inspected' ? proposed(call.id, call.approval) : call));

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
      const { call: id, access, diff, targets, refusal } = event.data;
      const before = findCall(calls, id);
      const approval = before.status === 'proposed' ? before.approval : null;
      return put(calls, { id, status: 'inspected', approval, inspection: { access, diff, targets, refusal } });
    }
    case 'hook.ended':
      // It may have changed the call's input, or the disk.
      return event.data.event === 'PreToolUse' || event.data.event === 'PermissionRequest' ? uninspected(calls) : calls;
    case 'question.asked': {
      // A subagent's question is about none of these, but what was found for them may not outlast the wait.
      if (event.data.agent) return uninspected(calls);
      // The event names no call, since only the next can ask: for permission once it is inspected, or else at once.
      const { kind } = event.data;
      const due = kind === 'permission' ? 'inspected' : (kind === 'ask' || kind === 'plan') && 'proposed';
      const next = calls.find(({ status }) => status === due);
      const shown = next?.status === 'inspected' ? next.inspection : null;
      return next ? put(calls, { id: next.id, status: 'asking', question: event.data.id, shown }) : calls;
    }
    case 'question.answered':
    case 'question.closed': {
      const asker = calls.find((call) => call.status === 'asking' && call.question === event.data.id);
      if (asker?.status !== 'asking') return calls;
      const { shown } = asker;
      const by = event.type === 'question.answered' && event.data.answer === 'yes' && event.data;
      // The disk and the rules may have changed during the wait, so the call is inspected again.
      return put(calls, proposed(asker.id, by && shown ? { by, shown } : null));
    }
    case 'tool.started': {
      const { call: id, name, input, context, inline, step, env, sandboxed } = event.data;
      const before = findCall(calls, id);
      const access = before.status === 'inspected' ? before.inspection.access : NO_ACCESS;
      const request = { id, name, input, context, inline, step, env, sandboxed };
      return put(calls, { id, status: 'running', request, access, since: event.time });
    }
    case 'tool.finished':
    case 'tool.refused':
      return put(calls, { id: event.data.call, status: 'finished' });
    default:
      return calls;
  }
}
