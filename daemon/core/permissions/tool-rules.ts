import { parseRule, type Rule } from '../../../shared/rules.ts';
import { matchesWildcard } from './wildcard.ts';

const COVERED_BY = new Map([
  ['Grep', 'Read'],
  ['Glob', 'Read'],
  ['Write', 'Edit'],
]);

function covers({ tool: name }: Rule, tool: string): boolean {
  const isServer = name.startsWith('mcp__') && !name.includes('__', 'mcp__'.length);
  return matchesWildcard(name, tool) || COVERED_BY.get(tool) === name || (isServer && tool.startsWith(`${name}__`));
}

const parseAll = (rules: readonly string[]): Rule[] => rules.flatMap((text) => parseRule(text) ?? []);

/** The allow rules that speak of this tool. */
export const grantsFor = (tool: string, rules: readonly string[]): Rule[] =>
  parseAll(rules).filter((rule) => covers(rule, tool));

/** The deny or ask rules that speak of this tool. A path that is closed to Write is closed to Edit as well. */
export const guardsFor = (tool: string, rules: readonly string[]): Rule[] =>
  parseAll(rules).filter((rule) => covers(rule, tool) || (tool === 'Edit' && rule.tool === 'Write' && rule.pattern));

/** The text of the first rule that is about the whole tool, or whose pattern fits. */
export const firstMatch = (rules: readonly Rule[], fits: (pattern: string) => boolean): string | undefined =>
  rules.find(({ pattern }) => pattern === null || fits(pattern))?.text;

export const wholeToolRule = (rules: readonly Rule[]): string | undefined => firstMatch(rules, () => false);
