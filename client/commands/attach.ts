import type { Command } from 'commander';
import { addOutputFlags } from '../arguments/turn-flags.ts';
import { type OutputFlags, printerFor } from '../formats/index.ts';
import { follow } from '../requests/request.ts';
import { watchTurn } from '../turn/watch.ts';
import { atTerminal, interact } from './interactive.ts';
import { examples, sessionArgument } from './parts.ts';

export function defineAttach(command: Command): void {
  addOutputFlags(command)
    .description("join a session; off a terminal, print its running or latest turn's reply")
    .addArgument(sessionArgument())
    .addHelpText('after', examples('id=$(annal -p "run the tests" --detach)', 'annal attach "$id" > reply.txt'))
    .action(async (session: string, flags: OutputFlags) => {
      if (atTerminal() && flags.outputFormat === 'text') {
        await interact({ target: { resume: session }, options: {}, files: [], pick: false });
      } else await watchTurn((onItem) => follow('attach', { session }, onItem), printerFor(flags));
    });
}
