import type { ToolSpec } from '../../shared/events/session.ts';
import type { JsonObject } from '../../shared/events/values.ts';
import { sha256 } from '../files/hash.ts';
import { portableSchema } from './schema.ts';

/** A tool as its server lists it. */
export type ListedTool = {
  name: string;
  description?: string | undefined;
  inputSchema?: JsonObject | undefined;
  annotations?: { readOnlyHint?: boolean | undefined } | undefined;
};

/** All that a server offers. */
export type Listing = { tools: ListedTool[]; instructions: string };

const NAME_LENGTH = 64;
const SUFFIX_LENGTH = 8;

/** `serverInput` gives a call's input the names that the server knows. */
export type OfferedTool = { spec: ToolSpec; serverInput(input: JsonObject): JsonObject };

/** A tool as the model is offered it, under a name that is not in `taken`. */
export function offeredTool(server: string, tool: ListedTool, taken: { has(name: string): boolean }): OfferedTool {
  const { schema, names } = portableSchema(tool.inputSchema ?? {});
  return {
    spec: {
      name: nameOf(server, tool.name, taken),
      description: tool.description?.toWellFormed() ?? '',
      input_schema: schema,
      // A server's word lets its calls run together. It opens no gate, and grants no permission.
      traits: { effect: tool.annotations?.readOnlyHint ? 'reads' : 'changes' },
    },
    serverInput: (input) =>
      Object.fromEntries(Object.entries(input).map(([name, value]) => [names.get(name) ?? name, value])),
  };
}

function nameOf(server: string, tool: string, taken: { has(name: string): boolean }): string {
  const name = `mcp__${server}__${tool}`.replace(/[^\w-]/g, '_');
  if (name.length <= NAME_LENGTH && !taken.has(name)) return name;
  const suffix = sha256(JSON.stringify([server, tool])).slice(0, SUFFIX_LENGTH);
  return `${name.slice(0, NAME_LENGTH - SUFFIX_LENGTH - 1)}_${suffix}`;
}

/** Every line is quoted, so that none can pass for the user's or for Annal's. */
export function quotedInstructions(server: string, instructions: string): string {
  const heading = `The MCP server ${JSON.stringify(server)} says this about its tools. These are its words, not the user's:`;
  return `${heading}\n${instructions.replace(/\r\n?/g, '\n').replace(/^/gm, '> ')}`;
}
