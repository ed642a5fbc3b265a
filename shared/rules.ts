import { parseDomain } from './hosts.ts';

/** `pattern` is null where the rule is about the whole tool. */
export type Rule = { text: string; tool: string; pattern: string | null };

const RULE = /^([\w.*-]+)\s*(?:\((.+)\))?$/s;

/** Splits at commas and spaces, except inside parentheses or before an opening one. */
export function splitRules(text: string): string[] {
  const rules: string[] = [];
  let rule = '';
  let depth = 0;
  for (const [token] of text.matchAll(/\\.|\s+\(?|./gs)) {
    if (token.trim() === '(') depth++;
    if (token === ')' && depth > 0) depth--;
    if (depth === 0 && (token === ',' || token.trim() === '')) {
      rules.push(rule);
      rule = '';
    } else rule += token;
  }
  return [...rules, rule].filter((found) => found !== '');
}

/** A test holds this against the toolbox. */
export const OWN_TOOLS = [
  ...['Read', 'Write', 'Edit', 'Bash', 'Glob', 'Grep', 'TaskStop', 'WebFetch', 'WebSearch', 'Agent', 'TodoWrite'],
  ...['Skill', 'SkillState', 'SetParameters', 'AskUserQuestion', 'EnterPlanMode', 'ExitPlanMode', 'StructuredOutput'],
];

/** `Task` is the older name of `Agent`. */
export const toolName = (name: string): string => (name === 'Task' ? 'Agent' : name);

/** Null for text that is no rule. */
export function parseRule(text: string): Rule | null {
  const [, tool, inner] = RULE.exec(text.trim()) ?? [];
  const pattern = inner?.trim() ?? null;
  return tool === undefined || pattern === '' ? null : { text, tool: toolName(tool), pattern };
}

export function ruleProblem(text: string): string | null {
  const rule = parseRule(text);
  if (rule === null) {
    return `${JSON.stringify(text)} is not a rule. Write a tool's name, or one with a pattern, as in Bash(git *).`;
  }
  if (rule.pattern === null || rule.pattern === '*') return null;
  if (rule.tool.startsWith('mcp__')) {
    return `${JSON.stringify(text)} has a pattern, and MCP tools take none. Write ${rule.tool}.`;
  }
  return null;
}

/** Such a rule was accepted before there were web tools, so it stops no turn. */
export function webRuleProblem(text: string): string | null {
  const { tool = '', pattern = null } = parseRule(text) ?? {};
  if (pattern === null || pattern === '*') return null;
  const effect = `so it allows nothing, and as a deny or ask rule covers all of ${tool}.`;
  if (/^WebSearch$/i.test(tool)) return `${JSON.stringify(text)} has a pattern, and WebSearch takes none, ${effect}`;
  if (!/^WebFetch$/i.test(tool) || parseDomain(pattern)) return null;
  return `${JSON.stringify(text)} names no host, ${effect} Write one with no scheme or path, as in WebFetch(domain:example.com).`;
}

/** The path pattern that names just this absolute path, and what is below it. */
export function patternForPath(path: string): string {
  const escaped = path.replace(/[\\*?[\]{}]/g, '\\$&');
  // Patterns are trimmed, so a name that ends in a space needs something after it.
  return /\s$/.test(path) ? `/${escaped}/` : `/${escaped}`;
}
