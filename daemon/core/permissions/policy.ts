import type { Access, ShellFile } from '../../../shared/events/tool.ts';
import type { PermissionMode } from '../../../shared/events/values.ts';
import { parseRule, type Rule } from '../../../shared/rules.ts';
import { matchesWildcard } from './command-pattern.ts';

export type Policy = {
  mode: PermissionMode;
  allow: string[];
  ask: string[];
  deny: string[];
  /** From the turn's version of the rules. */
  everyRoad: boolean;
  /** A command in the sandbox needs no permission. */
  trustsSandbox?: boolean | undefined;
  cwd: string;
  /** The user's home, for `~/` in a rule. */
  home: string;
  /** CLAUDE_CONFIG_DIR, which is protected as `.claude` is. */
  config?: string | undefined;
  /** From `--add-dir`: free to read. */
  addedDirs: string[];
  /** The session's work and output folders: free to read and write. */
  ownDirs: string[];
  /** Attached and spilled files, by real path. */
  readable: string[];
};

/** What a rule may speak of: a tool, and the kind of thing that its call touches. */
export type Subject = { tool: string; kind: Access['kind'] | undefined };

/** The kinds that Annal's own tools touch. `every` names the rule that covers all tools of the kind, and `guard` its paths too. */
const KINDS: Partial<Record<Access['kind'], { paths?: true; every?: string; guard?: string }>> = {
  read: { paths: true, every: 'Read' },
  write: { paths: true, every: 'Edit', guard: 'Write' },
  shell: {},
  skill: {},
  agent: {},
  fetch: {},
  search: {},
};

/** For what is read or written by no tool of its own: an attachment, a search's finding, a redirection. */
export const ANY_READ: Subject = { tool: 'Read', kind: 'read' };
export const ANY_WRITE: Subject = { tool: 'Write', kind: 'write' };

function rulesFor({ tool, kind }: Subject, texts: readonly string[], guarding: boolean): Rule[] {
  const known = kind && KINDS[kind];
  return texts.flatMap((text) => {
    const rule = parseRule(text);
    if (!rule) return [];
    const names = known ? [tool, known.every, guarding && rule.pattern && known.guard] : [];
    // A deny rule must not go unheeded because it was typed as `bash`.
    const isNamed = names.some((name) => name && name.toLowerCase() === rule.tool.toLowerCase());
    const isServer = rule.tool.startsWith('mcp__') && !rule.tool.includes('__', 'mcp__'.length);
    if (!isNamed && !matchesWildcard(rule.tool, tool) && !(isServer && tool.startsWith(`${rule.tool}__`))) return [];
    // As a path, `*` is not everywhere. As any other pattern, it is the whole tool.
    return rule.pattern === '*' && !(isNamed && known?.paths) ? { ...rule, pattern: null } : rule;
  });
}

/** The allow rules that speak of this subject. */
export const grantsFor = (subject: Subject, rules: readonly string[]): Rule[] => rulesFor(subject, rules, false);

/** The deny or ask rules that speak of it. A path that is closed to Write is closed to Edit as well. */
export const guardsFor = (subject: Subject, rules: readonly string[]): Rule[] => rulesFor(subject, rules, true);

/** The deny or ask rules about reading or changing some paths, as opposed to those about a whole tool. */
export function pathGuards(use: ShellFile['use'], list: 'deny' | 'ask', policy: Policy): Rule[] {
  // What may not be read may not be changed either.
  const subjects =
    use === 'read' ? [ANY_READ] : list === 'deny' && policy.everyRoad ? [ANY_WRITE, ANY_READ] : [ANY_WRITE];
  return subjects.flatMap((subject) => guardsFor(subject, policy[list])).filter(({ pattern }) => pattern !== null);
}

/** The text of the first rule that is about the whole tool, or whose pattern fits. */
export const firstMatch = (rules: readonly Rule[], fits: (pattern: string) => boolean): string | undefined =>
  rules.find(({ pattern }) => pattern === null || fits(pattern))?.text;

export const wholeToolRule = (rules: readonly Rule[]): string | undefined => firstMatch(rules, () => false);
