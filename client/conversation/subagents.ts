import type { Event } from '../../shared/events/index.ts';
import { addSpend, NO_SPEND, type Spend, totalTokens } from '../../shared/usage.ts';
import { cost, count, joined, type ToolUse } from '../../shared/wording.ts';

/** A subagent at work. `tool` names it as a call would be named. */
export type Subagent = { tool: ToolUse; background: boolean; doing: string; spend: Spend };

export type SubagentEvent = Event<'agent.started' | 'agent.prompted' | 'agent.progressed' | 'agent.reported'>;

const named = (description: string): ToolUse => ({ name: 'Agent', input: { description } });

/** It began before the stream did. */
const UNKNOWN: Subagent = { tool: named('begun earlier'), background: false, doing: '', spend: NO_SPEND };

export function evolveSubagent(before: Subagent | undefined, { type, data }: SubagentEvent): Subagent {
  const agent = before ?? UNKNOWN;
  switch (type) {
    case 'agent.started':
      return { ...agent, tool: named(`${data.type}: ${data.description}`), background: data.background };
    case 'agent.prompted':
      return { ...agent, doing: 'thinking' };
    case 'agent.progressed':
      return { ...agent, doing: data.doing, spend: addSpend(agent.spend, data) };
    case 'agent.reported':
      return { ...agent, doing: 'waiting for an answer' };
  }
}

export function spentBy({ spend: { usage, cost_usd } }: Subagent): string {
  const tokens = totalTokens(usage);
  return joined(tokens > 0 && count(tokens, 'token'), cost_usd ? cost(cost_usd) : null);
}
