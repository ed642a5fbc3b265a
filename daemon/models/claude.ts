/** US dollars for a million tokens. */
type Price = { input: number; output: number; cacheRead: number };

type Claude = { window: number; price?: Price; longPrompt?: { above: number; price: Price } };

const LONG = 1_000_000;
const SHORT = 200_000;

const usd = (input: number, output: number, cacheRead: number): Price => ({ input, output, cacheRead });

/** Anthropic's list prices, as of 2026-12-25. docs/models.md names the sources. */
const MODELS = new Map<string, Claude>([
  ['claude-fable-5-2', { window: LONG, price: usd(8, 40, 0.2) }],
  ['claude-fable-5-1', { window: LONG, price: usd(10, 50, 0.25) }],
  ['claude-fable-5', { window: LONG, price: usd(10, 50, 1) }],
  ['claude-mythos-5-2', { window: LONG, price: usd(8, 40, 0.2) }],
  ['claude-mythos-5-1', { window: LONG, price: usd(10, 50, 0.25) }],
  ['claude-mythos-5', { window: LONG, price: usd(10, 50, 1) }],
  ['claude-opus-5-6', { window: LONG }],
  ['claude-opus-5-5', { window: LONG, price: usd(4, 20, 0.2) }],
  ['claude-opus-5', { window: LONG, price: usd(5, 25, 0.5) }],
  ['claude-opus-4-8', { window: LONG, price: usd(5, 25, 0.5) }],
  ['claude-opus-4-7', { window: LONG, price: usd(5, 25, 0.5) }],
  ['claude-opus-4-6', { window: LONG, price: usd(5, 25, 0.5) }],
  ['claude-opus-4-5', { window: SHORT, price: usd(5, 25, 0.5) }],
  ['claude-sonnet-5-6', { window: LONG, price: usd(2, 10, 0.1) }],
  ['claude-sonnet-5-5', { window: LONG, price: usd(2, 10, 0.1) }],
  ['claude-sonnet-5', { window: LONG, price: usd(2, 10, 0.2) }],
  ['claude-sonnet-4-6', { window: LONG, price: usd(3, 15, 0.3) }],
  ['claude-sonnet-4-5', { window: SHORT, price: usd(3, 15, 0.3) }],
  [
    'claude-haiku-5-5',
    { window: LONG, price: usd(0.1, 0.5, 0.01), longPrompt: { above: 100_000, price: usd(0.5, 2.5, 0.05) } },
  ],
  ['claude-haiku-4-5', { window: SHORT, price: usd(1, 5, 0.1) }],
]);

/** The newest of each family in the SDK's list of models, which a test holds these to. */
export const NEWEST = { sonnet: 'claude-sonnet-5-6', opus: 'claude-opus-5-6', haiku: 'claude-haiku-5-5' } as const;

export function resolveAlias(name: string): string | undefined {
  return Object.entries(NEWEST).find(([alias]) => alias === name.toLowerCase())?.[1];
}

/** Anthropic's undated name for a model, also from OpenRouter's spelling of it. */
export function plainName(name: string): string {
  return name
    .replace(/^anthropic\//, '')
    .replace(/-\d{8}$/, '')
    .replace('.', '-');
}

export function findClaude(name: string): Claude | undefined {
  return MODELS.get(plainName(name));
}
