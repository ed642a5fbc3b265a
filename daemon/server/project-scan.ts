import { statSync } from 'node:fs';
import { refusal } from '../../shared/errors.ts';
import type { Hook } from '../../shared/events/hook.ts';
import type { Settings } from '../../shared/events/session.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import type { RuleView } from '../../shared/protocol/views.ts';
import { userFolders } from '../caller.ts';
import type { ModelSettings } from '../project/model-settings.ts';
import { isTrusted, projectRoot, type UserFolders } from '../project/root.ts';
import { readSettings } from '../project/settings.ts';
import { type AgentDefinition, BUILT_IN_AGENTS } from '../skills/agents.ts';
import { type Catalog, scanSkills } from '../skills/catalog.ts';
import { takesPath } from '../tools/toolbox.ts';

/** A session's directory as it is on disk at one moment. */
export type ProjectScan = UserFolders & {
  cwd: string;
  project: string;
  trusted: boolean;
  settings: Settings;
  /** Its rules as they were written, and where. */
  rules: RuleView[];
  /** Its `env` is the caller's, with the settings' variables over it. */
  preferences: ModelSettings;
  disabledServers: string[];
  warnings: string[];
  catalog: Catalog;
  /** Those of settings and plugins that may run. */
  hooks: Hook[];
  /** One for each name. */
  agents: readonly AgentDefinition[];
  /** The plugins' `bin` folders. */
  bins: string[];
};

/** The flags that bring more to read. */
export type ScanFlags = Pick<TurnOptions, 'plugin_dirs' | 'settings' | 'agents'>;

export async function scanProject(
  home: string,
  cwd: string,
  env: Environment,
  _flags: ScanFlags = {},
): Promise<ProjectScan> {
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw refusal(`the session's directory ${cwd} does not exist. Name one to go on in with --cwd DIR.`);
  }
  const project = projectRoot(cwd);
  const where = { cwd, project, home, ...userFolders(env, cwd), trusted: isTrusted(home, project) };
  const { preferred, ...read } = await readSettings(where, takesPath);
  const preferences = { ...preferred, env: { ...env, ...preferred.env } };
  return {
    ...where,
    ...read,
    preferences,
    catalog: await scanSkills(where),
    hooks: [],
    agents: BUILT_IN_AGENTS,
    bins: [],
  };
}
