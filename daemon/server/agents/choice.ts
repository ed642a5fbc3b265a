// The agents that a turn can choose from.

import { refusal } from '../../../shared/errors.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import type { AgentDefinition } from '../../skills/agents/definition.ts';
import type { ProjectScan } from '../project-scan.ts';

const LONGEST_DESCRIPTION = 400;

export const listAgents = (agents: readonly AgentDefinition[]): string =>
  agents
    .map(
      ({ persona, description }) => `\n- ${persona.name}: ${description.slice(0, LONGEST_DESCRIPTION).toWellFormed()}`,
    )
    .join('');

/** By its name in any case, and a plugin's also without the plugin's name where that leaves no doubt. */
export function findAgent({ agents, agentProblems }: ProjectScan, name: string): AgentDefinition | { problem: string } {
  const wanted = name.trim().toLowerCase();
  const fitting = (fits: (known: string) => boolean): AgentDefinition[] =>
    agents.filter(({ persona }) => fits(persona.name.toLowerCase()));
  const [exact] = [...agents.filter(({ persona }) => persona.name === name), ...fitting((known) => known === wanted)];
  const [bare, another] = fitting((known) => known.endsWith(`:${wanted}`));
  const names = agents.map(({ persona }) => persona.name).join(', ');
  return (
    exact ??
    (another ? undefined : bare) ?? {
      problem: [`there is no agent "${name}". Choose one of: ${names}.`, ...agentProblems].join('\n'),
    }
  );
}

/** The one that `--agent` names. */
export function mainAgent(scan: ProjectScan, { agent }: TurnOptions): AgentDefinition | undefined {
  const found = agent === undefined ? undefined : findAgent(scan, agent);
  if (found && 'problem' in found) throw refusal(found.problem);
  return found;
}
