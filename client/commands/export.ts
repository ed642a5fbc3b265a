import { type Command, Option } from 'commander';
import type { ParamsOf } from '../../shared/protocol/methods.ts';
import { ask } from '../requests/ask.ts';
import { examples, sessionArgument } from './parts.ts';

type Format = ParamsOf<'export'>['format'];

const FORMATS: Format[] = ['jsonl', 'md', 'html'];

export function defineExport(command: Command): void {
  command
    .description('write a session to stdout')
    .addArgument(sessionArgument())
    .addOption(new Option('--format <format>', 'only jsonl can be imported').choices(FORMATS).default('jsonl'))
    .addHelpText(
      'after',
      examples('annal export research > research.jsonl', 'annal export research --format html > research.html'),
    )
    .action(async (session: string, { format }: { format: Format }) => {
      await ask('export', { session, format });
    });
}
