import type { Command } from 'commander';
import { clip } from '../../../shared/escape.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { RunView } from '../../../shared/protocol/views.ts';
import { cost } from '../../../shared/wording.ts';
import type { Client } from '../../connection/client.ts';
import { printJson, printLines, warn } from '../../terminal/output.ts';
import { listedId, localTime, screenWidth, table } from '../../terminal/table.ts';
import { phaseOf } from '../../terminal/views.ts';
import { parseSince } from '../arguments/times.ts';
import { nonEmpty } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { examples, type JsonFlag, jsonOption } from './parts.ts';

type RunsFlags = JsonFlag & { skill?: string; session?: string; since?: string };

export function defineRuns(command: Command, client: Client): void {
  command
    .description('list skill runs, newest first')
    .option('--skill <skill>', 'only the runs of this skill', (name) => nonEmpty(name.replace(/^\//, '')))
    .option('--session <session>', 'only the runs in this session and its subagents', nonEmpty)
    .option('--since <when>', 'a date, or a span such as 2h or 7d', (when) => parseSince(when, new Date()))
    .addOption(jsonOption())
    .addHelpText('after', examples('annal runs --skill analyze --since 7d', 'annal runs --since 2026-03-01 --json'))
    .action(async ({ json, ...filter }: RunsFlags) =>
      json ? printJson(await ask(client, 'runs', filter)) : listRuns(client, filter),
    );
}

function runRow(run: RunView): string[] {
  const values = Object.entries(run.params).map(([name, { value }]) => `${name}=${value}`);
  const given = clip(values.join(' ') || run.arguments);
  return [
    run.id,
    localTime(run.started),
    run.skill,
    phaseOf(run),
    run.confirmed?.by_tool ? 'tool' : run.invoked_by,
    listedId(run.session_id),
    cost(run.total_cost_usd) + (run.cost_shared_with.length > 0 ? ' (shared)' : ''),
    given,
  ];
}

/** The first runs are printed while the daemon reads the rest. */
async function listRuns(client: Client, filter: ParamsOf<'runs'>): Promise<void> {
  const head = ['RUN', 'STARTED', 'SKILL', 'PHASE', 'BY', 'SESSION', 'COST', 'ARGUMENTS'];
  const widths: number[] = [];
  await client.request('runs', { ...filter, stream: true }, (item) => {
    if (item.kind === 'notice') warn(item.text);
    if (item.kind === 'runs')
      printLines(table([...(widths.length === 0 ? [head] : []), ...item.runs.map(runRow)], screenWidth(), widths));
  });
  if (widths.length === 0) printLines(['No runs.']);
}
