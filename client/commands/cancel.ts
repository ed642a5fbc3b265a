import type { Command } from 'commander';
import { printLines } from '../io/output.ts';
import { ask } from '../requests/ask.ts';
import { newCommandId } from '../requests/request.ts';
import { sessionArgument } from './parts.ts';

export function defineCancel(command: Command): void {
  command
    .description("stop a session's turn and its tools, and close any open question")
    .addArgument(sessionArgument())
    .action(async (session: string) => {
      const { cancelled } = await ask('cancel', { command: newCommandId(), session });
      printLines([cancelled ? 'Cancelled.' : 'Nothing was running or waiting.']);
    });
}
