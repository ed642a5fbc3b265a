import type { Command } from 'commander';
import { clip } from '../../shared/escape.ts';
import type { RunView } from '../../shared/protocol/views.ts';
import { cost } from '../../shared/wording.ts';
import { parseSince } from '../arguments/since.ts';
import { nonEmpty } from '../arguments/values.ts';
import { phaseOf } from '../render/run.ts';
import { listedId, listing, localTime } from '../render/table.ts';
import { ask } from '../requests/ask.ts';
import { examples, type JsonFlag, jsonOption, show } from './parts.ts';

type Flags = JsonFlag & { skill?: string; session?: string; since?: string };

export function defineRuns(command: Command): void {
  command
    .description('list skill runs, newest first')
    .option('--skill <skill>', 'only the runs of this skill', (name) => nonEmpty(name.replace(/^\//, '')))
    .option('--session <session>', 'only the runs in this session', nonEmpty)
    .option('--since <when>', 'a date, or a span such as 2h or 7d', (when) => parseSince(when, new Date()))
    .addOption(jsonOption())
    .addHelpText('after', examples('annal runs --skill analyze --since 7d', 'annal runs --since 2026-03-01 --json'))
    .action(async ({ json, ...filter }: Flags) => show(await ask('runs', filter), { json }, render));
}

function row(run: RunView): string[] {
  const values = Object.entries(run.params).map(([name, { value }]) => `${name}=${value}`);
  const given = clip(values.join(' ') || run.arguments);
  return [
    run.id,
    localTime(run.started),
    run.skill,
    phaseOf(run),
    run.invoked_by,
    listedId(run.session_id),
    cost(run.total_cost_usd),
    given,
  ];
}

function render(runs: RunView[]): string[] {
  return listing(['RUN', 'STARTED', 'SKILL', 'PHASE', 'BY', 'SESSION', 'COST', 'ARGUMENTS'], runs.map(row), 'No runs.');
}
