import { commandIn, formatAskedFor, sortArguments, unambiguous } from './arguments/sort.ts';
import { endOfError } from './formats/ends.ts';
import { reportEnd } from './formats/index.ts';
import { onInterrupt } from './io/interrupt.ts';
import { execute, HELP_FLAGS, promptProgram } from './program.ts';

async function main(argv: string[]): Promise<void> {
  const program = promptProgram();
  const sorted = sortArguments(argv, program.options);
  const name = commandIn(sorted);
  if (name === undefined && !sorted.flags.some((flag) => HELP_FLAGS.includes(flag))) {
    return execute(program, unambiguous(sorted, program.options), 'annal');
  }
  // A prompt loads no command.
  const { runCommand } = await import('./commands/index.ts');
  return name === undefined ? runCommand('help', []) : runCommand(name, argv.toSpliced(argv.indexOf(name), 1));
}

const argv = process.argv.slice(2);

onInterrupt(() => process.exit(130));
main(argv)
  .catch((error: unknown) => reportEnd(formatAskedFor(argv), endOfError(error, null)))
  // Output is written synchronously, so nothing is lost by not waiting for the socket and standard input to close.
  .finally(() => process.exit());
