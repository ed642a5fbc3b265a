import type { PriceCalculation } from '@pydantic/genai-prices';
import { refusal } from '../../shared/errors.ts';
import type { Model, Price, Usage } from '../../shared/events/values.ts';
import { unbundled } from '../../shared/installation.ts';
import { NO_USAGE, totalTokens } from '../../shared/usage.ts';
import { findClaude } from './claude.ts';

/** What Anthropic and OpenAI both charge for one web search, besides its tokens. */
export const SEARCH_USD = 0.01;

const promptTokens = (usage: Usage): number => totalTokens(usage) - usage.output_tokens;

/** Other vendors' models: by the host that serves them, or else by name. A gateway writes that as `vendor/model`. */
export function fromCatalogue({ name, host }: Pick<Model, 'name' | 'host'>, usage = NO_USAGE): PriceCalculation | null {
  // Ollama's tags mark a model that runs at home, and OpenRouter's one with a price of its own.
  if (name.includes(':')) return null;
  const { calcPrice }: typeof import('@pydantic/genai-prices') = unbundled()('@pydantic/genai-prices');
  const tokens = {
    input_tokens: promptTokens(usage),
    output_tokens: usage.output_tokens,
    cache_read_tokens: usage.cache_read_input_tokens,
    cache_write_tokens: usage.cache_creation_input_tokens,
  };
  return (
    calcPrice(tokens, name, { providerApiUrl: `https://${host}/` }) ??
    (name.includes('/') ? calcPrice(tokens, name, { providerId: 'openrouter' }) : null) ??
    calcPrice(tokens, name.slice(name.lastIndexOf('/') + 1))
  );
}

function listPrice(name: string, usage: Usage): Price | undefined {
  const claude = findClaude(name);
  return claude?.longPrompt && promptTokens(usage) > claude.longPrompt.above ? claude.longPrompt.price : claude?.price;
}

/** In US dollars. Null where the price is unknown. */
export function costOf(model: Model, usage: Usage): number | null {
  if (model.provider === 'echo') return 0;
  const price = model.price ?? listPrice(model.name, usage);
  if (!price) return fromCatalogue(model, usage)?.total_price ?? null;
  const microdollars =
    usage.input_tokens * price.input +
    usage.cache_creation_input_tokens * price.cache_write +
    usage.cache_read_input_tokens * price.cache_read +
    usage.output_tokens * price.output;
  return microdollars / 1e6;
}

/** Before any request is sent: a budget is never dropped in silence. */
export function requirePrice(model: Model, budget: number | undefined, namedBy = ''): void {
  if (budget === undefined || costOf(model, NO_USAGE) !== null) return;
  throw refusal(
    `the price of ${model.name}${namedBy} is not known, so --max-budget-usd cannot be kept to. Give it under "models" in your settings, or limit the turn with --max-turns instead.`,
  );
}
