// A `prompt` step's `tools`. They only take away: what is left needs permission as ever.

import type { Access } from '../../../shared/events/tool.ts';
import type { Rule } from '../../../shared/rules.ts';
import { policyOf } from '../calls/policy.ts';
import { matchesCommand } from '../permissions/command-pattern.ts';
import { grantsPath } from '../permissions/path-pattern.ts';
import { firstMatch, grantsFor, type Policy, wholeToolRule } from '../permissions/policy.ts';
import type { Session } from '../session.ts';
import { steppingRun, stepsLeft } from './current.ts';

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
      return patternFits((pattern) => matchesCommand(pattern, access.name));
    default:
      return false;
  }
}

/** Why the step does not let the model make this call. Without `access`, only the tool's name is looked at. */
export function stepRefusal(state: Session, tool: string, access?: Access): string | null {
  const run = steppingRun(state);
  const step = run && stepsLeft(run)[0];
  // With SkillState the model can say that the step cannot be done.
  if (step?.kind !== 'prompt' || step.tools === null || tool === 'SkillState') return null;
  const rules = grantsFor({ tool, kind: undefined }, step.tools);
  if (wholeToolRule(rules) !== undefined) return null;
  if (rules.length > 0 && (!access || isWithin(rules, access, policyOf(state)))) return null;
  return `The step "${step.name}" may use ${step.tools.length > 0 ? `only ${step.tools.join(', ')}` : 'no tool'}.`;
}
