import { formatAskedFor } from './arguments/sort.ts';
import { endOfError } from './formats/ends.ts';
import { reportEnd } from './formats/index.ts';
import { onInterrupt } from './io/interrupt.ts';
import { runProgram } from './program.ts';

const argv = process.argv.slice(2);

onInterrupt(() => process.exit(130));
runProgram(argv)
  .catch((error: unknown) => reportEnd(formatAskedFor(argv), endOfError(error, null)))
  // Output is written synchronously, so nothing is lost by not waiting for the socket and standard input to close.
  .finally(() => process.exit());
