import { guardsOf, judge } from '../../daemon/core/permissions/judge.ts';
import type { Policy } from '../../daemon/core/permissions/policy.ts';
import { isInside } from '../../daemon/files/real-path.ts';
import { inspectLine } from '../../daemon/tools/shell/inspect.ts';
import type { ToolContext } from '../../daemon/tools/tool.ts';

export const policyWith = (fields: Partial<Policy> = {}): Policy => ({
  mode: 'default',
  allow: [],
  ask: [],
  deny: [],
  everyRoad: true,
  cwd: '/app',
  home: '/home/ada',
  addedDirs: ['/added'],
  ownDirs: ['/annal/work/s'],
  readable: ['/uploads/a.csv'],
  ...fields,
});

/** The policy's `home` serves as ANNAL_HOME too. */
export function inspected(line: string, policy: Policy, env: Record<string, string>, gated: string[] = []) {
  const context: Partial<ToolContext> = {
    ...policy,
    shellEnv: () => env,
    guards: guardsOf(policy, gated),
    isGated: (path) => gated.some((place) => isInside(path, place)),
    inSkill: () => false,
  };
  return inspectLine(line, policy.cwd, context as ToolContext);
}

export const judgeLine = async (line: string, policy: Policy, env: Record<string, string>) =>
  judge('Bash', await inspected(line, policy, env), policy);
