import { basename, dirname, resolve } from 'node:path';
import { refusal } from '../../shared/errors.ts';
import type { Results } from '../../shared/protocol/methods.ts';
import type { Finding } from '../../shared/protocol/views.ts';
import { inSlices, type Work } from '../files/pace.ts';
import type { Catalog } from './catalog.ts';
import type { Subject } from './lint.ts';
import { RULES } from './lint.ts';
import { readSkill } from './parse/definition.ts';
import { SkillFault } from './parse/fault.ts';
import { withSigners } from './signers.ts';
import { placeOf, type SkillPath, Survey } from './survey.ts';
import { findCommands, findSkills, isSkillFile, regularFile, skillIn } from './walk.ts';

type Target = Omit<Subject, 'definition' | 'cautions'>;
type Checking = { cwd: string; path?: string | undefined; catalog: Catalog };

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

function* targetsFor({ cwd, path, catalog }: Checking): Work<readonly Target[]> {
  if (path === undefined) return catalog.installed.filter(({ plugin }) => !plugin);
  const place = placeOf(resolve(cwd, path));
  const found = place ? yield* targetsAt(place) : [];
  if (found.length > 0) return found;
  const named = catalog.find(path.replace(/^\//, ''));
  if (named) return [named.plugin ? { ...named, name: named.name.slice(named.plugin.name.length + 1) } : named];
  throw refusal(`There is no skill at ${path}. Give a SKILL.md, a folder of skills, or a skill's name.`);
}

const MOST_OF_A_KIND = 100;

function* lint(target: Target): Work<Finding[]> {
  const { path } = target;
  const read = readSkill(path, withSigners);
  yield;
  if (read instanceof SkillFault)
    return [{ path, line: read.line, level: 'error', message: read.message, fix: read.fix }];
  const subject = { ...target, ...read };
  const findings: Finding[] = [];
  for (const rule of RULES) {
    let count = 0;
    for (const remark of rule(subject)) {
      yield;
      if (!remark) continue;
      const isLast = ++count === MOST_OF_A_KIND;
      findings.push({
        path,
        ...remark,
        ...(isLast && { message: `${remark.message}; no more of this kind are listed` }),
      });
      if (isLast) break;
    }
    yield;
  }
  return findings.sort((a, b) => a.line - b.line);
}

/** Lints the skills at `path`, or with none, all of the project's and the user's. */
export async function checkSkills(request: Checking): Promise<Results['skills.check']> {
  function* lintAll(): Work<Finding[][]> {
    const findings: Finding[][] = [];
    for (const target of yield* targetsFor(request)) findings.push(yield* lint(target));
    return findings;
  }
  const findings = await inSlices(lintAll());
  return { checked: findings.length, findings: findings.flat() };
}
