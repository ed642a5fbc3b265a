import type { Access } from '../../../shared/events/tool.ts';
import { matchesCommand, matchesLine } from './command-pattern.ts';
import { findGrant } from './grants.ts';
import { guardsPath, type Places } from './path-pattern.ts';
import { ANY_READ, ANY_WRITE, firstMatch, guardsFor, type Policy, type Subject, wholeToolRule } from './policy.ts';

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
  return findFileGuard(ANY_READ, [{ path, given: path }], policy.deny, policy) !== undefined;
}

/** Whether a rule denies every call of the tool. */
export const isToolDenied = (subject: Subject, rules: string[]): boolean =>
  wholeToolRule(guardsFor(subject, rules)) !== undefined;

type File = { path: string | null; given: string };

/** The deny or ask rule that catches this call, under any of its spellings. */
function findGuard(tool: string, access: Access, rules: string[], places: Places): string | undefined {
  const subject = { tool, kind: access.kind };
  switch (access.kind) {
    case 'read':
    case 'write':
      return findFileGuard(subject, [access], rules, places);
    case 'shell': {
      const spellings = [...access.commands, ...access.unwrapped];
      const fits = (pattern: string): boolean =>
        matchesLine(pattern, access.line) || spellings.some((command) => matchesCommand(pattern, command));
      const rule = firstMatch(guardsFor(subject, rules), fits);
      return rule ?? (access.writes.length > 0 ? findFileGuard(ANY_WRITE, access.writes, rules, places) : undefined);
    }
    case 'skill':
      return firstMatch(guardsFor(subject, rules), (pattern) =>
        matchesCommand(pattern.replace(/^\//, ''), access.name),
      );
    case 'mcp':
    case 'none':
    case 'invalid':
      return wholeToolRule(guardsFor(subject, rules));
  }
}

function findFileGuard(subject: Subject, files: File[], rules: string[], places: Places): string | undefined {
  const paths = [...new Set(files.flatMap(({ path, given }) => [path ?? given, given]))];
  return firstMatch(guardsFor(subject, rules), (pattern) => paths.some((path) => guardsPath(pattern, path, places)));
}

/** A rule that might catch a line that was not understood, for all that anyone can tell. */
function findUncheckedGuard(tool: string, access: Access, rules: string[]): string | undefined {
  return access.kind === 'shell' && !access.understood ? guardsFor({ tool, kind: 'shell' }, rules)[0]?.text : undefined;
}
