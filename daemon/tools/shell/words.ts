import type { CommandArgument, Word, WordPart } from 'unbash';
import type { Environment } from '../../../shared/protocol/frames.ts';

/** Stands for text that is known only once the line runs. No path or argument can hold it. */
export const UNKNOWN = '\0';

/** `value` has its quotes dropped. `expanded` also has each expansion replaced, by a known path or by UNKNOWN. */
export type Argument = { value: string; expanded: string; word?: Word };

const SET_BY_THE_SHELL = ['PWD', 'OLDPWD', '_'];

/**
 * The variables that hold an absolute path, and that the line cannot be changing, as it never has their name without
 * a `$`. Other values stay unknown, since what is found here is recorded and they may be secrets.
 */
export function pathVariables(line: string, env: Environment): Environment {
  const bareNames = new Set([...SET_BY_THE_SHELL, ...(line.match(/(?<!\w|\$\{?)\w+/g) ?? [])]);
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => value.startsWith('/') && !bareNames.has(name)),
  );
}

export function readArgument(word: CommandArgument, variables: Environment): Argument {
  if (word.type === 'Word') return { value: word.value, expanded: expandWord(word, variables), word };
  return { value: word.text, expanded: word.text };
}

export function expandWord(word: Word, variables: Environment): string {
  const text = word.parts?.map((part) => expandPart(part, variables, false)).join('') ?? word.value;
  if (!word.text.startsWith('~')) return text;
  return /^~(\/|$)/.test(word.text) ? (variables.HOME ?? UNKNOWN) + text.slice(1) : text.replace(/^[^/]*/, UNKNOWN);
}

export function expandPart(part: WordPart, variables: Environment, isQuoted: boolean): string {
  switch (part.type) {
    case 'Literal':
    case 'SingleQuoted':
    case 'AnsiCQuoted':
      return part.value;
    case 'DoubleQuoted':
    case 'LocaleString':
      return part.parts.map((child) => expandPart(child, variables, true)).join('');
    case 'SimpleExpansion':
    case 'ParameterExpansion': {
      const value = variables[part.text.replace(/^\$\{?|\}$/g, '')];
      return typeof value === 'string' && (isQuoted || !/[\s*?[]/.test(value)) ? value : UNKNOWN;
    }
    default:
      return UNKNOWN;
  }
}

/** `rm` for `/bin/rm`. */
export const programOf = ({ expanded }: Argument): string => expanded.slice(expanded.lastIndexOf('/') + 1);
