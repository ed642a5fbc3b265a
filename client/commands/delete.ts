import { createInterface } from 'node:readline';
import { isatty } from 'node:tty';
import type { Command } from 'commander';
import { refusal } from '../../shared/errors.ts';
import { oneLine } from '../../shared/escape.ts';
import { count } from '../../shared/wording.ts';
import { printAside, printLines, STDERR, STDIN } from '../io/output.ts';
import { section } from '../render/table.ts';
import { ask } from '../requests/ask.ts';
import { sessionArgument } from './parts.ts';

export function defineDelete(command: Command): void {
  command
    .description('remove a session for good; its outputs and forks stay')
    .addArgument(sessionArgument())
    .option('-y, --yes', 'do not ask')
    .action(async (typed: string, { yes }: { yes?: true }) => {
      const { session_id, forks } = await ask('delete', { session: yes ? typed : await confirmed(typed) });
      printLines([`Deleted session ${session_id}.`, ...section('These forks still hold its past:', forks)]);
    });
}

/** The id of the session that the user agreed to delete. */
async function confirmed(session: string): Promise<string> {
  if (!isatty(STDIN) || !isatty(STDERR))
    throw refusal('there is no terminal to ask on. Add --yes to delete the session.');
  const { id, name, last_seq } = await ask('status', { session });
  printAside(`Delete session ${id}${name ? ` (${oneLine(name)})` : ''} and its ${count(last_seq, 'event')}? [y/N] `);
  const { value: answer = '' } = await createInterface({ input: process.stdin })[Symbol.asyncIterator]().next();
  if (/^y(es)?$/i.test(answer.trim())) return id;
  throw refusal('nothing was deleted.');
}
