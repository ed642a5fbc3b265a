import type { Access, ShellFile, ShellPart } from '../../../shared/events/tool.ts';
import { patternForPath } from '../../../shared/rules.ts';
import { escapeWildcard, hasWildcard, matchesCommand, spellsOut } from './command-pattern.ts';
import { matchesDomain, namesHost } from './domain-pattern.ts';
import { patternToOffer } from './offers.ts';
import { grantsPath, pathWithin } from './path-pattern.ts';
import {
  ANY_READ,
  ANY_WRITE,
  firstMatch,
  grantsFor,
  guardsFor,
  type Policy,
  type Subject,
  wholeToolRule,
} from './policy.ts';

/** What allows a call; or else the narrowest rules that would, and none where no rule would be safe. */
type Grant = { permit: string } | { missing: string[] };

type AccessOf<Kind> = Extract<Access, { kind: Kind }>;

const FREE = { permit: 'needs no permission' };
/** These decide what later turns may do, or hold code that runs unasked. */
const PROTECTED = /^skills(\/|$)|(^|\/)(\.git|\.claude|\.annal|\.agents|\.mcp\.json)(\/|$)/i;
const ALSO_PROTECTED = /(^|\/)(\.husky|\.vscode|\.claude\.json)(\/|$)/i;

const isInAny = (folders: string[], path: string): boolean =>
  folders.some((folder) => pathWithin(folder, path) !== null);

const byRule = (rule: string | undefined, missing: string[]): Grant =>
  rule === undefined ? { missing } : { permit: `rule ${rule}` };

export function findGrant(tool: string, access: Exclude<Access, { kind: 'invalid' }>, given: Policy): Grant {
  const policy = given.everyRoad
    ? { ...given, allow: given.allow.filter((rule) => !/^\s*\*+\s*(\(|$)/.test(rule)) }
    : given;
  switch (access.kind) {
    case 'read':
      return grantRead(tool, access, policy);
    case 'write':
      return grantWrite(tool, access, policy);
    case 'shell':
      return access.sandboxed && policy.trustsSandbox && policy.mode !== 'plan'
        ? { permit: 'the sandbox' }
        : grantShell(tool, access, policy);
    case 'skill':
    case 'agent':
    case 'none':
      return FREE;
    case 'fetch':
      return grantFetch(tool, access, policy);
    case 'search':
    case 'mcp':
      return byRule(wholeToolRule(grantsFor({ tool, kind: access.kind }, policy.allow)), [tool]);
  }
}

function grantRead(
  tool: string,
  { path, in_skill }: { path: string; in_skill?: boolean | undefined },
  policy: Policy,
): Grant {
  const folders = [policy.cwd, ...policy.addedDirs, ...policy.ownDirs];
  if (in_skill || isInAny(folders, path) || policy.readable.includes(path)) return FREE;
  return byRule(findPathRule({ tool, kind: 'read' }, path, policy), [`${tool}(${patternForPath(path)})`]);
}

function grantWrite(tool: string, { path, given }: { path: string; given: string }, policy: Policy): Grant {
  if (isInAny(policy.ownDirs, path)) return FREE;
  const isProtected =
    (policy.config && isInAny([policy.config], path)) ||
    [path, given]
      .map((spelling) => pathWithin(policy.cwd, spelling) ?? '')
      .some((name) => PROTECTED.test(name) || (policy.everyRoad && ALSO_PROTECTED.test(name)));
  if (policy.mode === 'acceptEdits' && isInAny([policy.cwd], path) && !isProtected) {
    return { permit: 'mode acceptEdits' };
  }
  return byRule(findPathRule({ tool, kind: 'write' }, path, policy), [`Edit(${patternForPath(path)})`]);
}

/** A rule for every host does not reach this machine or its network. */
function grantFetch(tool: string, access: AccessOf<'fetch'>, policy: Policy): Grant {
  const rules = grantsFor({ tool, kind: 'fetch' }, policy.allow).filter(
    ({ pattern }) => !access.private || (pattern !== null && namesHost(pattern)),
  );
  const rule = firstMatch(rules, (pattern) => matchesDomain(pattern, access));
  return byRule(rule, [`${tool}(domain:${access.host})`]);
}

function findPathRule(subject: Subject, path: string, policy: Policy): string | undefined {
  return firstMatch(grantsFor(subject, policy.allow), (pattern) => grantsPath(pattern, path, policy));
}

/** What a Read or a Write of the file would need. */
function grantFile({ use, path, given, in_skill, unchecked }: ShellFile, policy: Policy): Grant {
  const subject = use === 'read' ? ANY_READ : ANY_WRITE;
  const isToolGuarded = wholeToolRule(guardsFor(subject, [...policy.deny, ...policy.ask])) !== undefined;
  if (path === null || unchecked || isToolGuarded) return { missing: [] };
  return use === 'read'
    ? grantRead(subject.tool, { path, in_skill }, policy)
    : grantWrite(subject.tool, { path, given }, policy);
}

/** For a command that does nothing but use its files: what allows each of them, or null if one is not allowed. */
function grantByFiles({ only, files = [] }: Omit<ShellPart, 'command'>, policy: Policy): Grant[] | null {
  if (only === undefined) return null;
  // The commands that follow a `cd` act where it leads, so being free to read there is not enough.
  const staysIn = ({ path }: ShellFile): boolean => path !== null && isInAny([policy.cwd, ...policy.addedDirs], path);
  if (only === 'enters') return files.every(staysIn) ? [] : null;
  const grants = files.map((file) => grantFile(file, policy));
  return grants.every((grant) => 'permit' in grant) ? grants : null;
}

/** Every command needs a rule, unless all that it does is allowed already. Every redirection needs what a Write to that file would. */
function grantShell(tool: string, access: AccessOf<'shell'>, policy: Policy): Grant {
  const rules = grantsFor({ tool, kind: 'shell' }, policy.allow);
  const forAll = firstMatch(rules, (pattern) => access.understood && spellsOut(pattern, access.line));
  if (forAll !== undefined || !access.understood || access.commands.length === 0) return byRule(forAll, []);

  const partsOf = access.commands.map((): Omit<ShellPart, 'command'>[] => []);
  for (const part of access.parts ?? []) partsOf[part.command]?.push(part);
  const mayReadInputs = (access.inputs ?? []).every((file) => 'permit' in grantFile(file, policy));
  const grants: Grant[] = [];
  for (const [index, command] of access.commands.entries()) {
    for (const part of partsOf[index]?.length ? partsOf[index] : [{}]) {
      const fits = (pattern: string): boolean =>
        !(policy.everyRoad && part.exact && hasWildcard(pattern)) &&
        [command, part.plain ?? command].some((spelling) => matchesCommand(pattern, spelling));
      const rule = firstMatch(rules, fits);
      const byFiles = rule === undefined && mayReadInputs && grantByFiles(part, policy);
      const offer = policy.everyRoad ? patternToOffer(command, part) : escapeWildcard(command);
      if (!byFiles && rule === undefined && offer === null) return { missing: [] };
      grants.push(...(byFiles || [byRule(rule, [`${tool}(${offer})`])]));
    }
  }
  for (const { path, given } of access.writes) {
    if (path === null) return { missing: [] };
    grants.push(grantWrite(ANY_WRITE.tool, { path, given }, policy));
  }
  const missing = new Set(grants.flatMap((grant) => ('missing' in grant ? grant.missing : [])));
  const permits = new Set(grants.flatMap((grant) => ('permit' in grant && grant !== FREE ? grant.permit : [])));
  return missing.size > 0 ? { missing: [...missing] } : { permit: [...permits].join(', ') || FREE.permit };
}
