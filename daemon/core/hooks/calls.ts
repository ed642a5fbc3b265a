// The hooks about a call of the model's.
import { resolve } from 'node:path';
import type { HookEvent } from '../../../shared/events/hook.ts';
import type { Access, ToolOutcome } from '../../../shared/events/tool.ts';
import type { JsonObject } from '../../../shared/events/values.ts';
import { parseRule } from '../../../shared/rules.ts';
import { textOf } from '../../../shared/wording.ts';
import { policyOf } from '../calls/policy.ts';
import type { Call, CallRequest } from '../calls/state.ts';
import type { Draft } from '../draft.ts';
import { judge } from '../permissions/judge.ts';
import { guardsFor } from '../permissions/policy.ts';
import { type Session, setupOf } from '../session.ts';
import type { Act } from '../step.ts';
import { hooksStep } from './start.ts';
import { findOccasion, type Ruling, rulingOf } from './state.ts';

/** As a deny rule would: by any command of a line, and where the line cannot be read. */
function isCaughtBy(rule: string, state: Session, tool: string, access: Access): boolean {
  const policy = { ...policyOf(state), mode: 'bypassPermissions' as const, ask: [], deny: [rule] };
  return guardsFor({ tool, kind: access.kind }, [rule]).length > 0 && judge(tool, access, policy).verdict === 'deny';
}

function inputOf(state: Session, { input }: CallRequest, access: Access): JsonObject {
  if (typeof input.file_path !== 'string' || access.kind === 'mcp') return input;
  return { ...input, file_path: 'given' in access ? access.given : resolve(setupOf(state).cwd, input.file_path) };
}

function callHooks(
  state: Session,
  event: HookEvent,
  { call, access }: { call: CallRequest; access: Access },
  more: (input: JsonObject) => JsonObject = () => ({}),
): Act | null {
  if (call.inline !== null) return null;
  return hooksStep(state, {
    event,
    occasion: call.id,
    subject: call.name,
    fits: (rule) => isCaughtBy(rule, state, call.name, access),
    facts() {
      const input = inputOf(state, call, access);
      return { tool_name: call.name, tool_input: input, tool_use_id: call.id, ...more(input) };
    },
  });
}

export const beforeCall = (state: Session, call: CallRequest, access: Access): Act | null =>
  callHooks(state, 'PreToolUse', { call, access });

/** `rules` are those that a remembered yes would grant. */
export function beforeAsking(state: Session, call: CallRequest, access: Access, rules: string[]): Act | null {
  const offered = rules.flatMap((text) => {
    const rule = parseRule(text);
    return rule ? { toolName: rule.tool, ...(rule.pattern && { ruleContent: rule.pattern }) } : [];
  });
  const suggestion = { type: 'addRules', rules: offered, behavior: 'allow', destination: 'session' };
  return callHooks(state, 'PermissionRequest', { call, access }, () => ({
    permission_suggestions: offered.length > 0 ? [suggestion] : [],
  }));
}

export const rulingOn = (state: Session, event: 'PreToolUse' | 'PermissionRequest', call: string): Ruling =>
  rulingOf(findOccasion(state.hooks, event, call));

export const rewrittenInput = (state: Session, call: string): JsonObject | undefined =>
  state.hooks.occasions.length === 0
    ? undefined
    : (rulingOn(state, 'PermissionRequest', call).input ?? rulingOn(state, 'PreToolUse', call).input);

/** In the shapes that hooks written for Claude Code look for. */
function responseOf(tool: string, input: JsonObject, text: string): JsonObject {
  const { file_path: filePath } = input;
  switch (tool) {
    case 'Bash':
      return { stdout: text, stderr: '', interrupted: false };
    case 'Read':
      return { type: 'text', file: { filePath, content: text } };
    case 'Write':
      return { filePath, content: input.content };
    case 'Edit':
      return { filePath, oldString: input.old_string, newString: input.new_string };
    default:
      return { content: [{ type: 'text', text }] };
  }
}

/** `call` is as it was before its outcome. A turn that is stopping starts no more. */
export function afterCall(draft: Draft, call: Call, { parts, error }: Pick<ToolOutcome, 'parts' | 'error'>): void {
  const { turn } = draft.state.turns;
  if (call.status !== 'running' || !turn || turn.stopping || turn.prompt.options.shell) return;
  const { request, access, since } = call;
  callHooks(draft.state, error ? 'PostToolUseFailure' : 'PostToolUse', { call: request, access }, (input) => ({
    ...(error
      ? { error: textOf(parts), is_interrupt: false }
      : { tool_response: responseOf(request.name, input, textOf(parts)) }),
    duration_ms: Date.parse(draft.time) - Date.parse(since),
  }))?.(draft);
}
