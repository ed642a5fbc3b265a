import type { ToolCall } from '../../shared/events/model.ts';
import type { ToolSpec } from '../../shared/events/session.ts';
import type { Access, Inspection, ToolOutcome } from '../../shared/events/tool.ts';
import { nearest } from '../../shared/nearest.ts';
import { explainFileError } from '../files/sample.ts';
import { bash } from './bash.ts';
import { edit } from './change/edit.ts';
import { write } from './change/write.ts';
import { taskStop } from './jobs.ts';
import { mcpTool } from './mcp.ts';
import { read } from './read.ts';
import { glob } from './search/glob.ts';
import { grep } from './search/grep.ts';
import { CANCELLED_NOTE, type Tool, type ToolContext, textOutcome } from './tool.ts';
import { webFetch } from './web/fetch.ts';
import { webSearch } from './web/search.ts';

const TOOLS: readonly Tool[] = [read, write, edit, bash, glob, grep, taskStop, webFetch, webSearch];
const KINDS = new Map<Tool, Access['kind']>([
  [bash, 'shell'],
  [webFetch, 'fetch'],
  [webSearch, 'search'],
]);
/** An error may quote the model's input, which can be of any length. */
const LONGEST_ERROR = 4000;

export const toolSpecs = (): ToolSpec[] => TOOLS.map((tool) => tool.spec);

/** A rule may name a tool in any letter case. */
export const takesPath = (name: string): boolean =>
  TOOLS.some((tool) => tool.takesPath && tool.spec.name.toLowerCase() === name.toLowerCase());

/** The kind of thing that every call of a tool touches, which decides the rules that speak of it. */
export function accessOf(name: string): Access['kind'] | undefined {
  const tool = TOOLS.find(({ spec }) => spec.name === name);
  if (tool?.takesPath) return tool.spec.traits.effect === 'reads' ? 'read' : 'write';
  return tool && KINDS.get(tool);
}

export const isQuick = ({ name, input }: Pick<ToolCall, 'name' | 'input'>): boolean =>
  TOOLS.some((tool) => tool.spec.name === name && tool.quick?.(input));

function toolNamed(name: string, { mcp }: ToolContext): Tool {
  const builtIn = TOOLS.find((tool) => tool.spec.name === name);
  if (builtIn) return builtIn;
  const served = mcp.specs.find((spec) => spec.name === name);
  if (served) return mcpTool(served);
  const meant = nearest(
    name,
    [...toolSpecs(), ...mcp.specs].map((spec) => spec.name),
  );
  throw new Error(
    `There is no tool named ${name}. ${meant ? `Did you mean ${meant}?` : 'Use one of those you were given.'}`,
  );
}

function explain(error: unknown, { masker, signal }: ToolContext): string {
  if (signal.aborted && error === signal.reason) return CANCELLED_NOTE;
  return masker.text(explainFileError(error)).slice(0, LONGEST_ERROR).toWellFormed();
}

/** What a call would touch, for the core to judge. Never throws. */
export async function inspectCall(
  { name, input }: Pick<ToolCall, 'name' | 'input'>,
  context: ToolContext,
): Promise<Inspection> {
  try {
    return await toolNamed(name, context).inspect(input, context);
  } catch (error) {
    return { access: { kind: 'invalid', reason: explain(error, context) } };
  }
}

/** Runs a call that has been permitted. Never throws: a failure is an error result for the model. */
export async function runCall(
  { name, input }: Pick<ToolCall, 'name' | 'input'>,
  context: ToolContext,
): Promise<ToolOutcome> {
  try {
    context.signal.throwIfAborted();
    return await toolNamed(name, context).run(input, context);
  } catch (error) {
    return textOutcome(explain(error, context), true);
  }
}
