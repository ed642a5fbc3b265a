import type { Skill } from '../../../shared/events/skill.ts';
import type { Segment } from './segments.ts';

export const VARIABLES = [
  'CLAUDE_SKILL_DIR',
  'CLAUDE_SESSION_ID',
  'CLAUDE_PROJECT_DIR',
  'ANNAL_WORK_DIR',
  'ANNAL_OUTPUT_DIR',
] as const;
/** In any other skill these are plain text. */
const PLUGIN_VARIABLES = ['CLAUDE_PLUGIN_ROOT', 'CLAUDE_PLUGIN_DATA'];

type Meaning =
  | { kind: 'escape' }
  | { kind: 'variable'; name: string }
  | { kind: 'arguments' }
  | { kind: 'word'; index: number }
  | { kind: 'named'; name: string };

export type Placeholder = { meaning: Meaning; written: string; at: number };

type Declared = Pick<Skill, 'arguments' | 'argument_hint' | 'flow' | 'plugin'>;

/** Names by their characters, so that finding one takes no longer when there are many. */
type NameTree = { isName: boolean; next: Map<string, NameTree> };

// Chinese and Japanese put no space after a name, so their characters end one.
const NAME_GOES_ON = /(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}])[\p{L}\p{N}_]/uy;
const UNNAMED = new RegExp(String.raw`\$(?:\{(?:${VARIABLES.join('|')})\}|ARGUMENTS\[\d+\]|\d)`, 'y');
const MONEY = /(?<=[A-Z])\$|\$\d(?:[A-Za-z\d]|[.,]\d)/y;
const AWK = /\b[gmn]?awk\b/;

function matchesAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

function treeOf(names: readonly string[]): NameTree {
  const root: NameTree = { isName: false, next: new Map() };
  for (const name of names) {
    let node = root;
    for (const character of name.split('')) {
      const child = node.next.get(character) ?? { isName: false, next: new Map() };
      node.next.set(character, child);
      node = child;
    }
    node.isName = true;
  }
  return root;
}

/** The end of the placeholder whose `$` is at `at`, or -1. Of several names, the longest is meant. */
function endOfPlaceholder(text: string, at: number, names: NameTree): number {
  if (matchesAt(UNNAMED, text, at)) return UNNAMED.lastIndex;
  let longest = -1;
  let node: NameTree | undefined = names;
  for (let end = at + 1; node; node = node.next.get(text.charAt(end++))) {
    if (node.isName && (text[at + 1] === '{' || !matchesAt(NAME_GOES_ON, text, end))) longest = end;
  }
  return longest;
}

function meaningOf(written: string, more: readonly string[]): Meaning {
  if (written.startsWith('\\')) return { kind: 'escape' };
  const name = written.slice(1);
  const variable = [...VARIABLES, ...more].find((known) => name === `{${known}}`);
  if (variable) return { kind: 'variable', name: variable };
  if (name === 'ARGUMENTS') return { kind: 'arguments' };
  const index = /^\d$|(?<=^ARGUMENTS\[)\d+(?=\]$)/.exec(name);
  return index ? { kind: 'word', index: Number(index[0]) } : { kind: 'named', name: name.replace(/^\{(.*)\}$/, '$1') };
}

/**
 * Makes the function that finds this skill's placeholders. Most `$1` are money or shell code, and are not among them.
 * In a step none is, and `${name}` is one.
 */
export function placeholderFinder(skill: Declared, inStep = false): (segment: Segment) => Generator<Placeholder> {
  const params = skill.flow?.params.flatMap(({ name }) => (inStep ? [name, `{${name}}`] : name)) ?? [];
  const more = skill.plugin ? PLUGIN_VARIABLES : [];
  const names = treeOf(['ARGUMENTS', ...more.map((name) => `{${name}}`), ...skill.arguments, ...params]);
  const takesArguments = skill.arguments.length > 0 || skill.argument_hint !== null;
  const meanings = new Map<string, Meaning>();
  const learn = (written: string): Meaning => {
    const meaning = meaningOf(written, more);
    meanings.set(written, meaning);
    return meaning;
  };
  return function* ({ kind, text }) {
    const hasAwk = text.includes('awk');
    let taken = 0;
    let lineEnd = 0;
    let isAwkLine = false;
    for (let at = text.indexOf('$'); at !== -1; at = text.indexOf('$', Math.max(at + 1, taken))) {
      const end = endOfPlaceholder(text, at, names);
      if (end === -1) continue;
      const isEscaped = at > taken && text[at - 1] === '\\' && text[at - 2] !== '\\';
      const start = isEscaped ? at - 1 : at;
      const written = text.slice(start, end);
      const meaning = meanings.get(written) ?? learn(written);
      if (meaning.kind === 'word' && written.length === 2) {
        if (inStep || (kind === 'code' && !takesArguments)) continue;
        if (hasAwk && at >= lineEnd) {
          lineEnd = text.indexOf('\n', at) + 1 || text.length;
          isAwkLine = AWK.test(text.slice(text.lastIndexOf('\n', at) + 1, lineEnd));
        }
        if (isAwkLine || matchesAt(MONEY, text, at)) continue;
      }
      yield { meaning, written, at: start };
      taken = end;
    }
  };
}

/** One pass: what `replace` returns is never looked at again. */
export function fill(text: string, found: Iterable<Placeholder>, replace: (found: Placeholder) => string): string {
  const pieces: string[] = [];
  let from = 0;
  for (const placeholder of found) {
    if (placeholder.at > from) pieces.push(text.slice(from, placeholder.at));
    pieces.push(replace(placeholder));
    from = placeholder.at + placeholder.written.length;
  }
  return pieces.join('') + text.slice(from);
}
