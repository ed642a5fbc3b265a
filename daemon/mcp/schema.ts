// Makes a tool's schema one that every model API takes, since one refused schema fails the whole request.
// A repair only ever loosens it: the server still checks each call.

import { unescape as percentDecoded } from 'node:querystring';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod/mini';
import { Count, JsonObject, Strings } from '../../shared/events/values.ts';

const COMBINATORS = ['allOf', 'anyOf', 'oneOf'];
const DEFINITIONS = ['$defs', 'definitions'];
const HOLD_ONE = [
  ...['items', 'contains', 'additionalProperties', 'propertyNames', 'unevaluatedItems', 'unevaluatedProperties'],
  ...['not', 'if', 'then', 'else', 'contentSchema'],
];
const HOLD_A_LIST = [...COMBINATORS, 'prefixItems'];
const HOLD_BY_NAME = [...DEFINITIONS, 'properties', 'patternProperties', 'dependentSchemas'];
/** They belong to another draft, or change what a `$ref` means. */
const DROPPED = /^(\$(?!defs$|ref$|comment$).*|id|additionalItems|dependencies)$/;
const REFUSED_AT_THE_TOP = [...COMBINATORS, '$ref', 'not', 'enum', 'const'];
/** They speak of properties by the server's names. */
const ABOUT_NAMES = ['if', 'then', 'else', 'dependentRequired', 'dependentSchemas', 'propertyNames'];
const TYPES = ['array', 'boolean', 'integer', 'null', 'number', 'object', 'string'];
const NAME_LENGTH = 64;

const Distinct = z.pipe(
  Strings,
  z.transform((names) => [...new Set(names)]),
);

/** llama.cpp refuses a pattern that is not anchored. */
function isPortablePattern(pattern: string): boolean {
  try {
    return /^\^.*\$$/s.test(pattern) && Boolean(new RegExp(pattern));
  } catch {
    return false;
  }
}

const each = (keywords: string, value: z.ZodMiniType): [string, z.ZodMiniType][] =>
  keywords.split(' ').map((keyword) => [keyword, value]);

/** What draft 2020-12 takes for the keywords that hold no schema. */
const VALUES = new Map([
  ...each('title description format $comment contentEncoding contentMediaType', z.string()),
  ...each('minimum maximum exclusiveMinimum exclusiveMaximum', z.number()),
  ...each('minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties', Count),
  ...each('uniqueItems deprecated readOnly writeOnly', z.boolean()),
  ...each('enum examples', z.array(z.unknown()).check(z.minLength(1))),
  ...each('multipleOf', z.number().check(z.positive())),
  ...each('pattern', z.string().check(z.refine(isPortablePattern))),
  ...each('required', Distinct),
  ...each('dependentRequired', z.record(z.string(), Distinct)),
]);

const objectIn = (value: unknown): JsonObject | undefined => JsonObject.safeParse(value).data;
const without = (schema: JsonObject, keywords: string[]): JsonObject =>
  Object.fromEntries(Object.entries(schema).filter(([keyword]) => !keywords.includes(keyword)));

/** `names` has the server's name for each property that the model knows by another. */
export function portableSchema(original: JsonObject): { schema: JsonObject; names: Map<string, string> } {
  const references = new References(original);
  const merged = repaired(flattened(original, references), references);
  const { schema, names } = withValidNames(merged);
  const moved = references.moved();
  if (moved.length > 0) schema.$defs = { ...objectIn(schema.$defs), ...Object.fromEntries(moved) };
  return { schema, names };
}

/** The APIs want one plain object at the top, so the branches of a choice, and what it refers to, are merged. */
function flattened(root: JsonObject, references: References): JsonObject {
  const partsThrough = (keywords: string[]): JsonObject[] => {
    const found = new Set<unknown>([root]);
    for (const part of found) {
      const schema = objectIn(part) ?? {};
      for (const inner of [references.target(schema.$ref), ...keywords.flatMap((keyword) => schema[keyword])])
        found.add(inner);
    }
    return [...found].map((part) => objectIn(part) ?? {});
  };
  const own = objectIn(root.properties) ?? {};
  const choices = new Map<string, unknown[]>();
  for (const [name, schema] of partsThrough(COMBINATORS).flatMap((part) =>
    Object.entries(objectIn(part.properties) ?? {}),
  )) {
    const known = choices.get(name) ?? [];
    const isSettled = known.length > 0 && Object.hasOwn(own, name);
    if (!isSettled && !known.some((other) => isDeepStrictEqual(other, schema))) choices.set(name, [...known, schema]);
  }
  const required = partsThrough(['allOf']).flatMap((part) => Strings.safeParse(part.required).data ?? []);
  return {
    ...without(root, [...REFUSED_AT_THE_TOP, 'required']),
    type: 'object',
    properties: Object.fromEntries(
      [...choices].map(([name, anyOf]) => [name, anyOf.length > 1 ? { anyOf } : anyOf[0]]),
    ),
    ...(required.length > 0 && { required }),
  };
}

