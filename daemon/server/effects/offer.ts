import type { Persona } from '../../../shared/events/persona.ts';
import type { ToolSpec } from '../../../shared/events/session.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import type { Model } from '../../../shared/events/values.ts';
import { flagLimit, toolsLeft } from '../../core/agents/persona.ts';
import { coreAccessOf, coreToolSpecs } from '../../core/calls/next.ts';
import { denyRules } from '../../core/calls/policy.ts';
import { isToolDenied } from '../../core/permissions/judge.ts';
import type { McpTools } from '../../mcp/servers.ts';
import { canSearch } from '../../models/providers.ts';
import { withWayOut } from '../../tools/sandbox/calls.ts';
import { accessOf, toolSpecs } from '../../tools/toolbox.ts';
import { listAgents } from '../agents/choice.ts';
import type { ProjectScan } from '../project-scan.ts';
import { outputTool } from './structured-output.ts';

/** The tools that the model is sent, and what their servers add to its system prompt. */
type Offer = { tools: ToolSpec[]; instructions: string; warnings: string[] };

type Wishes = { scan: ProjectScan; options: TurnOptions; persona: Persona | undefined };

/** By API, where there is a limit. */
const MOST_TOOLS: Record<string, number> = { chat: 128, responses: 128 };
const NAMED_IN_A_NOTICE = 5;

let builtIn: ToolSpec[] | undefined;

export function builtInTools(): ToolSpec[] {
  builtIn ??= [...toolSpecs(), ...coreToolSpecs()];
  return builtIn;
}

function fitted(tool: ToolSpec, { agents, sandbox }: ProjectScan): ToolSpec {
  if (tool.name === 'Agent') return { ...tool, description: tool.description + listAgents(agents) };
  return tool.name === 'Bash' && sandbox?.may_leave ? withWayOut(tool) : tool;
}

/** A tool that is left out is still known by its name, so a call to it is judged like any other. */
export async function offerTo(model: Model, mcp: McpTools, { scan, options, persona }: Wishes): Promise<Offer> {
  const deny = denyRules(scan.settings, options);
  const own = builtInTools().filter(
    ({ name }) =>
      (name !== 'WebSearch' || canSearch(model)) &&
      !isToolDenied({ tool: name, kind: accessOf(name) ?? coreAccessOf(name) }, deny),
  );
  const served = mcp.specs.filter(({ name }) => !isToolDenied({ tool: name, kind: 'mcp' }, deny));
  const most = MOST_TOOLS[model.api] ?? Number.POSITIVE_INFINITY;
  const output = options.json_schema ? [await outputTool(options.json_schema)] : [];
  const all = toolsLeft([...own, ...output, ...served], persona, flagLimit(options)).map((tool) => fitted(tool, scan));
  const [tools, surplus] = [all.slice(0, most), all.slice(most)];
  return {
    tools,
    instructions: mcp.instructionsFor(tools),
    warnings: surplus.length > 0 ? [surplusNotice(surplus, most)] : [],
  };
}

function surplusNotice(surplus: ToolSpec[], most: number): string {
  const named = surplus.slice(0, NAMED_IN_A_NOTICE).map(({ name }) => name);
  const more = surplus.length > named.length ? ` and ${surplus.length - named.length} more` : '';
  return (
    `This model's API takes at most ${most} tools, so these are left out: ${named.join(', ')}${more}. ` +
    'To make room, deny those that you do not need, as with --disallowedTools mcp__SERVER or mcp__SERVER__TOOL.'
  );
}
