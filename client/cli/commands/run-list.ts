import { type Command, InvalidArgumentError, Option } from 'commander';
import { clip } from '../../../shared/escape.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { RunView, SkillStats } from '../../../shared/protocol/views.ts';
import { PHASES } from '../../../shared/runs.ts';
import { cost, who } from '../../../shared/wording.ts';
import type { Client } from '../../connection/client.ts';
import { printCsv } from '../../terminal/csv.ts';
import { printJson, printLines, warn } from '../../terminal/output.ts';
import { listedId, listing, localTime, screenWidth, table } from '../../terminal/table.ts';
import { phaseOf } from '../../terminal/views.ts';
import { parseSince, parseUntil } from '../arguments/times.ts';
import { nonEmpty, wholeNumber } from '../arguments/values.ts';
import { ask } from './ask.ts';
import { examples, type JsonFlag, jsonOption, show } from './parts.ts';

type Filter = ParamsOf<'runs.stats'>;
type Format = JsonFlag & { csv?: true };
type RunsFlags = Format & Omit<Filter, 'params'> & { param?: Filter['params']; stats?: true };

function assignments(text: string, earlier: Filter['params'] = []): Filter['params'] {
  const [, name, value] = /^\s*([^=\s]+)\s*=(.*)$/s.exec(text) ?? [];
  if (name && value?.trim()) return [...earlier, { name, value }];
  throw new InvalidArgumentError('Give a name and a value, such as goal=trend.');
}

export function defineRuns(command: Command, client: Client): void {
  command
    .description('list skill runs, newest first')
    .option('--skill <skill>', 'only the runs of this skill', (name) => nonEmpty(name.replace(/^\//, '')))
    .option('--session <session>', 'only the runs in this session and its subagents', nonEmpty)
    .option('--phase <phase>', `${PHASES.join(', ')}, or one that a model reported`, nonEmpty)
    .option('--user <user>', 'only those that this user, or user@host, started or confirmed', nonEmpty)
    .option('--since <when>', 'a date, or a span such as 2h or 7d', (when) => parseSince(when, new Date()))
    .option('--until <when>', 'the same; a date includes that day', (when) => parseUntil(when, new Date()))
    .option('--param <name=value>', 'only those with this value; may be repeated', assignments)
    .option('--limit <count>', 'only the newest of those that match', wholeNumber(1))
    .option('--stats', "each skill's count, failures, median time and cost")
    .addOption(new Option('--csv', 'print CSV, for a spreadsheet').conflicts('json'))
    .addOption(jsonOption())
    .addHelpText(
      'after',
      examples(
        'annal runs --skill analyze --phase failed --since 7d',
        'annal runs --param goal=trend --until 2026-03-31 --csv > runs.csv',
        'annal runs --stats --since 30d',
      ),
    )
    .action(async ({ json, csv, stats, param, ...rest }: RunsFlags) => {
      const filter = { ...rest, params: param };
      if (stats) printStats(await ask(client, 'runs.stats', filter), { json, csv });
      else if (csv) printRunsCsv(await ask(client, 'runs', filter));
      else if (json) printJson(await ask(client, 'runs', filter));
      else await listRuns(client, filter);
    });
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
async function listRuns(client: Client, filter: Filter): Promise<void> {
  const head = ['RUN', 'STARTED', 'SKILL', 'PHASE', 'BY', 'SESSION', 'COST', 'ARGUMENTS'];
  const widths: number[] = [];
  await client.request('runs', { ...filter, stream: true }, (item) => {
    if (item.kind === 'notice') warn(item.text);
    if (item.kind === 'runs')
      printLines(table([...(widths.length === 0 ? [head] : []), ...item.runs.map(runRow)], screenWidth(), widths));
  });
  if (widths.length === 0) printLines(['No runs.']);
}

const RUN_FIELDS = [
  'id',
  'session_id',
  'skill',
  'phase',
  'started',
  'ended',
  'invoked_by',
  'arguments',
  'refused',
  'total_cost_usd',
  'skill_sha256',
] as const;

function printRunsCsv(runs: RunView[]): void {
  const names = [...new Set(runs.flatMap(({ params }) => Object.keys(params)))].sort();
  printCsv([
    [...RUN_FIELDS, 'started_by', 'confirmed_by', 'cost_shared_with', ...names.map((name) => `params.${name}`)],
    ...runs.map((run) => [
      ...RUN_FIELDS.map((field) => run[field]),
      run.started_by && who(run.started_by),
      run.confirmed && who(run.confirmed),
      run.cost_shared_with.join(' '),
      ...names.map((name) => run.params[name]?.value ?? null),
    ]),
  ]);
}

const STATS_FIELDS = [
  'skill',
  'runs',
  'done',
  'failed',
  'cancelled',
  'unfinished',
  'median_seconds',
  'median_cost_usd',
  'total_cost_usd',
  'known_cost_usd',
  'unknown_cost_runs',
  'shared_cost_runs',
] as const;

function statsRow(one: SkillStats): string[] {
  const {
    median_seconds: seconds,
    median_cost_usd: typical,
    unknown_cost_runs: unknown,
    shared_cost_runs: shared,
  } = one;
  const notes = [unknown > 0 && `${unknown} unknown`, shared > 0 && `${shared} shared`].filter(Boolean).join(', ');
  const total = unknown > 0 && one.known_cost_usd > 0 ? `over ${cost(one.known_cost_usd)}` : cost(one.total_cost_usd);
  return [
    one.skill,
    ...[one.runs, one.failed, one.unfinished].map(String),
    seconds === null ? '-' : `${seconds.toFixed(seconds < 10 ? 2 : 0)}s`,
    one.done === 0 ? '-' : cost(typical),
    notes ? `${total} (${notes})` : total,
  ];
}

function printStats(stats: SkillStats[], format: Format): void {
  const head = ['SKILL', 'RUNS', 'FAILED', 'UNFINISHED', 'MEDIAN TIME', 'MEDIAN COST', 'TOTAL COST'];
  if (format.csv) printCsv([STATS_FIELDS, ...stats.map((one) => STATS_FIELDS.map((field) => one[field]))]);
  else show(stats, format, () => listing(head, stats.map(statsRow), 'No runs.'));
}
