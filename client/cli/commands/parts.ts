import { createInterface } from 'node:readline';
import { isatty } from 'node:tty';
import { Argument, Option } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import { oneLine } from '../../../shared/escape.ts';
import { printAside, printJson, printLines, STDERR, STDIN } from '../../terminal/output.ts';
import { nonEmpty } from '../arguments/values.ts';

export type JsonFlag = { json?: true };

export const jsonOption = (): Option => new Option('--json', 'print JSON, for scripts');

export const sessionArgument = (name = '<session>'): Argument =>
  new Argument(name, "a session's id, a unique prefix of it, or its name").argParser(nonEmpty);

export const runArgument = (): Argument =>
  new Argument('<run>', "a run's id, or a unique prefix of it").argParser(nonEmpty);

/** For `addHelpText('after', …)`. */
export const examples = (...lines: string[]): string => `\nExamples:\n  ${lines.join('\n  ')}`;

/** Prints a result as JSON for scripts, or as lines for people. */
export function show<T>(value: T, { json }: JsonFlag, render: (value: T) => string[]): void {
  if (json) printJson(value);
  else printLines(render(value));
}

/** Asks at the terminal, and refuses unless the answer is yes. */
export async function requireYes(action: string, question: () => Promise<string>): Promise<void> {
  if (!isatty(STDIN) || !isatty(STDERR)) throw refusal(`there is no terminal to ask on. Add --yes to ${action}.`);
  printAside(`${oneLine(await question())} [y/N] `);
  const { value: answer = '' } = await createInterface({ input: process.stdin })[Symbol.asyncIterator]().next();
  if (!/^y(es)?$/i.test(answer.trim())) throw refusal('nothing was changed.');
}
