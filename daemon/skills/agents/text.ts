// An agent's own system text: its prompt, and the skills that it is given beforehand.
import { dirname } from 'node:path';
import { pluginVariables, withFolders } from '../../core/expansion/values.ts';
import { skillGuard } from '../../core/permissions/judge.ts';
import type { Catalog, SkillEntry } from '../catalog.ts';
import { readSkill } from '../parse/definition.ts';
import { SkillFault } from '../parse/fault.ts';
import type { AgentDefinition } from './definition.ts';

/** `guards` are the deny rules and the ask rules, since nobody is asked for a preloaded skill. */
type Preloading = { catalog: Catalog; project: string; guards: string[] };

/** A plugin's agent means its own plugin's skill first. */
function findSkillFor({ persona }: AgentDefinition, name: string, catalog: Catalog): SkillEntry | undefined {
  return catalog.find(persona.name.replace(/[^:]*$/, () => name)) ?? catalog.find(name);
}

function preloaded(entry: SkillEntry | undefined, { project, guards }: Preloading): { text: string } | { why: string } {
  if (!entry) return { why: 'there is no such skill' };
  const read = readSkill(entry.path);
  if (read instanceof SkillFault) return { why: 'it is broken, as "annal skills" shows' };
  const { definition } = read;
  if (definition.flow) return { why: 'it is a flow, which waits for its yes' };
  if (!definition.modelInvocable) return { why: 'it has disable-model-invocation' };
  if (entry.summary.hasHooks) return { why: 'its hooks run only where it is invoked' };
  const guard = skillGuard(entry.name, guards);
  if (guard !== undefined) return { why: `the rule ${guard} covers it` };
  const folder = dirname(entry.path);
  const folders = { CLAUDE_SKILL_DIR: folder, CLAUDE_PROJECT_DIR: project, ...pluginVariables(entry.plugin) };
  return {
    text: `# The skill ${entry.name}, whose folder is ${folder}\n${withFolders(definition.body.text, folders)}`,
  };
}

/** The text may be empty. No inline command is run. The `warnings` name the skills that it goes without. */
export function agentText(agent: AgentDefinition, preloading: Preloading): { text: string; warnings: string[] } {
  const texts = agent.prompt === null ? [] : [agent.prompt];
  const warnings: string[] = [];
  for (const name of new Set(agent.skills)) {
    const skill = preloaded(findSkillFor(agent, name, preloading.catalog), preloading);
    if ('text' in skill) texts.push(skill.text);
    else warnings.push(`The agent ${agent.persona.name} is not given the skill ${name}: ${skill.why}.`);
  }
  return { text: texts.join('\n\n'), warnings };
}
