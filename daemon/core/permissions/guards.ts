import type { Access } from '../../../shared/events/tool.ts';
import { matchesCommand, matchesLine } from './command-pattern.ts';
import { guardsPath, type Places } from './path-pattern.ts';
import { firstMatch, guardsFor, wholeToolRule } from './tool-rules.ts';

type File = { path: string | null; given: string };

/** The deny or ask rule that catches this call, under any of its spellings. */
export function findGuard(tool: string, access: Access, rules: string[], places: Places): string | undefined {
  switch (access.kind) {
    case 'read':
    case 'write':
      return findFileGuard(tool, [access], rules, places);
    case 'shell': {
      const spellings = [...access.commands, ...access.unwrapped];
      const fits = (pattern: string): boolean =>
        matchesLine(pattern, access.line) || spellings.some((command) => matchesCommand(pattern, command));
      const rule = firstMatch(guardsFor(tool, rules), fits);
      return rule ?? (access.writes.length > 0 ? findFileGuard('Write', access.writes, rules, places) : undefined);
    }
    case 'skill':
      return firstMatch(guardsFor(tool, rules), (pattern) => matchesCommand(pattern.replace(/^\//, ''), access.name));
    case 'mcp':
    case 'invalid':
      return wholeToolRule(guardsFor(tool, rules));
  }
}

export function findFileGuard(tool: string, files: File[], rules: string[], places: Places): string | undefined {
  const paths = [...new Set(files.flatMap(({ path, given }) => [path ?? given, given]))];
  return firstMatch(guardsFor(tool, rules), (pattern) => paths.some((path) => guardsPath(pattern, path, places)));
}

/** A rule that might catch a line that was not understood, for all that anyone can tell. */
export function findUncheckedGuard(tool: string, access: Access, rules: string[]): string | undefined {
  return access.kind === 'shell' && !access.understood ? guardsFor(tool, rules)[0]?.text : undefined;
}
