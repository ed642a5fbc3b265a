import { statSync } from 'node:fs';
import type { Option } from 'commander';
import { OWN_TOOLS, splitRules } from '../../../shared/rules.ts';
import type { Format } from '../print/printer.ts';

type SortedArguments = {
  /** Each with its value, as `--name=value`, so that no later parser can mistake one for the other. */
  flags: string[];
  operands: string[];
  /** The first operand came after `--`. */
  literal: boolean;
};

/** Anything else that starts with a dash, such as "- a list item" or "--force does what?", is a prompt. */
const FLAG = /^(-[a-z][\w-]*|--[a-z][\w-]*(=.*)?)$/is;
/** Claude Code's, which scripts that were written for it name. */
const OTHER_TOOLS = ['MultiEdit', 'NotebookEdit', 'LS', 'Task'];

export const isToolName = (word: string): boolean =>
  OWN_TOOLS.includes(word) || OTHER_TOOLS.includes(word) || /^mcp__[^\s(]+$/.test(word);

const isRule = (word: string): boolean => isToolName(word) || /^(\w+\(.*\)|mcp__\S+)$/s.test(word);
const isRuleList = (word: string): boolean => word.trim() !== '' && splitRules(word).every(isRule);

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

export function optionNamed(flag: string, options: readonly Option[]): Option | undefined {
  return options.find(({ short, long }) => flag === short || flag === long);
}

/** `-cp` is `-c -p`, and `-nNAME` is `-n NAME`. Gives the word back if it is no such group. */
function ungroup(word: string, options: readonly Option[]): string[] {
  if (!/^-[a-z]./i.test(word)) return [word];
  const [first, rest] = [word.slice(0, 2), word.slice(2)];
  const option = optionNamed(first, options);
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
      const option = optionNamed(flag, options);
      const values = option && !option.isBoolean() ? takeValues(option) : [];
      flags.push(...(values.length > 0 ? values.map((value) => `${option?.long}=${value}`) : [flag]));
    }
  }
  // No worktree is named as a sentence or a skill is.
  const at = operands.length === 0 ? flags.findIndex((flag) => /^--worktree=(\/|.*\s)/s.test(flag)) : -1;
  if (at !== -1) operands.push(...flags.splice(at, 1, '--worktree').map((flag) => flag.slice('--worktree='.length)));
  return { flags, operands, literal: false };
}

/** The arguments in an order that commander reads as they were sorted. */
export function unambiguous({ flags, operands }: SortedArguments, options: readonly Option[]): string[] {
  // A last flag that lacks its value would take the `--` for it, and the mistake would go unreported.
  const lacksValue = optionNamed(flags.at(-1) ?? '', options)?.required;
  return lacksValue ? flags : [...flags, '--', ...operands];
}

/** Without `-p` or `--`, one plain word is a command, known or not, so that a command added later steals no prompt. */
export function commandIn({ flags, operands, literal }: SortedArguments): string | undefined {
  const [first] = operands;
  if (first === undefined || literal || !/^[^\s/]\S*$/.test(first)) return undefined;
  const takesPrint = ['rerun', 'resume'].includes(first) && operands.length > 1;
  return takesPrint || !(flags.includes('-p') || flags.includes('--print')) ? first : undefined;
}

/** The output format to report in when the arguments could not be parsed. */
export function formatAskedFor(argv: readonly string[]): Format {
  const asks = (format: Format): boolean =>
    argv.some(
      (word, i) => `${argv[i - 1]}=${word}` === `--output-format=${format}` || word === `--output-format=${format}`,
    );
  return (['json', 'stream-json'] as const).find(asks) ?? 'text';
}
