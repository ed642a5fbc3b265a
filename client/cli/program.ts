import { Command, CommanderError } from 'commander';
import { refusal } from '../../shared/errors.ts';
import { VERSION } from '../../shared/installation.ts';
import type { Client } from '../connection/client.ts';
import { print } from '../terminal/output.ts';
import { definePrompt } from './commands/prompt.ts';

export const HELP_FLAGS = ['-h', '--help'];

/** A program whose usage errors are thrown, so that they are reported like any other refusal. */
export function emptyProgram(): Command {
  return new Command('annal')
    .exitOverride()
    .configureOutput({ writeOut: print, writeErr: () => {} })
    .helpOption(HELP_FLAGS.join(', '), 'show this help')
    .helpCommand(false);
}

export function promptProgram(client: Client): Command {
  const program = emptyProgram().version(VERSION, '-v, --version', 'print the version');
  definePrompt(program, client);
  return program;
}

/** Parses the arguments and runs what they ask for. `usage` is the command whose help an error points to. */
export async function execute(program: Command, argv: string[], usage: string): Promise<void> {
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
