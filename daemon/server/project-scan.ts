import { statSync } from 'node:fs';
import { refusal } from '../../shared/errors.ts';
import type { Settings } from '../../shared/events/session.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import type { RuleView } from '../../shared/protocol/views.ts';
import { userFolders } from '../caller.ts';
import type { ModelSettings } from '../project/model-settings.ts';
import { isTrusted, projectRoot, type UserFolders } from '../project/root.ts';
import { readSettings } from '../project/settings.ts';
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
};

export async function scanProject(home: string, cwd: string, env: Environment): Promise<ProjectScan> {
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw refusal(`the session's directory ${cwd} does not exist. Name one to go on in with --cwd DIR.`);
  }
  const project = projectRoot(cwd);
  const where = { cwd, project, home, ...userFolders(env, cwd), trusted: isTrusted(home, project) };
  const { preferred, ...read } = await readSettings(where, takesPath);
  const preferences = { ...preferred, env: { ...env, ...preferred.env } };
  return { ...where, ...read, preferences, catalog: await scanSkills(where) };
}
