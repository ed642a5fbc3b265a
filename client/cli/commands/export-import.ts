import { type Command, Option } from 'commander';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import { count } from '../../../shared/wording.ts';
import type { Client } from '../../connection/client.ts';
import { printLines } from '../../terminal/output.ts';
import { absolutePath } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { examples, sessionArgument } from './parts.ts';

type Format = ParamsOf<'export'>['format'];

const FORMATS: Format[] = ['jsonl', 'md', 'html'];

export function defineExport(command: Command, client: Client): void {
  command
    .description('write a session to stdout')
    .addArgument(sessionArgument())
    .addOption(new Option('--format <format>', 'only jsonl can be imported').choices(FORMATS).default('jsonl'))
    .addHelpText(
      'after',
      examples('annal export research > research.jsonl', 'annal export research --format html > research.html'),
    )
    .action(async (session: string, { format }: { format: Format }) => {
      await ask(client, 'export', { session, format });
    });
}

export function defineImport(command: Command, client: Client): void {
  command
    .description('verify a jsonl export and add its session, all or nothing')
    .argument('<path>', 'the export', absolutePath)
    .action(async (file: string) => {
      const { session_id, added, head } = await ask(client, 'import', { file });
      printLines([`Imported ${count(added, 'event')} of session ${session_id}.`, `Its head is ${head}.`]);
    });
}
