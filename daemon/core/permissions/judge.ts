import type { Access } from '../../../shared/events/tool.ts';
import { findGrant } from './grants.ts';
import { findFileGuard, findGuard, findUncheckedGuard } from './guards.ts';
import type { Policy } from './policy.ts';
import { guardsFor, wholeToolRule } from './tool-rules.ts';

export type { Policy };

/** `rules` are what "allow for this session" would grant. */
type Verdict =
  { verdict: 'allow'; permit: string } | { verdict: 'deny'; reason: string } | { verdict: 'ask'; rules: string[] };

const deny = (reason: string): Verdict => ({ verdict: 'deny', reason });

/** A deny rule wins in every mode, then an ask rule, then whatever allows the call. The mode settles the rest. */
export function judge(tool: string, access: Access, policy: Policy): Verdict {
  const denial = findGuard(tool, access, policy.deny, policy);
  if (denial !== undefined) return deny(`Permission denied by the rule ${denial}.`);
  if (access.kind === 'invalid') return deny(access.reason);

  const asking = findGuard(tool, access, policy.ask, policy) ?? findUncheckedGuard(tool, access, policy.ask);
  // No allow rule outranks an ask rule, so there is none to offer.
  if (asking !== undefined) return askIfModeDoes(tool, policy, []);

  const grant = findGrant(tool, access, policy.mode === 'plan' ? { ...policy, allow: [] } : policy);
  if ('missing' in grant && policy.mode !== 'bypassPermissions') return askIfModeDoes(tool, policy, grant.missing);

  const unchecked = findUncheckedGuard(tool, access, policy.deny);
  if (unchecked !== undefined) {
    return deny(
      `Permission denied: this line cannot be checked against the deny rule ${unchecked}. ` +
        'Use valid Bash, and write the name of each command out.',
    );
  }
  return { verdict: 'allow', permit: 'permit' in grant ? grant.permit : 'mode bypassPermissions' };
}

function askIfModeDoes(tool: string, { mode }: Policy, rules: string[]): Verdict {
  if (mode === 'plan') return deny(`Permission denied: this ${tool} call is not allowed in plan mode.`);
  if (mode === 'dontAsk') return deny(`Permission denied: this ${tool} call needs approval, and the mode is dontAsk.`);
  return { verdict: 'ask', rules };
}

/** For attachments, and for each file that a search finds. `path` is absolute. */
export function isReadDenied(path: string, policy: Pick<Policy, 'deny' | 'cwd' | 'home'>): boolean {
  return findFileGuard('Read', [{ path, given: path }], policy.deny, policy) !== undefined;
}

/** Whether a rule denies every call of the tool. */
export const isToolDenied = (tool: string, rules: string[]): boolean =>
  wholeToolRule(guardsFor(tool, rules)) !== undefined;
