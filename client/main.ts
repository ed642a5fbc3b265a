import { isAbsolute } from 'node:path';
import { commandIn, formatAskedFor, sortArguments, unambiguous } from './cli/arguments/sort.ts';
import { reportEnd } from './cli/print/printer.ts';
import { endOfError } from './cli/print/turn.ts';
import { execute, HELP_FLAGS, promptProgram } from './cli/program.ts';
import { Client } from './connection/client.ts';
import { onInterrupt } from './terminal/interrupt.ts';

/** A deleted directory gets a name that leads nowhere: commands that need none still work, and no turn runs elsewhere. */
function workingDirectory(): string {
  try {
    return process.cwd();
  } catch {
    const { PWD = '' } = process.env;
    return `${isAbsolute(PWD) ? PWD : '/this directory'} (deleted)`;
  }
}

async function main(argv: string[]): Promise<void> {
  const client = new Client({ cwd: workingDirectory(), env: process.env });
  const program = promptProgram(client);
  const sorted = sortArguments(argv, program.options);
  const name = commandIn(sorted);
  if (name === undefined && !sorted.flags.some((flag) => HELP_FLAGS.includes(flag))) {
    return execute(program, unambiguous(sorted, program.options), 'annal');
  }
  // A prompt loads no command.
  const { runCommand } = await import('./cli/commands/index.ts');
  return runCommand(client, name ?? 'help', name === undefined ? [] : argv.toSpliced(argv.indexOf(name), 1));
}

const argv = process.argv.slice(2);

onInterrupt(() => process.exit(130));
main(argv)
  .catch((error: unknown) => reportEnd(formatAskedFor(argv), endOfError(error, null)))
  // Output is written synchronously, so nothing is lost by not waiting for the socket and standard input to close.
  .finally(() => process.exit());
