import { refusal } from '../../shared/errors.ts';
import type { Model, Usage } from '../../shared/events/values.ts';
import { NO_USAGE, totalTokens } from '../../shared/usage.ts';
import { findClaude } from './claude.ts';

/** Of the input price, for the five-minute cache, which is the one that requests ask for. */
const CACHE_WRITE_FACTOR = 1.25;

/** In US dollars. Null where the price is unknown, as it is for any server reached as `openai`. */
export function costOf(model: Model, usage: Usage): number | null {
  if (model.provider === 'echo') return 0;
  const claude = model.provider === 'openai' ? undefined : findClaude(model.name);
  if (!claude) return null;
  const prompt = totalTokens(usage) - usage.output_tokens;
  const { price } = claude.longPrompt && prompt > claude.longPrompt.above ? claude.longPrompt : claude;
  if (!price) return null;
  const microdollars =
    (usage.input_tokens + usage.cache_creation_input_tokens * CACHE_WRITE_FACTOR) * price.input +
    usage.cache_read_input_tokens * price.cacheRead +
    usage.output_tokens * price.output;
  return microdollars / 1e6;
}

/** Before any request is sent: a budget is never dropped in silence. */
export function requirePrice(model: Model, budget: number | undefined, namedBy = ''): void {
  if (budget === undefined || costOf(model, NO_USAGE) !== null) return;
  throw refusal(
    `the price of ${model.name}${namedBy} is not known, so --max-budget-usd cannot be kept to. Limit the turn with --max-turns instead.`,
  );
}
