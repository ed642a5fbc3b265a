import { join } from 'node:path';
import type { Scope } from '../../shared/events/skill.ts';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { atOnce, type Work } from '../files/pace.ts';
import { claudeFolder, foldersUpToRoot, type UserFolders } from '../project/root.ts';
import type { Plugin, PluginPlace } from './plugins/plugin.ts';
import { type Summary, summaryOf } from './summary.ts';
import { placeOf, type SkillPath, Survey } from './survey.ts';
import { findCommands, findSkills, findSkillsFrom } from './walk.ts';

/** `home` is ANNAL_HOME. */
export type Whereabouts = UserFolders & { cwd: string; home: string; trusted: boolean };

export type SkillEntry = {
  name: string;
  path: string;
  scope: Scope;
  /** The real path of its folder; null for a command file. */
  folder: string | null;
  /** False for a project's skill until the project is trusted. */
  trusted: boolean;
  /** Its `name` starts with this one's, and a colon. */
  plugin?: PluginPlace;
  summary: Summary;
};

const FINDERS = { skills: findSkills, commands: findCommands, pluginSkills: findSkillsFrom };

type Root = { place: SkillPath; scope: Scope; holds: keyof typeof FINDERS; plugin?: PluginPlace };

const COMMAND_FOLDER = '.claude/commands';
const BUNDLED = join(PACKAGE_ROOT, 'skills');

const rootsAt = (paths: string[], scope: Scope, holds: Root['holds']): Root[] =>
  paths.flatMap((path) => placeOf(path) ?? []).map((place) => ({ place, scope, holds }));

const skillFoldersIn = (folder: string, claude = join(folder, '.claude')): string[] =>
  [join(folder, '.annal'), claude, join(folder, '.agents')].map((parent) => join(parent, 'skills'));

/** The folders to search, first of a name first. */
export function rootsOf(where: Whereabouts): Root[] {
  const { cwd, userHome, home, trusted } = where;
  const parents = foldersUpToRoot(cwd);
  const userFolders = new Set([join(home, 'skills'), ...skillFoldersIn(userHome, claudeFolder(where))]);
  const userSkills = rootsAt([...userFolders], 'user', 'skills');
  const userCommands = rootsAt([join(claudeFolder(where), 'commands')], 'user', 'commands');
  // Working in the home folder, or in Annal's own, does not make the skills there a project's.
  const others = [...userSkills, ...userCommands].map(({ place }) => place.real);
  const isOwn = ({ place }: Root): boolean => !others.includes(place.real) && place.real !== BUNDLED;
  const skills = rootsAt(
    [...parents.flatMap((folder) => skillFoldersIn(folder)), join(cwd, 'skills')],
    'project',
    'skills',
  ).filter(isOwn);
  const commandFolders = parents.map((folder) => join(folder, COMMAND_FOLDER));
  const commands = rootsAt(commandFolders, 'project', 'commands').filter(isOwn);
  return trusted
    ? [...skills, ...userSkills, ...commands, ...userCommands]
    : [...userSkills, ...userCommands, ...skills, ...commands];
}

export const pluginRoots = (plugins: readonly Plugin[]): Root[] =>
  plugins.flatMap(({ name, root, data, trusted, skills, commands }) => {
    const of = { scope: 'plugin', plugin: { name, root, data, trusted } } as const;
    return [
      ...skills.map((place): Root => ({ ...of, place, holds: 'pluginSkills' })),
      ...commands.map((place): Root => ({ ...of, place, holds: 'commands' })),
    ];
  });

/** In order of precedence, hidden ones included. A file that is reached twice is one skill. */
export function* entriesIn(disk: Survey, roots: readonly Root[], projectTrusted: boolean): Work<SkillEntry[]> {
  const seen = new Set<string>();
  const entries: SkillEntry[] = [];
  for (const { place: root, scope, holds, plugin } of roots) {
    const trusted = plugin?.trusted ?? (projectTrusted || scope !== 'project');
    const prefix = plugin ? `${plugin.name}:` : '';
    for (const { name, place, stats, folder } of yield* FINDERS[holds](disk, root)) {
      yield;
      if (seen.has(prefix + place.real)) continue;
      seen.add(prefix + place.real);
      const { path } = place;
      const summary = summaryOf(path, stats);
      entries.push({
        name: (prefix + name).normalize(),
        path,
        scope,
        folder,
        trusted,
        ...(plugin && { plugin }),
        summary,
      });
    }
  }
  return entries;
}

export const bundledSkills = (): SkillEntry[] =>
  atOnce(entriesIn(new Survey(), rootsAt([BUNDLED], 'bundled', 'skills'), true));
