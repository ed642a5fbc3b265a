import { isatty } from 'node:tty';
import type { Command } from 'commander';
import { refusal } from '../../shared/errors.ts';
import { count } from '../../shared/wording.ts';
import { note, printLines, STDIN } from '../io/output.ts';
import { readText } from '../io/stdin.ts';
import { section } from '../render/table.ts';
import { ask } from '../requests/ask.ts';
import { examples, sessionArgument } from './parts.ts';

export function defineRedact(command: Command): void {
  command
    .description('scrub the text on stdin from a session, its parents and its forks')
    .addArgument(sessionArgument())
    .addHelpText('after', examples('annal redact research < secret.txt'))
    .action(redact);
}

async function redact(session: string): Promise<void> {
  if (isatty(STDIN)) note('Type the text to scrub, then Enter and Ctrl-D.');
  const text = await readText({ wait: true, tooLarge: 'the text to redact is over 32 kB. Redact it in parts.' });
  if (text.trim() === '') throw refusal('there is no text to redact. Give it on standard input.');
  const { sessions, events, files } = await ask('redact', { session, text });
  if (events + files.length + sessions.length === 0) return printLines(['That text was not found. Nothing changed.']);
  printLines([
    `Scrubbed it from ${count(events, 'event')} and ${count(files.length, 'file')}.`,
    ...section('Sessions', sessions),
    ...section('Files', files),
  ]);
}
