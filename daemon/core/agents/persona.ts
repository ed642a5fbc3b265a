// What an agent's definition, or `--tools`, takes away from a conversation.
import type { Limit, Persona } from '../../../shared/events/persona.ts';
import type { ToolSpec } from '../../../shared/events/session.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import type { PermissionMode } from '../../../shared/events/values.ts';
import { isToolDenied } from '../permissions/judge.ts';
import { grantsFor } from '../permissions/policy.ts';

export const DEFAULT_AGENT = 'general-purpose';

/** The caller has asked for it, so no limit takes it away. */
export const STRUCTURED_OUTPUT = 'StructuredOutput';

/** These need the user or the caller, whom only the root has. */
export const ROOT_ONLY = ['SetParameters', 'SkillState', 'EnterPlanMode', 'ExitPlanMode', STRUCTURED_OUTPUT];

export const STRICTEST_FIRST: PermissionMode[] = ['plan', 'dontAsk', 'default', 'acceptEdits', 'bypassPermissions'];

export const stricter = (mode: PermissionMode, other: PermissionMode = mode): PermissionMode =>
  STRICTEST_FIRST.indexOf(other) < STRICTEST_FIRST.indexOf(mode) ? other : mode;

export const limitOf = (persona: Persona | null | undefined): Limit[] =>
  persona?.tools ? [{ holder: `The agent ${persona.name}`, tools: persona.tools }] : [];

/** `--tools` speaks of servers' tools only if it names one. */
export function flagLimit({ tools }: TurnOptions): Limit[] {
  if (!tools) return [];
  return [
    { holder: 'This turn', tools: tools.some((rule) => rule.startsWith('mcp__')) ? tools : [...tools, 'mcp__*'] },
  ];
}

/** The tools of which some call could pass. */
export function toolsLeft(tools: ToolSpec[], persona: Persona | null | undefined, more: Limit[] = []): ToolSpec[] {
  const limits = [...limitOf(persona), ...more];
  if (!persona && limits.length === 0) return tools;
  return tools.filter(({ name }) => {
    const subject = { tool: name, kind: undefined };
    const isLeft = limits.every((limit) => grantsFor(subject, limit.tools).length > 0);
    return name === STRUCTURED_OUTPUT || (isLeft && !isToolDenied(subject, persona?.disallowed_tools ?? []));
  });
}
