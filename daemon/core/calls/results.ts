import type { Data } from '../../../shared/events/index.ts';
import type { ToolCall } from '../../../shared/events/model.ts';
import { currentConversation } from '../context/state.ts';
import type { Draft } from '../draft.ts';
import type { Session } from '../session.ts';
import { type CallRequest, traitsOf } from './state.ts';

type Cause = Data<'tool.refused'>['cause'];

export function requestOf(state: Session, { id, name, input }: ToolCall): CallRequest {
  return { id, name, input, context: currentConversation(state.contexts).id, inline: null };
}

/** The calls that run outside the core. A `Skill` call, which is open while its skill works, is none. */
export function runningTools({ turns, workspace }: Session): CallRequest[] {
  const running: CallRequest[] = [];
  // This is asked after every event, and a reply may have thousands of calls.
  for (const call of turns.turn?.calls ?? []) if (call.status === 'running') running.push(call.request);
  return running.filter(({ name }) => traitsOf(workspace.setup, name).effect !== 'session');
}

export function startCall(
  draft: Draft,
  { id, name, input, context, inline, step, env }: CallRequest,
  permit = 'no permission needed',
): void {
  draft.emit('tool.started', {
    call: id,
    name,
    input,
    context,
    inline,
    permit,
    ...(step && { step }),
    ...(env && { env }),
  });
}

export function finishCall(draft: Draft, { id, name, context }: CallRequest, text: string, error = false): void {
  draft.emit('tool.finished', { call: id, name, context, parts: [{ type: 'text', text }], error });
}

export function refuseCall(
  draft: Draft,
  { id, name, input, context, inline }: CallRequest,
  cause: Cause,
  reason: string,
): void {
  draft.emit('tool.refused', { call: id, name, input, context, inline, cause, reason });
}

export function refuseOpenCalls(draft: Draft, cause: Cause, reason: string): void {
  for (const open of currentConversation(draft.state.contexts).open) {
    const call = requestOf(draft.state, open);
    const began = draft.state.flow.runs.some((run) => run.call === call.id);
    if (began) finishCall(draft, call, 'The skill was stopped before it finished.', true);
    else refuseCall(draft, call, cause, reason);
  }
}
