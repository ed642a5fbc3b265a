import type { Command } from 'commander';
import { absolutePath } from '../arguments/values.ts';
import { printLines } from '../io/output.ts';
import { ask } from '../requests/ask.ts';

export function defineBackup(command: Command): void {
  command
    .description('take a consistent copy of the database')
    .argument('<path>', 'the file to write', absolutePath)
    .action(async (file: string) => printLines([`Wrote ${(await ask('backup', { file })).file}`]));
}
