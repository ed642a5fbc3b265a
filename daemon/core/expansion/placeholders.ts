import type { Skill } from '../../../shared/events/skill.ts';
import type { Segment } from './segments.ts';

export const VARIABLES = [
  'CLAUDE_SKILL_DIR',
  'CLAUDE_SESSION_ID',
  'CLAUDE_PROJECT_DIR',
  'ANNAL_WORK_DIR',
  'ANNAL_OUTPUT_DIR',
] as const;
export type Variable = (typeof VARIABLES)[number];

type Meaning =
  | { kind: 'escape' }
  | { kind: 'variable'; name: Variable }
  | { kind: 'arguments' }
  | { kind: 'word'; index: number }
  | { kind: 'named'; name: string };

export type Placeholder = Meaning & { written: string; at: number };

type Declared = Pick<Skill, 'arguments' | 'argument_hint' | 'flow'>;

// Chinese and Japanese put no space after a name, so their characters end one.
const NAME_END = String.raw`(?!(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}])[\p{L}\p{N}_])`;
const MONEY = /(?<=[A-Z])\$|\$\d(?:[A-Za-z\d]|[.,]\d)/y;
const AWK = /\b[gmn]?awk\b/;

const literally = (name: string): string => name.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

function isMoney(line: string, at: number): boolean {
  MONEY.lastIndex = at;
  return MONEY.test(line);
}

function patternFor(skill: Declared): RegExp {
  const declared = [...skill.arguments, ...(skill.flow?.params.map(({ name }) => name) ?? [])];
  const names = ['ARGUMENTS', ...declared].sort((a, b) => b.length - a.length).map(literally);
  const forms = [
    String.raw`\{(?<variable>${VARIABLES.join('|')})\}`,
    String.raw`ARGUMENTS\[(?<index>\d+)\]`,
    String.raw`(?<digit>\d)`,
    `(?<name>${names.join('|')})${NAME_END}`,
  ];
  return new RegExp(String.raw`(?<escape>(?<!\\)\\)?\$(?:${forms.join('|')})`, 'gu');
}

function meaningOf(groups: Record<string, string | undefined>): Meaning {
  const variable = VARIABLES.find((name) => name === groups.variable);
  if (groups.escape) return { kind: 'escape' };
  if (variable) return { kind: 'variable', name: variable };
  if (groups.name === 'ARGUMENTS') return { kind: 'arguments' };
  if (groups.name) return { kind: 'named', name: groups.name };
  return { kind: 'word', index: Number(groups.index ?? groups.digit) };
}

/** Makes the function that finds this skill's placeholders. Most `$1` are money or shell code, and are not among them. */
export function placeholderFinder(skill: Declared): (segment: Segment) => Placeholder[] {
  const pattern = patternFor(skill);
  const takesArguments = skill.arguments.length > 0 || skill.argument_hint !== null;
  return ({ kind, text }) => {
    const found: Placeholder[] = [];
    if (!text.includes('$')) return found;
    let start = 0;
    for (const line of text.split('\n')) {
      const isShellCode = AWK.test(line) || (kind === 'code' && !takesArguments);
      for (const { 0: written, index, groups = {} } of line.matchAll(pattern)) {
        if (groups.digit && !groups.escape && (isShellCode || isMoney(line, index))) continue;
        found.push({ ...meaningOf(groups), written, at: start + index });
      }
      start += line.length + 1;
    }
    return found;
  };
}

/** One pass: what `replace` returns is never looked at again. */
export function fill(text: string, found: readonly Placeholder[], replace: (found: Placeholder) => string): string {
  let filled = '';
  let from = 0;
  for (const placeholder of found) {
    filled += text.slice(from, placeholder.at) + replace(placeholder);
    from = placeholder.at + placeholder.written.length;
  }
  return filled + text.slice(from);
}