/** In draft 2020-12, less each keyword whose value that draft does not take. */
function repaired(given: JsonObject, references: References): JsonObject {
  const inner = (value: unknown): unknown =>
    typeof value === 'boolean' ? value : repaired(objectIn(value) ?? {}, references);
  const valueFor = (keyword: string, value: unknown): unknown => {
    if (DROPPED.test(keyword)) return undefined;
    if (keyword === '$ref') return references.kept(value);
    if (keyword === 'type') return typeOf(value);
    if (HOLD_ONE.includes(keyword)) return inner(value);
    if (HOLD_A_LIST.includes(keyword)) return Array.isArray(value) && value.length > 0 ? value.map(inner) : undefined;
    if (HOLD_BY_NAME.includes(keyword))
      return Object.fromEntries(Object.entries(objectIn(value) ?? {}).map(([name, one]) => [name, inner(one)]));
    const valid = VALUES.get(keyword);
    return valid ? valid.safeParse(value).data : value;
  };
  const entries = Object.entries(upgraded(given)).map(([keyword, value]) => [keyword, valueFor(keyword, value)]);
  const schema: JsonObject = Object.fromEntries(entries.filter(([, value]) => value !== undefined));
  // OpenAI refuses an array with no `items`.
  return [schema.type].flat().includes('array') && !schema.items ? { ...schema, items: {} } : schema;
}

/** Earlier drafts wrote a tuple as a list of `items`, and an exclusive bound as a flag. */
function upgraded(given: JsonObject): JsonObject {
  const { items, additionalItems, exclusiveMinimum, exclusiveMaximum, minimum, maximum } = given;
  return {
    ...given,
    ...(Array.isArray(items) && { prefixItems: items, items: additionalItems ?? {} }),
    ...(exclusiveMinimum === true && { exclusiveMinimum: minimum, minimum: undefined }),
    ...(exclusiveMaximum === true && { exclusiveMaximum: maximum, maximum: undefined }),
  };
}

function typeOf(value: unknown): unknown {
  const types = [...new Set([value].flat().map((type) => (typeof type === 'string' ? type.toLowerCase() : '')))];
  if (types.length === 0 || !types.every((type) => TYPES.includes(type))) return undefined;
  return Array.isArray(value) ? types : types[0];
}

/** Anthropic has a rule for the names of a tool's own properties. Those further in may have any. */
function withValidNames(schema: JsonObject): { schema: JsonObject; names: Map<string, string> } {
  const properties = Object.entries(objectIn(schema.properties) ?? {});
  const taken = new Set(properties.map(([name]) => name));
  const offered = new Map<string, string>();
  for (const [name] of properties) {
    const plain = name.replace(/[^\w.-]/g, '_').slice(0, NAME_LENGTH) || '_';
    if (plain === name) continue;
    let free = plain;
    for (let n = 2; taken.has(free); n++) free = `${plain.slice(0, NAME_LENGTH - `_${n}`.length)}_${n}`;
    taken.add(free);
    offered.set(name, free);
  }
  if (offered.size === 0) return { schema, names: new Map() };
  // A name such as 城市 keeps none of its meaning.
  const titled = (name: string, property: unknown): unknown =>
    offered.has(name) ? { title: name, ...objectIn(property) } : property;
  const required = Strings.safeParse(schema.required).data?.map((name) => offered.get(name) ?? name);
  return {
    schema: {
      ...without(schema, ABOUT_NAMES),
      properties: Object.fromEntries(properties.map(([name, one]) => [offered.get(name) ?? name, titled(name, one)])),
      ...(required && { required: [...new Set(required)] }),
    },
    names: new Map([...offered].map(([name, free]) => [free, name])),
  };
}

/** A repair may move what a `$ref` points at. So any target but a definition is copied into `$defs`. */
class References {
  readonly #root: JsonObject;
  readonly #copies = new Map<unknown, string>();

  constructor(root: JsonObject) {
    this.#root = root;
  }

  target(reference: unknown): unknown {
    return stepsOf(reference)?.reduce<unknown>(
      (at, step) => (typeof at === 'object' && at ? Object.getOwnPropertyDescriptor(at, step)?.value : undefined),
      this.#root,
    );
  }

  /** Undefined for one that leads nowhere, or out of the schema. */
  kept(reference: unknown): unknown {
    const target = this.target(reference);
    if (!objectIn(target)) return undefined;
    const [first = '', ...rest] = stepsOf(reference) ?? [];
    if (DEFINITIONS.includes(first) && rest.length === 1 && objectIn(this.#root[first])) return reference;
    const name = this.#copies.get(target) ?? `annal_${this.#copies.size + 1}`;
    this.#copies.set(target, name);
    return `#/$defs/${name}`;
  }

  moved(): [string, JsonObject][] {
    const moved: [string, JsonObject][] = [];
    // Repairing one may add others, which this loop then meets.
    for (const [target, name] of this.#copies)
      moved.push([name, repaired(without(objectIn(target) ?? {}, DEFINITIONS), this)]);
    return moved;
  }
}

function stepsOf(reference: unknown): string[] | undefined {
  if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
  const steps = percentDecoded(reference).split('/').slice(1);
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}
