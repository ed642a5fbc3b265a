import type { Effort, Price } from '../../shared/events/values.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { variable } from './variables.ts';

/** How a model is asked to think. `effort` is the default, and `efforts` are those that it takes, lowest first. */
export type Manner = { thinking: 'adaptive' | 'budget'; efforts: Effort[]; effort?: Effort; maxTokens: number };

type Claude = Manner & { window: number; price: Price; longPrompt?: { above: number; price: Price } };

const LONG = 1_000_000;
const SHORT = 200_000;

/** A write is to the five-minute cache, which is the one that requests ask for. */
const usd = (input: number, output: number, cache_read: number): Price => ({
  input,
  output,
  cache_read,
  cache_write: input * 1.25,
});

export const CURRENT: Manner = {
  thinking: 'adaptive',
  efforts: ['low', 'medium', 'high', 'xhigh', 'max'],
  maxTokens: 128_000,
};
const FIRST_ADAPTIVE: Manner = { ...CURRENT, efforts: ['low', 'medium', 'high', 'max'], effort: 'high' };
const BUDGETED: Manner = { thinking: 'budget', efforts: [], maxTokens: 32_000 };

const long = (price: Price, manner: Partial<Manner> = {}): Claude => ({ ...CURRENT, ...manner, window: LONG, price });
const short = (price: Price, manner: Partial<Manner> = {}): Claude => ({
  ...BUDGETED,
  ...manner,
  window: SHORT,
  price,
});

/** Anthropic's list prices, and the caps and efforts that Claude Code asks for. docs/models.md names the sources. */
const MODELS = new Map<string, Claude>([
  ['claude-fable-5-2', long(usd(8, 40, 0.2))],
  ['claude-fable-5-1', long(usd(10, 50, 0.25))],
  ['claude-fable-5', long(usd(10, 50, 1))],
  ['claude-mythos-5-2', long(usd(8, 40, 0.2))],
  ['claude-mythos-5-1', long(usd(10, 50, 0.25))],
  ['claude-mythos-5', long(usd(10, 50, 1))],
  ['claude-opus-5-6', long(usd(4, 20, 0.2), { effort: 'medium' })],
  ['claude-opus-5-5', long(usd(4, 20, 0.2))],
  ['claude-opus-5', long(usd(5, 25, 0.5))],
  ['claude-opus-4-8', long(usd(5, 25, 0.5), { maxTokens: 64_000 })],
  ['claude-opus-4-7', long(usd(5, 25, 0.5), { maxTokens: 64_000, effort: 'xhigh' })],
  ['claude-opus-4-6', long(usd(5, 25, 0.5), { ...FIRST_ADAPTIVE, maxTokens: 64_000 })],
  ['claude-opus-4-5', short(usd(5, 25, 0.5), { efforts: ['low', 'medium', 'high'], effort: 'high' })],
  ['claude-sonnet-5-6', long(usd(2, 10, 0.1), { effort: 'medium' })],
  ['claude-sonnet-5-5', long(usd(2, 10, 0.1))],
  ['claude-sonnet-5', long(usd(2, 10, 0.2))],
  ['claude-sonnet-4-6', long(usd(3, 15, 0.3), { ...FIRST_ADAPTIVE, maxTokens: 32_000 })],
  ['claude-sonnet-4-5', short(usd(3, 15, 0.3))],
  [
    'claude-haiku-5-5',
    { ...long(usd(0.1, 0.5, 0.01), { effort: 'medium' }), longPrompt: { above: 100_000, price: usd(0.5, 2.5, 0.05) } },
  ],
  ['claude-haiku-4-5', short(usd(1, 5, 0.1))],
]);

/** The newest of each family in the SDK's list of models, which a test holds these to. */
export const NEWEST = {
  fable: 'claude-fable-5-2',
  sonnet: 'claude-sonnet-5-6',
  opus: 'claude-opus-5-6',
  haiku: 'claude-haiku-5-5',
} as const;

export const LONG_WINDOW = { suffix: /\[1m\]$/i, tokens: LONG };

/** The model that a family's name stands for. `isOwn`: the user's variable names it, so it is not to be respelled. */
export function resolveAlias(alias: string, env: Environment): { name: string; isOwn: boolean } | undefined {
  const [family, newest] = Object.entries(NEWEST).find(([family]) => family === alias.toLowerCase()) ?? [];
  const own = family && variable(env, `ANTHROPIC_DEFAULT_${family.toUpperCase()}_MODEL`);
  return newest && { name: own ?? newest, isOwn: own !== undefined };
}

/** Anthropic's undated name for a model, from a gateway's: `us.anthropic.claude-opus-4-5-20251101-v1:0`. */
export function plainName(name: string): string {
  return (
    /claude-[a-z]+-\d(?:[-.]\d\d?)?(?!\d)/.exec(name.toLowerCase())?.[0].replace('.', '-') ??
    name.replace(/^anthropic\//, '')
  );
}

export function findClaude(name: string): Claude | undefined {
  return MODELS.get(plainName(name));
}
