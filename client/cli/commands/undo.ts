import { isatty } from 'node:tty';
import { type Command, Option } from 'commander';
import { escapeControls, oneLine } from '../../../shared/escape.ts';
import type { Results } from '../../../shared/protocol/methods.ts';
import { count, namedFiles } from '../../../shared/wording.ts';
import { type Client, newCommandId } from '../../connection/client.ts';
import { print, printJson, STDOUT, warn } from '../../terminal/output.ts';
import { table } from '../../terminal/table.ts';
import { nonEmpty, wholeNumber } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { examples, type JsonFlag, jsonOption, sessionArgument, show } from './parts.ts';

type Flags = JsonFlag & { run?: string; to?: number; force?: true };

const NAMED = 5;
const COLORS: [RegExp, number][] = [
  [/^(diff --git |--- ("?a\/|\/dev\/null)|\+\+\+ ("?b\/|\/dev\/null))/, 1],
  [/^@@/, 36],
  [/^\+/, 32],
  [/^-/, 31],
];

const withChoice = (command: Command): Command =>
  command
    .addArgument(sessionArgument())
    .addOption(new Option('--run <run>', 'what this run changed').argParser(nonEmpty).conflicts('to'))
    .option('--to <seq>', 'all that changed after this event', wholeNumber(0));

const forceOption = (): Option => new Option('--force', 'also overwrite what has been changed since');

/** Prints a diff's pieces, which may end in the middle of a line. */
function terminalPrinter(): (text: string) => void {
  let rest = '';
  const colored = (line: string): string => {
    const color = !process.env.NO_COLOR && COLORS.find(([start]) => start.test(line))?.[1];
    return color ? `\x1b[${color}m${escapeControls(line)}\x1b[0m\n` : `${escapeControls(line)}\n`;
  };
  return (text) => {
    const lines = (rest + text).split('\n');
    rest = lines.pop() ?? '';
    print(lines.map(colored).join(''));
  };
}

function tellOfLeftOut({ left_out }: Results['diff']): void {
  if (left_out.length > 0) warn(`Checkpoints leave out ${oneLine(namedFiles(left_out, NAMED))}.`);
}

export function defineDiff(command: Command, client: Client): void {
  withChoice(command.description('show what the last turn that changed files did to them'))
    .addOption(jsonOption())
    .addHelpText('after', examples('annal diff research', 'annal diff research --to 0 > all.patch'))
    .action(async (session: string, { run, to, json }: Flags) => {
      const pieces: string[] = [];
      const onText = json ? (text: string) => void pieces.push(text) : isatty(STDOUT) ? terminalPrinter() : print;
      const result = await ask(client, 'diff', { session, run, to }, onText);
      if (json) return printJson({ ...result, diff: pieces.join('') });
      if (result.files.length === 0) warn('No file that checkpoints hold was changed.');
      tellOfLeftOut(result);
    });
}

function report(result: Results['undo'], flags: Flags): void {
  show(result, flags, ({ files }) => [
    files.length > 0 ? `Put back ${count(files.length, 'file')}:` : 'The files are as they were already.',
    ...table(files.map(({ path, change }) => [`  ${change === 'removed' ? change : 'restored'}`, path])),
  ]);
  if (!flags.json) tellOfLeftOut(result);
}

export function defineUndo(command: Command, client: Client): void {
  withChoice(command.description('take back what the last turn that changed files did to them'))
    .addOption(forceOption())
    .addOption(jsonOption())
    .addHelpText('after', examples('annal undo research', 'annal undo research --run 3f2a'))
    .action(async (session: string, flags: Flags) => {
      const { run, to, force } = flags;
      report(await ask(client, 'undo', { command: newCommandId(), session, run, to, force }), flags);
    });
}

export function defineRedo(command: Command, client: Client): void {
  command
    .description('take back the last undo')
    .addArgument(sessionArgument())
    .addOption(forceOption())
    .addOption(jsonOption())
    .action(async (session: string, flags: Flags) =>
      report(await ask(client, 'redo', { command: newCommandId(), session, force: flags.force }), flags),
    );
}
