import type { Data } from '../../../shared/events/index.ts';
import type { ToolCall } from '../../../shared/events/model.ts';
import { toolName } from '../../../shared/rules.ts';
import { currentConversation } from '../context/state.ts';
import type { Draft } from '../draft.ts';
import { afterCall, rewrittenInput } from '../hooks/calls.ts';
import { rulesOf } from '../rules.ts';
import type { Session } from '../session.ts';
import { type CallRequest, findCall, traitsOf } from './state.ts';

type Cause = Data<'tool.refused'>['cause'];

export function requestOf(state: Session, { id, name, input }: ToolCall): CallRequest {
  const known = rulesOf(state.turns.turn ?? {}).delegates ? toolName(name) : name;
  const context = currentConversation(state.contexts).id;
  return { id, name: known, input: rewrittenInput(state, id) ?? input, context, inline: null };
}

const awaitsAgent = ({ agents }: Pick<Session, 'agents'>, id: string): boolean =>
  agents.some(({ call }) => call === id);

/** The first call of the last reply that has not begun. */
export const nextCall = (state: Session, running: readonly CallRequest[] = []): ToolCall | undefined =>
  currentConversation(state.contexts).open.find(
    ({ id }) => !awaitsAgent(state, id) && running.every((call) => call.id !== id),
  );

/** The calls that run outside the core. A `Skill` or `Agent` call, which is open while another works, is none. */
export function runningTools({ turns, workspace, agents }: Session): CallRequest[] {
  const running: CallRequest[] = [];
  // This is asked after every event, and a reply may have thousands of calls.
  for (const call of turns.turn?.calls ?? []) if (call.status === 'running') running.push(call.request);
  return running.filter(
    ({ id, name }) => traitsOf(workspace.setup, name).effect !== 'session' && !awaitsAgent({ agents }, id),
  );
}

export function startCall(
  draft: Draft,
  { id, name, input, context, inline, step, env, sandboxed }: CallRequest,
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
    ...(sandboxed !== undefined && { sandboxed }),
  });
}

export function finishCall(draft: Draft, call: CallRequest, text: string, error = false): void {
  const running = findCall(draft.state.turns.turn?.calls ?? [], call.id);
  const outcome = { parts: [{ type: 'text' as const, text }], error };
  draft.emit('tool.finished', { call: call.id, name: call.name, context: call.context, ...outcome });
  afterCall(draft, running, outcome);
}

/** As its turn ends, so that no hook follows. */
export function cutOffCall(draft: Draft, { id, name, context }: CallRequest, text: string): void {
  draft.emit('tool.finished', { call: id, name, context, parts: [{ type: 'text', text }], error: true });
}

export function refuseCall(
  draft: Draft,
  { id, name, input, context, inline }: CallRequest,
  cause: Cause,
  reason: string,
): void {
  draft.emit('tool.refused', { call: id, name, input, context, inline, cause, reason });
}

function stopCall(draft: Draft, open: ToolCall, reason: string): void {
  const call = requestOf(draft.state, open);
  const began = draft.state.flow.runs.some((run) => run.call === call.id);
  if (began) cutOffCall(draft, call, 'The skill was stopped before it finished.');
  else if (findCall(draft.state.turns.turn?.calls ?? [], call.id).status === 'running' && call.name === 'Agent')
    cutOffCall(draft, call, 'The subagent had not finished when this session was copied.');
  else refuseCall(draft, call, 'stopped', reason);
}

export function refuseOpenCalls(draft: Draft, reason: string): void {
  for (const open of currentConversation(draft.state.contexts).open) stopCall(draft, open, reason);
}

/** In a turn that goes on. A subagent's call stays open, or it would work on with nobody to follow or stop it. */
export function refuseWaitingCalls(draft: Draft, reason: string): void {
  for (const open of currentConversation(draft.state.contexts).open)
    if (!awaitsAgent(draft.state, open.id)) stopCall(draft, open, reason);
}
