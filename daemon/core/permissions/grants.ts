import type { Access } from '../../../shared/events/tool.ts';
import { patternForPath } from '../../../shared/rules.ts';
import { escapeWildcard, matchesCommand, spellsOut } from './command-pattern.ts';
import { grantsPath, pathWithin } from './path-pattern.ts';
import type { Policy } from './policy.ts';
import { ANY_WRITE, firstMatch, grantsFor, type Subject, wholeToolRule } from './policy.ts';

/** What allows a call; or else the narrowest rules that would, and none where no rule would be safe. */
type Grant = { permit: string } | { missing: string[] };

type AccessOf<Kind> = Extract<Access, { kind: Kind }>;

const FREE = { permit: 'needs no permission' };
/** These decide what later turns may do, or hold code that runs unasked. */
const PROTECTED = /^skills(\/|$)|(^|\/)(\.git|\.claude|\.annal|\.agents|\.mcp\.json)(\/|$)/i;

const isInAny = (folders: string[], path: string): boolean =>
  folders.some((folder) => pathWithin(folder, path) !== null);

const byRule = (rule: string | undefined, missing: string[]): Grant =>
  rule === undefined ? { missing } : { permit: `rule ${rule}` };

export function findGrant(tool: string, access: Exclude<Access, { kind: 'invalid' }>, policy: Policy): Grant {
  switch (access.kind) {
    case 'read':
      return grantRead(tool, access, policy);
    case 'write':
      return grantWrite(tool, access, policy);
    case 'shell':
      return grantShell(tool, access, policy);
    case 'skill':
    case 'none':
      return FREE;
    case 'mcp':
      return byRule(wholeToolRule(grantsFor({ tool, kind: 'mcp' }, policy.allow)), [tool]);
  }
}

function grantRead(tool: string, { path, in_skill }: AccessOf<'read'>, policy: Policy): Grant {
  const folders = [policy.cwd, ...policy.addedDirs, ...policy.ownDirs];
  if (in_skill || isInAny(folders, path) || policy.readable.includes(path)) return FREE;
  return byRule(findPathRule({ tool, kind: 'read' }, path, policy), [`${tool}(${patternForPath(path)})`]);
}

function grantWrite(tool: string, { path, given }: { path: string; given: string }, policy: Policy): Grant {
  if (isInAny(policy.ownDirs, path)) return FREE;
  const isProtected =
    (policy.config && isInAny([policy.config], path)) ||
    [path, given].some((spelling) => PROTECTED.test(pathWithin(policy.cwd, spelling) ?? ''));
  if (policy.mode === 'acceptEdits' && isInAny([policy.cwd], path) && !isProtected) {
    return { permit: 'mode acceptEdits' };
  }
  return byRule(findPathRule({ tool, kind: 'write' }, path, policy), [`Edit(${patternForPath(path)})`]);
}

function findPathRule(subject: Subject, path: string, policy: Policy): string | undefined {
  return firstMatch(grantsFor(subject, policy.allow), (pattern) => grantsPath(pattern, path, policy));
}

/** Every command needs a rule, and every redirection needs what a Write to that file would. */
function grantShell(tool: string, access: AccessOf<'shell'>, policy: Policy): Grant {
  const rules = grantsFor({ tool, kind: 'shell' }, policy.allow);
  const forAll = firstMatch(rules, (pattern) => access.understood && spellsOut(pattern, access.line));
  if (forAll !== undefined || !access.understood || access.commands.length === 0) return byRule(forAll, []);

  const grants = access.commands.map((command) =>
    byRule(
      firstMatch(rules, (pattern) => matchesCommand(pattern, command)),
      [`${tool}(${escapeWildcard(command)})`],
    ),
  );
  for (const { path, given } of access.writes) {
    if (path === null) return { missing: [] };
    grants.push(grantWrite(ANY_WRITE.tool, { path, given }, policy));
  }
  const missing = new Set(grants.flatMap((grant) => ('missing' in grant ? grant.missing : [])));
  const permits = new Set(grants.flatMap((grant) => ('permit' in grant && grant !== FREE ? grant.permit : [])));
  return missing.size > 0 ? { missing: [...missing] } : { permit: [...permits].join(', ') };
}
