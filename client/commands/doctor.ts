import type { Command } from 'commander';
import { messageOf } from '../../shared/errors.ts';
import type { Diagnosis } from '../../shared/protocol/views.ts';
import { table } from '../render/table.ts';
import { ask } from '../requests/ask.ts';
import { type JsonFlag, jsonOption, show } from './parts.ts';

export function defineDoctor(command: Command): void {
  command
    .description('check the set-up; exit 1 on an error')
    .addOption(jsonOption())
    .action(async (flags: JsonFlag) => {
      const diagnoses = await ask('doctor', {}).catch(unreachable);
      if (diagnoses.some(({ level }) => level === 'error')) process.exitCode = 1;
      show(diagnoses, flags, render);
    });
}

/** A daemon that cannot start is the first thing that a doctor is called for. */
const unreachable = (error: unknown): Diagnosis[] => [{ name: 'daemon', level: 'error', detail: messageOf(error) }];

function render(diagnoses: Diagnosis[]): string[] {
  return table(diagnoses.map(({ level, name, detail }) => [level, name, detail.replaceAll('\n', ' ')]));
}
