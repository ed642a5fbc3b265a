import type { Command } from 'commander';
import type { StatusView } from '../../shared/protocol/views.ts';
import { grouped, spend } from '../../shared/wording.ts';
import { answeringCommand } from '../render/question.ts';
import { phaseOf, valueLines } from '../render/run.ts';
import { fields, section } from '../render/table.ts';
import { ask } from '../requests/ask.ts';
import { type JsonFlag, jsonOption, sessionArgument, show } from './parts.ts';

export function defineStatus(command: Command): void {
  command
    .description('show where a session stands')
    .addArgument(sessionArgument())
    .addOption(jsonOption())
    .action(async (session: string, flags: JsonFlag) => show(await ask('status', { session }), flags, statusLines));
}

export function statusLines(status: StatusView): string[] {
  const { context, question } = status;
  return [
    ...fields([
      ['Session', status.id],
      ['Name', status.name],
      ['Directory', status.cwd],
      ['State', status.state],
      ['Events', String(status.last_seq)],
      ['Model', status.model],
      ['Context', context && `${grouped(context.tokens)} of ${grouped(context.window)} tokens`],
      ['Spent', spend(status.usage, status.total_cost_usd)],
    ]),
    ...status.runs.flatMap((run) => section(`Run ${run.id}`, [`${run.skill}: ${phaseOf(run)}`, ...valueLines(run)])),
    ...section('Question', question ? [...question.text.split('\n'), answeringCommand(question)] : []),
  ];
}
