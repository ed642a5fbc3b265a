import type { Argument, Command, Option } from 'commander';
import { optionNamed } from '../arguments/sort.ts';
import { request } from '../requests/request.ts';

/** A shell word. The last one's quote may still be open. */
const WORD = /(?:"[^"]*"?|'[^']*'?|\\.|\S)+/gs;

/** The words after the program's name, unquoted. The last is the one being typed, and may be empty. */
function wordsOf(line: string): string[] {
  const words = `${line}\0`.match(WORD) ?? [];
  return words.slice(1).map((word) => word.replace(/\\(.)|"([^"]*)"?|'([^']*)'?/gs, '$1$2$3').replace('\0', ''));
}

const skillNames = async (): Promise<string[]> => (await request('skills', {})).map(({ name }) => name);

/** Skills can be stacked, so each name is offered after those already typed. */
async function promptStarts(typed: string): Promise<string[]> {
  const [, stack] = /^((?:\/\S+\s+)*)\/\S*$/.exec(typed) ?? [];
  return stack === undefined ? [] : (await skillNames()).map((name) => `${stack}/${name}`);
}

async function sessionNames(typed: string): Promise<string[]> {
  const sessions = await request('sessions', {});
  return sessions.map(({ id, name }) => (name?.startsWith(typed) ? name : id));
}

/** What only the daemon knows, by the name that an argument or a flag's value has in the help. */
const LOOKUPS: Record<string, (typed: string) => Promise<string[]>> = {
  prompt: promptStarts,
  skill: skillNames,
  session: sessionNames,
  run: async () => (await request('runs', {})).map(({ id }) => id),
};

async function valuesOf(slot: Option | Argument | undefined, typed: string): Promise<string[]> {
  if (!slot) return [];
  const name = 'flags' in slot ? /[<[](\w+)/.exec(slot.flags)?.[1] : slot.name();
  return slot.argChoices ?? (await LOOKUPS[name ?? '']?.(typed).catch(() => [])) ?? [];
}

type Position = { command: Command; operands: number; awaited: Option | undefined };

function advance({ command, operands, awaited }: Position, word: string): Position {
  if (word.startsWith('-')) {
    const option = optionNamed(word, optionsOf(command));
    return { command, operands, awaited: option?.isBoolean() ? undefined : option };
  }
  if (awaited) return { command, operands, awaited: undefined };
  const subcommand = operands === 0 ? command.commands.find((each) => each.name() === word) : undefined;
  return { command: subcommand ?? command, operands: subcommand ? 0 : operands + 1, awaited: undefined };
}

/** A command's own flags, and those that it shares with its siblings, as `state get` does. */
function optionsOf(command: Command): Option[] {
  const { parent } = command;
  return [...command.createHelp().visibleOptions(command), ...(parent?.parent ? parent.options : [])];
}

async function offers({ command, operands, awaited }: Position, typed: string): Promise<string[]> {
  if (typed.startsWith('-')) return optionsOf(command).flatMap(({ long }) => long ?? []);
  if (awaited) return valuesOf(awaited, typed);
  const subcommands = operands === 0 ? command.commands.map((each) => each.name()) : [];
  return [...subcommands, ...(await valuesOf(command.registeredArguments[operands], typed))];
}

/** What could finish the last word of a command line. */
export async function candidates(program: Command, line: string): Promise<string[]> {
  const words = wordsOf(line);
  const typed = words.pop() ?? '';
  const position = words.reduce(advance, { command: program, operands: 0, awaited: undefined });
  return [...new Set(await offers(position, typed))].filter((word) => word.startsWith(typed) && !word.includes('\n'));
}
