// The skills that an argument of `skills check` or `test` stands for.

import { basename, dirname, resolve, sep } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import type { LocatedSkill } from '../../shared/protocol/views.ts';
import { inSlices, type Work } from '../files/pace.ts';
import { realPath } from '../files/real-path.ts';
import { isGitRoot, projectRoot } from '../project/root.ts';
import { isTrusted } from '../project/trust.ts';
import type { Catalog } from './catalog.ts';
import { bundledSkills } from './discover.ts';
import type { Subject } from './lint.ts';
import { placeOf, type SkillPath, Survey } from './survey.ts';
import { findCommands, findSkills, isSkillFile, regularFile, skillIn } from './walk.ts';

export type Target = Omit<Subject, 'definition' | 'cautions'>;
export type Search = { cwd: string; path?: string | undefined; catalog: Catalog };

function fileTarget(path: string): Target {
  const folder = dirname(path);
  return isSkillFile(basename(path))
    ? { name: basename(folder), path, folder }
    : { name: basename(path, '.md'), path, folder: null };
}

/** A file, a skill's folder, or any folder with skills or command files under it. */
function* targetsAt(place: SkillPath): Work<Target[]> {
  const disk = new Survey();
  if (regularFile(disk, place)) return [fileTarget(place.path)];
  const skill = skillIn(disk, place, basename(place.path));
  const commands = basename(place.path) === 'commands' ? place : placeOf(`${place.path}/.claude/commands`);
  const found = skill
    ? [skill]
    : [...(yield* findSkills(disk, place)), ...(commands ? yield* findCommands(disk, commands) : [])];
  return found.map(({ name, place: { path }, folder }) => ({ name, path, folder }));
}

export function* targetsFor({ cwd, path, catalog }: Search): Work<readonly Target[]> {
  if (path === undefined) return catalog.installed.filter(({ plugin }) => !plugin);
  const place = placeOf(resolve(cwd, path));
  const found = place ? yield* targetsAt(place) : [];
  if (found.length > 0) return found;
  const named = catalog.find(path.replace(/^\//, ''));
  if (named) return [named.plugin ? { ...named, name: named.name.slice(named.plugin.name.length + 1) } : named];
  throw refusal(`There is no skill at ${path}. Give a SKILL.md, a folder of skills, or a skill's name.`);
}

/** Without a repository, the project is the folder that has the skills' folder, or else the caller's. */
function projectHolding(folder: string, cwd: string): string {
  const root = projectRoot(folder);
  if (isGitRoot(root)) return root;
  const [, above] = /^(.+)\/\.(?:claude|annal|agents)\//s.exec(root + sep) ?? [];
  return above ?? ((root + sep).startsWith(projectRoot(cwd) + sep) ? projectRoot(cwd) : root);
}

/**
 * With no `path`, the project's skills and any others below `cwd`. Each has no more trust than the folder of its cases,
 * or that of the case `from`: a link to a trusted SKILL.md must not lend its trust to what lies beside the link.
 */
export async function locateSkills(search: Search, home: string, from?: string): Promise<LocatedSkill[]> {
  const { cwd, path, catalog } = search;
  const here = path === undefined ? placeOf(cwd) : null;
  const own = catalog.installed.filter(({ scope }) => scope === 'project');
  const targets = here ? [...own, ...(await inSlices(targetsAt(here)))] : await inSlices(targetsFor(search));
  const known = [...catalog.installed, ...bundledSkills()];
  const entries = new Map(known.map((entry) => [realPath(entry.path), entry]));
  const isHeldInTrust = (folder: string): boolean => isTrusted(home, projectHolding(folder, cwd));
  return [...new Map(targets.map((target) => [realPath(target.path), target]))].map(([real, target]) => {
    const entry = entries.get(real);
    const { name, path, folder } = entry ?? target;
    const beside = realPath(dirname(path));
    const holder = from === undefined ? beside : realPath(dirname(from));
    const isOwn = entry !== undefined && (holder + sep).startsWith(beside + sep);
    const trusted = (entry?.trusted ?? isHeldInTrust(dirname(real))) && (isOwn || isHeldInTrust(holder));
    return { name, path, folder, trusted, scope: entry?.scope ?? 'project', plugin: entry?.plugin?.root ?? null };
  });
}
