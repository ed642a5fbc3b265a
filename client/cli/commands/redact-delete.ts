import { isatty } from 'node:tty';
import type { Command } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import { count } from '../../../shared/wording.ts';
import type { Client } from '../../connection/client.ts';
import { printLines, printNote, STDIN } from '../../terminal/output.ts';
import { section } from '../../terminal/table.ts';
import { readText } from '../stdin.ts';
import { ask } from './ask.ts';
import { examples, requireYes, sessionArgument } from './parts.ts';

export function defineRedact(command: Command, client: Client): void {
  command
    .description('scrub the text on stdin from a session, its parents, its forks and their subagents')
    .addArgument(sessionArgument())
    .addHelpText('after', examples('annal redact research < secret.txt'))
    .action((session: string) => redact(client, session));
}

async function redact(client: Client, session: string): Promise<void> {
  if (isatty(STDIN)) printNote('Type the text to scrub, then Enter and Ctrl-D.');
  const text = await readText({ wait: true, tooLarge: 'the text to redact is over 32 kB. Redact it in parts.' });
  if (text.trim() === '') throw refusal('there is no text to redact. Give it on standard input.');
  const { sessions, events, files, maybe_spoiled, maybe_missed, checkpoints } = await ask(client, 'redact', {
    session,
    text,
  });
  const found = events + files.length + sessions.length + checkpoints > 0;
  printLines([
    found
      ? `Scrubbed it from ${count(events, 'event')} and ${count(files.length, 'file')}.`
      : 'That text was not found. Nothing changed.',
    ...section('Sessions', sessions),
    ...section('Files', files),
    ...section(
      'Binary, and overwritten in place. An archive may no longer open, or may hold more of it:',
      maybe_spoiled,
    ),
    ...section('Binary, and left alone. If one is compressed or encoded, it may still hold the text:', maybe_missed),
  ]);
}

export function defineDelete(command: Command, client: Client): void {
  command
    .description('remove a session and its subagents for good; its outputs and forks stay')
    .addArgument(sessionArgument())
    .option('-y, --yes', 'do not ask')
    .action(async (typed: string, { yes }: { yes?: true }) => {
      const { session_id, forks } = await ask(client, 'delete', {
        session: yes ? typed : await confirmed(client, typed),
      });
      printLines([`Deleted session ${session_id}.`, ...section('These forks still hold its past:', forks)]);
    });
}

/** The id of the session that the user agreed to delete. */
async function confirmed(client: Client, session: string): Promise<string> {
  let agreed = session;
  await requireYes('delete the session', async () => {
    const { id, name, last_seq } = await ask(client, 'status', { session });
    agreed = id;
    return `Delete session ${id}${name ? ` (${name})` : ''} and its ${count(last_seq, 'event')}?`;
  });
  return agreed;
}
