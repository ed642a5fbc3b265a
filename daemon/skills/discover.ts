import { join } from 'node:path';
import type { Scope } from '../../shared/events/skill.ts';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { atOnce, type Work } from '../files/pace.ts';
import { claudeFolder, foldersUpToRoot, type UserFolders } from '../project/root.ts';
import { type Summary, summaryOf } from './summary.ts';
import { placeOf, type SkillPath, Survey } from './survey.ts';
import { findCommands, findSkills } from './walk.ts';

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
  summary: Summary;
};

const FINDERS = { skills: findSkills, commands: findCommands };

type Root = { place: SkillPath; scope: Scope; holds: keyof typeof FINDERS };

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

/** In order of precedence, hidden ones included. A file that is reached twice is one skill. */
export function* entriesIn(disk: Survey, roots: readonly Root[], projectTrusted: boolean): Work<SkillEntry[]> {
  const seen = new Set<string>();
  const entries: SkillEntry[] = [];
  for (const { place: root, scope, holds } of roots) {
    const trusted = projectTrusted || scope !== 'project';
    for (const { name, place, stats, folder } of yield* FINDERS[holds](disk, root)) {
      yield;
      if (seen.has(place.real)) continue;
      seen.add(place.real);
      const { path } = place;
      entries.push({ name: name.normalize(), path, scope, folder, trusted, summary: summaryOf(path, stats) });
    }
  }
  return entries;
}

export const bundledSkills = (): SkillEntry[] =>
  atOnce(entriesIn(new Survey(), rootsAt([BUNDLED], 'bundled', 'skills'), true));
