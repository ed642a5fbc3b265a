import { basename, dirname, resolve } from 'node:path';
import { setImmediate as nextTick } from 'node:timers/promises';
import { refusal } from '../../shared/errors.ts';
import type { Results } from '../../shared/protocol/methods.ts';
import type { Finding } from '../../shared/protocol/views.ts';
import type { Catalog } from './catalog.ts';
import type { Subject } from './lint.ts';
import { RULES } from './lint.ts';
import { readSkill } from './parse/definition.ts';
import { SkillFault } from './parse/fault.ts';
import { findCommands, findSkills, isSkillFile, placeOf, regularFile, type SkillPath, skillIn } from './walk.ts';

type Target = Omit<Subject, 'definition' | 'cautions'>;
type Checking = { cwd: string; path?: string | undefined; catalog: Catalog };

function fileTarget(path: string): Target {
  const folder = dirname(path);
  return isSkillFile(basename(path))
    ? { name: basename(folder), path, folder }
    : { name: basename(path, '.md'), path, folder: null };
}

/** A file, a skill's folder, or any folder with skills or command files under it. */
function targetsAt(place: SkillPath): Target[] {
  if (regularFile(place)) return [fileTarget(place.path)];
  const skill = skillIn(place, basename(place.path));
  const commands = basename(place.path) === 'commands' ? place : placeOf(`${place.path}/.claude/commands`);
  const found = skill ? [skill] : [...findSkills(place), ...(commands ? findCommands(commands) : [])];
  return found.map(({ name, place: { path }, folder }) => ({ name, path, folder }));
}

function targetsFor({ cwd, path, catalog }: Checking): readonly Target[] {
  if (path === undefined) return catalog.installed;
  const place = placeOf(resolve(cwd, path));
  const found = place ? targetsAt(place) : [];
  const targets = found.length > 0 ? found : [catalog.find(path.replace(/^\//, '')) ?? []].flat();
  if (targets.length > 0) return targets;
  throw refusal(`There is no skill at ${path}. Give a SKILL.md, a folder of skills, or a skill's name.`);
}

function lint(target: Target): Finding[] {
  const { path } = target;
  const read = readSkill(path);
  if (read instanceof SkillFault)
    return [{ path, line: read.line, level: 'error', message: read.message, fix: read.fix }];
  return RULES.flatMap((rule) => rule({ ...target, ...read }))
    .sort((a, b) => a.line - b.line)
    .map((remark) => ({ path, ...remark }));
}

/** Lints the skills at `path`, or with none, all of the project's and the user's. */
export async function checkSkills(request: Checking): Promise<Results['skills.check']> {
  const findings: Finding[][] = [];
  for (const target of targetsFor(request)) {
    findings.push(lint(target));
    // Other sessions go on streaming while a large collection is read.
    await nextTick();
  }
  return { checked: findings.length, findings: findings.flat() };
}
