import { Command, CommanderError } from 'commander';
import { refusal } from '../shared/errors.ts';
import { VERSION } from '../shared/installation.ts';
import { commandIn, sortArguments } from './arguments/sort.ts';
import { COMMANDS, commandNames } from './commands/index.ts';
import { definePrompt } from './commands/prompt.ts';
import { print } from './io/output.ts';

const HELP_FLAGS = ['-h', '--help'];

/** A program whose usage errors are thrown, so that they are reported like any other refusal. */
function createProgram(): Command {
  return new Command('annal')
    .exitOverride()
    .configureOutput({ writeOut: print, writeErr: () => {} })
    .helpOption(HELP_FLAGS.join(', '), 'show this help')
    .helpCommand(false);
}

function promptProgram(): Command {
  const program = createProgram().version(VERSION, '-v, --version', 'print the version');
  definePrompt(program);
  return program;
}

async function withCommands(program: Command, names: string[]): Promise<Command> {
  for (const name of names) (await COMMANDS.get(name)?.())?.define(program.command(name));
  return program;
}

/** The whole tree of commands, for help and completion. A run loads only the command that it needs. */
export function fullProgram(): Promise<Command> {
  return withCommands(promptProgram(), commandNames());
}

export async function runProgram(argv: string[]): Promise<void> {
  const program = promptProgram();
  const sorted = sortArguments(argv, program.options);
  const name = commandIn(sorted, commandNames());
  if (name !== undefined) return runCommand(name, argv.toSpliced(argv.indexOf(name), 1));
  if (sorted.flags.some((flag) => HELP_FLAGS.includes(flag))) return (await fullProgram()).outputHelp();
  return parse(program, [...sorted.flags, '--', ...sorted.operands], 'annal');
}

async function runCommand(name: string, rest: string[]): Promise<void> {
  if (!COMMANDS.has(name)) throw await unknownCommand(name);
  return parse(await withCommands(createProgram(), [name]), [name, ...rest], `annal ${name}`);
}

async function unknownCommand(name: string): Promise<Error> {
  const { nearest } = await import('../shared/nearest.ts');
  const near = nearest(name, commandNames());
  const hint = near ? `Did you mean "${near}"?` : 'See annal --help.';
  return refusal(`unknown command "${name}". ${hint}\nTo send it as a prompt, put -p or -- before it.`);
}

async function parse(program: Command, argv: string[], usage: string): Promise<void> {
  try {
    await program.parseAsync(argv, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode !== 0) throw refusal(`${usageProblem(error)} See ${usage} --help.`);
  }
}

function usageProblem({ code, message }: CommanderError): string {
  if (code === 'commander.help') return 'a subcommand is missing.';
  const problem = message.replace(/^error: /, '').replace(/\n\((Did you mean .*)\)$/, '. $1');
  return /[.?]$/.test(problem) ? problem : `${problem}.`;
}
