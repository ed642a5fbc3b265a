import type { Access, ShellFile } from '../../../shared/events/tool.ts';
import { parseDomain } from '../../../shared/hosts.ts';
import type { Rule } from '../../../shared/rules.ts';
import { matchesCommand, matchesLine } from './command-pattern.ts';
import { matchesDomain } from './domain-pattern.ts';
import { findGrant } from './grants.ts';
import { type GuardPlaces, guardsPath, guardsWithin, pathWithin } from './path-pattern.ts';
import {
  ANY_READ,
  ANY_WRITE,
  firstMatch,
  guardsFor,
  type Policy,
  pathGuards,
  type Subject,
  wholeToolRule,
} from './policy.ts';

/** `rules` are what "allow for this session" would grant. */
export type Verdict =
  { verdict: 'allow'; permit: string } | { verdict: 'deny'; reason: string } | { verdict: 'ask'; rules: string[] };

const deny = (reason: string): Verdict => ({ verdict: 'deny', reason });

/** A deny rule wins in every mode, then an ask rule, then whatever allows the call. The mode settles the rest. */
export function judge(tool: string, access: Access, given: Policy): Verdict {
  // A plan may need the web, and to look there changes nothing.
  const isResearch = given.mode === 'plan' && (access.kind === 'fetch' || access.kind === 'search');
  const policy: Policy = isResearch ? { ...given, mode: 'default' } : given;
  const denial = findGuard(tool, access, 'deny', policy);
  if (denial !== undefined) return deny(`Permission denied by the rule ${denial}.`);
  const closed = findGuardedFile(access, 'deny', policy);
  if (closed)
    return deny(`Permission denied by the rule ${closed.rule}: this call would ${closed.use} ${closed.given}.`);
  if (access.kind === 'invalid') return deny(access.reason);

  const asking =
    findGuard(tool, access, 'ask', policy) ??
    findGuardedFile(access, 'ask', policy) ??
    findUncheckedGuard(tool, access, policy.ask);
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
export function isReadDenied(path: string, policy: GuardPlaces & Pick<Policy, 'deny'>): boolean {
  return findFileGuard(guardsFor(ANY_READ, policy.deny), [{ path, given: path }], policy) !== undefined;
}

/** For the inspection of a command that goes through whole folders. */
export type Guards = {
  covers(path: string, use: ShellFile['use']): boolean;
  /** False if nothing in the folder can be covered, whatever it holds. */
  reachInto(folder: string, use: ShellFile['use']): boolean;
};

/** The deny and ask rules about paths, and the `gated` places of skills that wait for their yes. */
export function guardsOf(policy: Policy, gated: string[]): Guards {
  const found: Partial<Record<ShellFile['use'], Rule[]>> = {};
  const some = (use: ShellFile['use'], fits: (pattern: string) => boolean): boolean => {
    found[use] ??= [...pathGuards(use, 'deny', policy), ...pathGuards(use, 'ask', policy)];
    return firstMatch(found[use], fits) !== undefined;
  };
  return {
    covers: (path, use) =>
      gated.some((place) => pathWithin(place, path) !== null) ||
      some(use, (pattern) => guardsPath(pattern, path, policy)),
    reachInto: (folder, use) =>
      gated.some((place) => pathWithin(folder, place) !== null) ||
      some(use, (pattern) => guardsWithin(pattern, folder, policy)),
  };
}

export function filesUsedBy(access: Access): ShellFile[] {
  if (access.kind === 'read') return [{ use: 'read', ...access }];
  if (access.kind === 'write') return [{ use: 'change', ...access }];
  if (access.kind !== 'shell') return [];
  const { writes, inputs = [], parts = [] } = access;
  const written = writes.map((file) => ({ use: 'change' as const, ...file }));
  return [...written, ...inputs, ...parts.flatMap(({ files = [] }) => files)];
}

/** Whether a rule denies every call of the tool. */
export const isToolDenied = (subject: Subject, rules: string[]): boolean =>
  wholeToolRule(guardsFor(subject, rules)) !== undefined;

/** The deny or ask rule that catches the model's use of a skill. */
export const skillGuard = (name: string, rules: string[], everyRoad = true): string | undefined =>
  firstMatch(guardsFor({ tool: 'Skill', kind: 'skill' }, rules), (pattern) =>
    matchesCommand(pattern.replace(everyRoad ? /^(skill:\s*)?\/?/ : /^\//, ''), name),
  );

type File = { path: string | null; given: string };

/** The deny or ask rule that catches this call, under any of its spellings. */
function findGuard(tool: string, access: Access, list: 'deny' | 'ask', policy: Policy): string | undefined {
  const [subject, rules] = [{ tool, kind: access.kind }, policy[list]];
  switch (access.kind) {
    case 'read':
    case 'write':
      return findFileGuard(guardsFor(subject, rules), [access], policy);
    case 'shell': {
      const spellings = [...access.commands, ...access.unwrapped];
      const fits = (pattern: string): boolean =>
        matchesLine(pattern, access.line) || spellings.some((command) => matchesCommand(pattern, command));
      const rule = firstMatch(guardsFor(subject, rules), fits);
      return (
        rule ??
        (access.writes.length > 0 ? findFileGuard(guardsFor(ANY_WRITE, rules), access.writes, policy) : undefined)
      );
    }
    case 'skill':
      return skillGuard(access.name, rules, policy.everyRoad);
    case 'agent':
      return firstMatch(guardsFor(subject, rules), (pattern) => matchesCommand(pattern, access.name));
    case 'fetch':
      return firstMatch(
        guardsFor(subject, rules),
        (pattern) => !parseDomain(pattern) || matchesDomain(pattern, access),
      );
    case 'search':
      return guardsFor(subject, rules)[0]?.text;
    case 'mcp':
    case 'none':
    case 'invalid':
      return wholeToolRule(guardsFor(subject, rules));
  }
}

/** A file that a rule about paths guards, whichever tool or command would use it. */
function findGuardedFile(
  access: Access,
  list: 'deny' | 'ask',
  policy: Policy,
): (ShellFile & { rule: string }) | undefined {
  if (access.kind !== 'shell' && !policy.everyRoad) return undefined;
  const rules = { read: pathGuards('read', list, policy), change: pathGuards('change', list, policy) };
  for (const file of filesUsedBy(access)) {
    const rule = findFileGuard(rules[file.use], [file], policy);
    if (rule !== undefined) return { ...file, rule };
  }
  return undefined;
}

function findFileGuard(rules: Rule[], files: File[], places: GuardPlaces): string | undefined {
  const paths = [...new Set(files.flatMap(({ path, given }) => [path ?? given, given]))];
  return firstMatch(rules, (pattern) => paths.some((path) => guardsPath(pattern, path, places)));
}

/** A rule that might catch a line that was not understood, for all that anyone can tell. */
function findUncheckedGuard(tool: string, access: Access, rules: string[]): string | undefined {
  return access.kind === 'shell' && !access.understood ? guardsFor({ tool, kind: 'shell' }, rules)[0]?.text : undefined;
}
