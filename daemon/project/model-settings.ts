// The keys of a settings file that choose a model, and say where it is reached and what it costs.
import type { Node } from 'jsonc-parser';
import * as z from 'zod/mini';
import { Dollars, type Price, Seq } from '../../shared/events/values.ts';
import type { JsonDocument } from './read-file.ts';

type ModelFacts = { window?: number | undefined; maxTokens?: number | undefined; price?: Price | undefined };

/** None of this is recorded as it is: `env` may hold keys. */
export type ModelSettings = { model: string | undefined; models: Map<string, ModelFacts>; env: Record<string, string> };

export const noModelSettings = (): ModelSettings => ({ model: undefined, models: new Map(), env: {} });

/** These have been acted on by the time that settings are read, or tell a tool from a person. */
const FIXED = /^(HOME|CLAUDE_CONFIG_DIR|ANNAL_(HOME|DATABASE_URL|SOCKET|SESSION|TOOL_CALL))$/;

const Facts = z.strictObject({
  window: z.optional(Seq),
  maxTokens: z.optional(Seq),
  price: z.optional(
    z.strictObject({
      input: Dollars,
      output: Dollars,
      cacheRead: z.optional(Dollars),
      cacheWrite: z.optional(Dollars),
    }),
  ),
});

function plain(node: Node): unknown {
  if (node.type === 'array') return [];
  if (node.type !== 'object') return node.value;
  return Object.fromEntries(
    (node.children ?? []).map(({ children: [key, value] = [] }) => [key?.value, value && plain(value)]),
  );
}

export function readModel(node: Node, document: JsonDocument): string | undefined {
  if (node.type === 'string' || node.type === 'null') return node.value?.trim() || undefined;
  throw document.refuse(node, '"model" must be a name in quotes, such as "opus".');
}

export function readFacts(name: string, node: Node, document: JsonDocument): ModelFacts {
  const facts = Facts.safeParse(plain(node)).data;
  const example =
    '{"window": 32768, "maxTokens": 8192, "price": {"input": 1, "output": 4, "cacheRead": 0.1, "cacheWrite": 1}}';
  if (!facts) throw document.refuse(node, `the model "${name}" must have some of ${example}.`);
  if (!facts.price) return { ...facts, price: undefined };
  const { input, output, cacheRead = input, cacheWrite = input } = facts.price;
  return { ...facts, price: { input, output, cache_read: cacheRead, cache_write: cacheWrite } };
}

/** Undefined for one that settings cannot set. */
export function readVariable(name: string, node: Node, document: JsonDocument): string | undefined {
  if (FIXED.test(name) || node.type === 'null') return undefined;
  const isScalar = ['string', 'number', 'boolean'].includes(node.type);
  if (isScalar && /^[^=\0]+$/.test(name) && !String(node.value).includes('\0')) return String(node.value);
  throw document.refuse(
    node,
    `"env" must give each variable a text, such as {"NODE_ENV": "test"}, and does not for ${JSON.stringify(name)}.`,
  );
}
