import type { ToolSpec } from '../../shared/events/session.ts';
import { JsonObject, Strings } from '../../shared/events/values.ts';
import { sha256 } from '../files/hash.ts';

/** A tool as its server lists it. */
export type ListedTool = {
  name: string;
  description?: string | undefined;
  inputSchema?: JsonObject | undefined;
  annotations?: { readOnlyHint?: boolean | undefined } | undefined;
};

const NAME_LENGTH = 64;
const SUFFIX_LENGTH = 8;
const COMBINATORS = ['allOf', 'anyOf', 'oneOf'];
/** Keywords that hold schemas by name, and keywords that hold data rather than schemas. */
const SCHEMA_MAPS = ['properties', 'patternProperties', '$defs', 'definitions'];
const DATA = ['const', 'default', 'enum', 'examples'];

/** A tool as the model is offered it, under a name that is not in `taken`. */
export function specOf(server: string, tool: ListedTool, taken: { has(name: string): boolean }): ToolSpec {
  return {
    name: nameOf(server, tool.name, taken),
    description: tool.description ?? '',
    input_schema: objectSchema(portable(tool.inputSchema ?? {})),
    // A server's word lets its calls run together. It opens no gate, and grants no permission.
    traits: { effect: tool.annotations?.readOnlyHint ? 'reads' : 'changes' },
  };
}

function nameOf(server: string, tool: string, taken: { has(name: string): boolean }): string {
  const name = `mcp__${server}__${tool}`.replace(/[^\w-]/g, '_');
  if (name.length <= NAME_LENGTH && !taken.has(name)) return name;
  const suffix = sha256(JSON.stringify([server, tool])).slice(0, SUFFIX_LENGTH);
  return `${name.slice(0, NAME_LENGTH - SUFFIX_LENGTH - 1)}_${suffix}`;
}

const objectIn = (value: unknown): JsonObject | undefined => JsonObject.safeParse(value).data;

/** The APIs refuse a choice at the top of a schema, so its branches are merged. The server still checks the call. */
function objectSchema({ $schema: _, ...schema }: JsonObject): JsonObject {
  const branchesOf = (keyword: string): JsonObject[] => [schema[keyword]].flat().map((one) => objectIn(one) ?? {});
  const parts = [...COMBINATORS.flatMap(branchesOf), schema];
  const required = [schema, ...branchesOf('allOf')].flatMap((part) => Strings.safeParse(part.required).data ?? []);
  const rest = Object.entries(schema).filter(([keyword]) => keyword !== 'required' && !COMBINATORS.includes(keyword));
  return {
    ...Object.fromEntries(rest),
    type: 'object',
    properties: Object.fromEntries(parts.flatMap((part) => Object.entries(objectIn(part.properties) ?? {}))),
    ...(required.length > 0 && { required: [...new Set(required)] }),
  };
}

/** llama.cpp refuses an unanchored `pattern`, and OpenAI an array with no `items`. */
function portable(schema: JsonObject): JsonObject {
  const entries = Object.entries(schema).flatMap(([keyword, value]): [string, unknown][] => {
    if (keyword === 'pattern') return /^\^.*\$$/s.test(String(value)) ? [[keyword, value]] : [];
    if (DATA.includes(keyword)) return [[keyword, value]];
    if (!SCHEMA_MAPS.includes(keyword)) return [[keyword, portableWithin(value)]];
    const named = Object.entries(objectIn(value) ?? {}).map(([name, inner]) => [name, portableWithin(inner)]);
    return [[keyword, Object.fromEntries(named)]];
  });
  return { ...Object.fromEntries(entries), ...(schema.type === 'array' && !schema.items && { items: {} }) };
}

function portableWithin(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(portableWithin);
  const schema = objectIn(value);
  return schema ? portable(schema) : value;
}
