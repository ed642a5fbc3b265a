import type { Command } from 'commander';
import { count } from '../../shared/wording.ts';
import { absolutePath } from '../arguments/values.ts';
import { printLines } from '../io/output.ts';
import { ask } from '../requests/ask.ts';

export function defineImport(command: Command): void {
  command
    .description('verify a jsonl export and add its session, all or nothing')
    .argument('<path>', 'the export', absolutePath)
    .action(async (file: string) => {
      const { session_id, added, head } = await ask('import', { file });
      printLines([`Imported ${count(added, 'event')} of session ${session_id}.`, `Its head is ${head}.`]);
    });
}
