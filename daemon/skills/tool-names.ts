// The tools that skills and agents name, held against those that Annal has.
import { OWN_TOOLS, parseRule } from '../../shared/rules.ts';

/** Claude Code's others, by the one of ours that does their job. */
const STAND_INS: [string | null, string[]][] = [
  ['Edit', ['MultiEdit', 'NotebookEdit']],
  ['Read', ['NotebookRead', 'BashOutput', 'TaskOutput']],
  ['Glob', ['LS']],
  ['TaskStop', ['KillShell', 'KillBash']],
  ['Skill', ['SlashCommand']],
  ['TodoWrite', ['TodoRead', 'TaskCreate', 'TaskUpdate', 'TaskGet', 'TaskList']],
  ['Agent', ['TeamCreate', 'TeamDelete', 'Teammate', 'SendMessage']],
  [null, ['ToolSearch', 'EnterWorktree', 'ExitWorktree', 'CronCreate', 'ListMcpResourcesTool', 'ReadMcpResourceTool']],
];

const FOREIGN = STAND_INS.flatMap(([, names]) => names).join('|');
/** As code, called a tool, or listed soon after one of ours: `TaskList` alone may be some program's class. */
const MENTION = new RegExp(
  String.raw`\b(?:${FOREIGN})\b(?:(?<=\`\w+)(?=[\`(])|(?=\** tools?\b)|(?<=\b(?:Bash|Glob|Grep|Read)[,/][\w ,/]{1,150}))`,
  'g',
);

const ownName = (tool: string): string | undefined => OWN_TOOLS.find((own) => own.toLowerCase() === tool.toLowerCase());

/** The tool that a rule is about, if Annal has none such. What servers bring is not known before they start. */
export function lackingTool(text: string): string | null {
  const tool = parseRule(text)?.tool;
  return !tool || ownName(tool) || tool.startsWith('mcp__') || tool.includes('*') ? null : tool;
}

/** The rule with its tool's name as Annal spells it. */
export function respelt(text: string): string {
  const rule = parseRule(text);
  const own = rule && ownName(rule.tool);
  return own ? `${own}${rule.pattern === null ? '' : `(${rule.pattern})`}` : text;
}

/** The tools of Claude Code that a text names and Annal lacks, each with its first place. */
export function lackingIn(text: string): Map<string, number> {
  const found = new Map<string, number>();
  for (const { 0: tool, index } of text.matchAll(MENTION)) if (!found.has(tool)) found.set(tool, index);
  return found;
}

export function whichAnnalLacks(tool: string): string {
  const standIn = STAND_INS.find(([, names]) => names.includes(tool))?.[0];
  return `${tool}, which Annal lacks${standIn ? ` (the nearest is ${standIn})` : ''}`;
}
