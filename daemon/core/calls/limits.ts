// The `tools` of a `prompt` step, of an agent and of `--tools`. They only take away: what is left needs permission as ever.

import type { Limit } from '../../../shared/events/persona.ts';
import type { Access } from '../../../shared/events/tool.ts';
import type { Rule } from '../../../shared/rules.ts';
import { flagLimit, limitOf, STRUCTURED_OUTPUT } from '../agents/persona.ts';
import { matchesCommand } from '../permissions/command-pattern.ts';
import { matchesDomain } from '../permissions/domain-pattern.ts';
import { grantsPath } from '../permissions/path-pattern.ts';
import { firstMatch, grantsFor, type Policy, wholeToolRule } from '../permissions/policy.ts';
import { type Session, setupOf, turnOf } from '../session.ts';
import { steppingRun, stepsAreOver, stepsLeft } from '../steps/current.ts';
import { personasOf, policyOf } from './policy.ts';

function isWithin(rules: readonly Rule[], access: Access, policy: Policy): boolean {
  const patternFits = (fits: (pattern: string) => boolean): boolean => firstMatch(rules, fits) !== undefined;
  switch (access.kind) {
    case 'read':
    case 'write':
      return patternFits((pattern) => grantsPath(pattern, access.path, policy));
    case 'shell': {
      const { understood, writes, commands } = access;
      const isPlain = understood && writes.every(({ path }) => path === '/dev/null');
      return isPlain && commands.every((command) => patternFits((pattern) => matchesCommand(pattern, command)));
    }
    case 'skill':
    case 'agent':
      return patternFits((pattern) => matchesCommand(pattern, access.name));
    case 'fetch':
      return patternFits((pattern) => matchesDomain(pattern, access));
    default:
      return false;
  }
}

function stepLimit(state: Session): Limit[] {
  if (stepsAreOver(state)) return [{ holder: 'A flow whose steps are over', tools: [] }];
  const run = steppingRun(state);
  const step = run && stepsLeft(run)[0];
  return step?.kind === 'prompt' && step.tools ? [{ holder: `The step "${step.name}"`, tools: step.tools }] : [];
}

const standingLimits = (state: Session): Limit[] => [
  ...(setupOf(state).descent?.limits ?? []),
  ...flagLimit(turnOf(state).prompt.options),
  ...personasOf(state).flatMap(limitOf),
];

/** All that hold now, and so all that a subagent inherits. */
export const limitsOf = (state: Session): Limit[] => [...stepLimit(state), ...standingLimits(state)];

/** Why the model may not make this call. Without `access`, only the tool's name is looked at. */
export function limitRefusal(state: Session, tool: string, access?: Access): string | null {
  // With SkillState the model can say that the step cannot be done.
  const limits = tool === 'SkillState' ? standingLimits(state) : limitsOf(state);
  const broken = limits.find(({ tools }) => {
    const rules = grantsFor({ tool, kind: undefined }, tools);
    if (wholeToolRule(rules) !== undefined) return false;
    return rules.length === 0 || (access !== undefined && !isWithin(rules, access, policyOf(state)));
  });
  if (!broken || tool === STRUCTURED_OUTPUT) return null;
  return `${broken.holder} may use ${broken.tools.length > 0 ? `only ${broken.tools.join(', ')}` : 'no tool'}.`;
}
