import type { Fact } from './events/index.ts';
import type { Usage } from './events/values.ts';

export type Spend = { usage: Usage; cost_usd: number | null };

export const NO_USAGE: Usage = {
  input_tokens: 0,
  output_tokens: 0,
  cache_read_input_tokens: 0,
  cache_creation_input_tokens: 0,
};

export const NO_SPEND: Spend = { usage: NO_USAGE, cost_usd: 0 };

/** One unknown price makes the sum unknown. */
export function addSpend(a: Spend, b: Spend): Spend {
  return {
    usage: {
      input_tokens: a.usage.input_tokens + b.usage.input_tokens,
      output_tokens: a.usage.output_tokens + b.usage.output_tokens,
      cache_read_input_tokens: a.usage.cache_read_input_tokens + b.usage.cache_read_input_tokens,
      cache_creation_input_tokens: a.usage.cache_creation_input_tokens + b.usage.cache_creation_input_tokens,
    },
    cost_usd: a.cost_usd === null || b.cost_usd === null ? null : a.cost_usd + b.cost_usd,
  };
}

/** The size of the conversation once the reply has joined it. */
export function totalTokens(usage: Usage): number {
  return usage.input_tokens + usage.output_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens;
}

/** The events that tell of a reply's cost: the session's own, or a subagent's. */
export const isSpending = <E extends Fact>(event: E): event is E & Fact<'model.responded' | 'agent.progressed'> =>
  event.type === 'model.responded' || event.type === 'agent.progressed';

/** Null if any is unknown. */
export const totalCost = (costs: readonly (number | null)[]): number | null =>
  costs.reduce((sum, cost) => (sum === null || cost === null ? null : sum + cost), 0);
