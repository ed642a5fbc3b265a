// Gathers a turn's agents: Annal's own, the user's, the project's, the plugins' and those of `--agents`.
import { basename, join } from 'node:path';
import { refusal } from '../../../shared/errors.ts';
import type { JsonObject } from '../../../shared/events/values.ts';
import { pluginVariables, withFolders } from '../../core/expansion/values.ts';
import { inSlices, type Work } from '../../files/pace.ts';
import { untrustedHooks } from '../../project/hooks.ts';
import { claudeFolder, foldersUpToRoot } from '../../project/root.ts';
import type { Whereabouts } from '../discover.ts';
import { textOf } from '../parse/definition.ts';
import { SkillFault } from '../parse/fault.ts';
import { isFields } from '../parse/yaml.ts';
import type { Plugin, PluginPlace } from '../plugins/plugin.ts';
import { placeOf, type SkillPath, type Survey, SurveyCache } from '../survey.ts';
import { type Found, findCommands } from '../walk.ts';
import { type AgentDefinition, BUILT_IN_AGENTS, withoutHooks } from './definition.ts';
import { parseAgent, readAgentFile } from './parse.ts';

type Root = { place: SkillPath; trusted: boolean; plugin?: PluginPlace };
type Agents = { agents: readonly AgentDefinition[]; warnings: string[] };

const MOST_WARNINGS = 20;

/** First of a name first. As with skills, an untrusted project takes no name from the user. */
function rootsOf(where: Whereabouts, plugins: readonly Plugin[]): Root[] {
  const rootsIn = (folders: string[], trusted: boolean): Root[] =>
    [...new Set(folders)]
      .flatMap((folder) => placeOf(join(folder, 'agents')) ?? [])
      .map((place) => ({ place, trusted }));
  const user = rootsIn([where.home, join(where.userHome, '.annal'), claudeFolder(where)], true);
  const parents = foldersUpToRoot(where.cwd).flatMap((folder) => [join(folder, '.annal'), join(folder, '.claude')]);
  const project = rootsIn(parents, where.trusted);
  const brought = plugins.flatMap(({ name, root, data, trusted, agents }) =>
    agents.map((place) => ({ place, trusted, plugin: { name, root, data, trusted } })),
  );
  return where.trusted ? [...project, ...user, ...brought] : [...user, ...brought, ...project];
}

/** Null for a file that only stands among the agents, as a README does. */
function readAgent({ name: fileName, place: { path } }: Found, { plugin, trusted }: Root): AgentDefinition | null {
  const read = readAgentFile(path);
  if (read instanceof SkillFault) throw read;
  const { header, fields, body, description } = read.definition;
  const name = read.definition.name ?? (plugin && fileName);
  if (header.text === '' && /^(readme|claude|agents)\./i.test(basename(path))) return null;
  if (!description)
    throw new SkillFault(1, 'the agent has no description and no prompt', 'Write them, or remove the file.');
  if (!name) throw new SkillFault(1, 'the agent has no "name"', 'Add one to its frontmatter.');
  const folders = pluginVariables(plugin);
  const agent = parseAgent(
    {
      name: plugin ? `${plugin.name}:${name}` : name,
      description,
      prompt: withFolders(body.text, folders),
      fields,
      header,
    },
    { source: path, ...(plugin && { root: plugin.root, data: plugin.data }) },
  );
  const { persona } = agent;
  const filled = (rules: string[]): string[] => rules.map((rule) => withFolders(rule, folders));
  const whole = {
    ...agent,
    persona: {
      ...persona,
      tools: persona.tools && filled(persona.tools),
      disallowed_tools: filled(persona.disallowed_tools),
    },
    warnings: [...read.cautions, ...agent.warnings],
  };
  return trusted ? whole : withoutHooks(whole, untrustedHooks(`the agent ${persona.name}`));
}

function* agentsIn(disk: Survey, roots: readonly Root[]): Work<Agents> {
  const byName = new Map<string, AgentDefinition>();
  const seen = new Set<string>();
  const warnings: string[] = [];
  const isBuiltIn = (name: string): boolean => BUILT_IN_AGENTS.some(({ persona }) => persona.name === name);
  for (const root of roots) {
    for (const found of yield* findCommands(disk, root.place)) {
      yield;
      const { path, real } = found.place;
      if (seen.has(`${root.plugin?.name}:${real}`)) continue;
      seen.add(`${root.plugin?.name}:${real}`);
      try {
        const agent = readAgent(found, root);
        if (!agent) continue;
        const { name } = agent.persona;
        if (!root.trusted && (byName.has(name) || isBuiltIn(name)))
          warnings.push(
            `${path} cannot replace the agent ${name}, since this project is not trusted. Run \`annal trust\`.`,
          );
        else if (!byName.has(name)) byName.set(name, agent);
      } catch (error) {
        if (!(error instanceof SkillFault)) throw error;
        warnings.push(`An agent is left out: ${error.describe(path)}`);
      }
    }
  }
  return { agents: [...byName.values()], warnings: warnings.slice(0, MOST_WARNINGS) };
}

function flagAgent([name, fields]: [string, unknown]): AgentDefinition {
  const [description, prompt] = isFields(fields) ? [textOf(fields.description), textOf(fields.prompt)] : [];
  if (!isFields(fields) || !description || !prompt)
    throw refusal(
      `--agents: ${JSON.stringify(name)} needs two texts. Write {"NAME": {"description": "…", "prompt": "…"}}.`,
    );
  try {
    return parseAgent({ name, description, prompt, fields, header: { text: '', line: 1 } }, { source: '--agents' });
  } catch (error) {
    throw error instanceof SkillFault
      ? refusal(`--agents: for ${JSON.stringify(name)}, ${error.message}. ${error.fix}`)
      : error;
  }
}

const cache = new SurveyCache<Agents>();

/** One for each name. A broken file is left out, with a warning; a fault in `flag` is refused. */
export async function scanAgents(
  where: Whereabouts,
  plugins: readonly Plugin[],
  flag: JsonObject = {},
): Promise<Agents> {
  const roots = rootsOf(where, plugins);
  const { agents, warnings } = await cache.of(roots, (disk) => inSlices(agentsIn(disk, roots)));
  const all = [...BUILT_IN_AGENTS, ...agents, ...Object.entries(flag).map(flagAgent)];
  return { agents: [...new Map(all.map((agent) => [agent.persona.name, agent])).values()], warnings };
}
