import { statSync } from 'node:fs';
import type { Option } from 'commander';
import { splitRules } from '../../shared/rules.ts';
import type { Format } from '../formats/index.ts';

export type SortedArguments = {
  /** Each with its value, as `--name=value`, so that no later parser can mistake one for the other. */
  flags: string[];
  operands: string[];
  /** The first operand came after `--`. */
  literal: boolean;
};

/** Anything else that starts with a dash, such as "- a list item" or "--force does what?", is a prompt. */
const FLAG = /^(-[a-z][\w-]*|--[a-z][\w-]*(=.*)?)$/is;
const RULE =
  /^(\w+\(.*\)|mcp__\S+|Read|Write|(Multi|Notebook)?Edit|Bash|Glob|Grep|LS|Skill(State)?|AskUserQuestion|SetParameters|Agent|Task|TodoWrite|Web(Fetch|Search))$/s;

const isRuleList = (word: string): boolean => word.trim() !== '' && splitRules(word).every((rule) => RULE.test(rule));

function isFolder(word: string): boolean {
  try {
    return statSync(word).isDirectory();
  } catch {
    return false;
  }
}

/** Flags that take several words, by their value's name, with what tells one more such word from the prompt. */
const LISTS: Record<string, (word: string) => boolean> = {
  '<rules...>': isRuleList,
  '<dirs...>': isFolder,
  '<configs...>': (word) => /^\{.*\}$|^\S+\.json$/s.test(word.trim()),
};

/** `-cp` is `-c -p`, and `-nNAME` is `-n NAME`. Gives the word back if it is no such group. */
function ungroup(word: string, options: readonly Option[]): string[] {
  if (!/^-[a-z]./i.test(word)) return [word];
  const [first, rest] = [word.slice(0, 2), word.slice(2)];
  const option = options.find(({ short }) => short === first);
  if (!option) return [word];
  return option.isBoolean() ? [first, ...ungroup(`-${rest}`, options)] : [`${option.long}=${rest}`];
}

/** Tells flags from operands. commander alone would reject a prompt that starts with `-`, and let a list swallow one. */
export function sortArguments(argv: readonly string[], options: readonly Option[]): SortedArguments {
  const flags: string[] = [];
  const operands: string[] = [];
  const words = [...argv];
  const nextValue = (): string | undefined => (words[0] === '--' || FLAG.test(words[0] ?? '') ? undefined : words[0]);

  function takeValues(option: Option): string[] {
    const values = option.required || nextValue() !== undefined ? words.splice(0, 1) : [];
    const belongs = LISTS[option.flags.split(' ').at(-1) ?? ''];
    for (let word = nextValue(); belongs && word !== undefined; word = nextValue()) {
      if (operands.length === 0 && !belongs(word)) break;
      values.push(...words.splice(0, 1));
    }
    return values;
  }

  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    if (word === '--') return { flags, operands: [...operands, ...words], literal: operands.length === 0 };
    if (!FLAG.test(word)) {
      operands.push(word);
      continue;
    }
    for (const flag of ungroup(word, options)) {
      const option = options.find(({ short, long }) => flag === short || flag === long);
      const values = option && !option.isBoolean() ? takeValues(option) : [];
      flags.push(...(values.length > 0 ? values.map((value) => `${option?.long}=${value}`) : [flag]));
    }
  }
  return { flags, operands, literal: false };
}

/** Without `-p` or `--`, one plain word is a command, known or not, so that a command added later steals no prompt. */
export function commandIn({ flags, operands, literal }: SortedArguments): string | undefined {
  const [first] = operands;
  if (first === undefined || literal || !/^[^\s/]\S*$/.test(first)) return undefined;
  const isRerun = first === 'rerun' && operands.length > 1;
  return isRerun || !(flags.includes('-p') || flags.includes('--print')) ? first : undefined;
}

/** The output format to report in when the arguments could not be parsed. */
export function formatAskedFor(argv: readonly string[]): Format {
  const asks = (format: Format): boolean =>
    argv.some(
      (word, i) => `${argv[i - 1]}=${word}` === `--output-format=${format}` || word === `--output-format=${format}`,
    );
  return (['json', 'stream-json'] as const).find(asks) ?? 'text';
}
