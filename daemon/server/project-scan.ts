import { refusal } from '../../shared/errors.ts';
import type { Hook } from '../../shared/events/hook.ts';
import type { Sandbox, Settings } from '../../shared/events/session.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import type { RuleView } from '../../shared/protocol/views.ts';
import { userFolders } from '../caller.ts';
import { denyRules } from '../core/calls/policy.ts';
import { isReadDenied } from '../core/permissions/judge.ts';
import { isFolder } from '../files/real-path.ts';
import { disabledHooks } from '../project/hooks.ts';
import type { ModelSettings } from '../project/model-settings.ts';
import { projectRoot, type UserFolders } from '../project/root.ts';
import { readSettings } from '../project/settings.ts';
import { isTrusted } from '../project/trust.ts';
import { type AgentDefinition, withoutHooks } from '../skills/agents/definition.ts';
import { scanAgents } from '../skills/agents/find.ts';
import { agentText } from '../skills/agents/text.ts';
import { type Catalog, scanSkills } from '../skills/catalog.ts';
import { scanPlugins } from '../skills/plugins/find.ts';
import type { Plugin } from '../skills/plugins/plugin.ts';
import { takesPath } from '../tools/toolbox.ts';

/** A session's directory as it is on disk at one moment. */
export type ProjectScan = UserFolders & {
  cwd: string;
  project: string;
  trusted: boolean;
  /** As they were given, with any credential. */
  flags: ScanFlags;
  settings: Settings;
  settingsFiles: string[];
  sandbox: Sandbox | null;
  /** Its rules as they were written, and where. */
  rules: RuleView[];
  /** Its `env` is the caller's, with the settings' variables over it. */
  preferences: ModelSettings;
  /** The names of those variables. */
  variables: string[];
  disabledServers: string[];
  warnings: string[];
  catalog: Catalog;
  /** Those of settings and plugins that may run. */
  hooks: Hook[];
  /** `disableAllHooks`, which covers those of skills too. */
  disablesHooks: boolean;
  /** One for each name. */
  agents: readonly AgentDefinition[];
  /** Those of its `warnings` that say why an agent's file is left out. */
  agentProblems: string[];
  plugins: readonly Plugin[];
  /** The plugins' `bin` folders. */
  bins: string[];
};

/** The flags that bring more to read. */
export type ScanFlags = Pick<TurnOptions, 'plugin_dirs' | 'settings' | 'agents' | 'sandbox'>;

export async function scanProject(
  home: string,
  cwd: string,
  env: Environment,
  flags: ScanFlags = {},
  asIfTrusted?: boolean,
): Promise<ProjectScan> {
  if (!isFolder(cwd)) {
    throw refusal(`the session's directory ${cwd} does not exist. Name one to go on in with --cwd DIR.`);
  }
  const project = projectRoot(cwd);
  const where = { cwd, project, home, ...userFolders(env, cwd), trusted: asIfTrusted ?? isTrusted(home, project) };
  const { preferred, pluginSettings, ...read } = await readSettings(where, takesPath, flags.settings, flags.sandbox);
  const { plugins, warnings } = await scanPlugins(where, pluginSettings, flags.plugin_dirs);
  const found = await scanAgents(where, plugins, flags.agents);
  const catalog = await scanSkills(where, plugins);
  const agents = read.disablesHooks
    ? found.agents.map((agent) => withoutHooks(agent, disabledHooks(`the agent ${agent.persona.name}`)))
    : found.agents;
  return {
    ...where,
    ...read,
    flags,
    variables: Object.keys(preferred.env),
    preferences: { ...preferred, env: { ...env, ...preferred.env } },
    warnings: [...read.warnings, ...warnings, ...found.warnings],
    catalog,
    hooks: read.disablesHooks ? [] : [...read.hooks, ...plugins.flatMap(({ hooks }) => hooks)],
    agents,
    agentProblems: found.warnings,
    plugins,
    bins: plugins.flatMap(({ bins }) => bins),
  };
}

/** Which files may not be read, under this scan's rules and the turn's. */
export function deniedIn({ cwd, userHome, settings }: ProjectScan, options: TurnOptions): (path: string) => boolean {
  const policy = { cwd, home: userHome, deny: denyRules(settings, options), everyRoad: true };
  return (path) => isReadDenied(path, policy);
}

/** An agent's prompt and preloaded skills, under this scan's rules and the turn's. */
export function agentTextIn(
  scan: ProjectScan,
  agent: AgentDefinition,
  options: TurnOptions,
): ReturnType<typeof agentText> {
  const { settings, catalog, project } = scan;
  return agentText(agent, { catalog, project, guards: [...denyRules(settings, options), ...settings.ask] });
}
