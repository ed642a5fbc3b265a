import type { Results } from '../../shared/protocol/methods.ts';
import type { Finding } from '../../shared/protocol/views.ts';
import { inSlices, type Work } from '../files/pace.ts';
import { RULES } from './lint.ts';
import { readSkill } from './parse/definition.ts';
import { SkillFault } from './parse/fault.ts';
import { withSigners } from './signers.ts';
import { type Search, type Target, targetsFor } from './targets.ts';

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
export async function checkSkills(request: Search): Promise<Results['skills.check']> {
  function* lintAll(): Work<Finding[][]> {
    const findings: Finding[][] = [];
    for (const target of yield* targetsFor(request)) findings.push(yield* lint(target));
    return findings;
  }
  const findings = await inSlices(lintAll());
  return { checked: findings.length, findings: findings.flat() };
}
