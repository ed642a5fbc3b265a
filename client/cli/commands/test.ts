import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Command, Option } from 'commander';
import { messageOf, refusal } from '../../../shared/errors.ts';
import type { Client } from '../../connection/client.ts';
import { printLines, warn } from '../../terminal/output.ts';
import type { CaseResult } from '../../testing/suite.ts';
import { MODES } from '../arguments/turn-flags.ts';
import { dollars, nonEmpty, repeated, wholeNumber } from '../arguments/values.ts';
import { examples, type JsonFlag, jsonOption, show } from './parts.ts';

type Flags = JsonFlag & {
  junit?: string;
  record?: string;
  model?: string[];
  runs?: number;
  maxBudgetUsd?: number;
  permissionMode?: string;
  sandbox?: true;
};

const MOST_RUNS = 1000;

export function defineTest(command: Command, client: Client): void {
  command
    .description("run the cases in a skill's tests folder; exit 1 if one fails")
    .argument('[skill...]', "a skill's name or folder, a folder of skills, or a case's file (default: this project's)")
    .option('--junit <file>', 'also write a JUnit report', nonEmpty)
    .addOption(jsonOption())
    .addOption(
      new Option('--record <run>', 'write a case from a recorded run')
        .argParser(nonEmpty)
        .conflicts(['junit', 'model', 'runs', 'maxBudgetUsd', 'permissionMode', 'sandbox']),
    )
    .optionsGroup('With a live model:')
    .option('--model <name>', 'in place of the scripted replies; repeat it to compare', repeated(nonEmpty))
    .option('--runs <n>', 'play each case this many times', wholeNumber(1))
    .option('--max-budget-usd <amount>', 'stop once all of it has cost this much', dollars)
    .addOption(new Option('--permission-mode <mode>', 'what the tools of evals may do').choices(MODES))
    .option('--sandbox', 'let evals run commands, in the sandbox')
    .addHelpText(
      'after',
      examples('annal test', 'annal test --record 3f2a', 'annal test report --model haiku --model sonnet --runs 5'),
    )
    .action((args: string[], flags: Flags) =>
      flags.record === undefined ? test(client, args, flags) : record(client, flags.record, args, flags),
    );
}

async function test(client: Client, args: string[], flags: Flags): Promise<void> {
  const { model: models = [], runs = 1, maxBudgetUsd: budget, permissionMode: mode, sandbox } = flags;
  if (models.length === 0 && (budget || mode || sandbox))
    throw refusal("that flag is for a live model. Add --model NAME, or put it in the case's flags.");
  if (runs > MOST_RUNS) throw refusal(`--runs is over the limit of ${MOST_RUNS}.`);
  const { findCases } = await import('../../testing/find.ts');
  const { playAll } = await import('../../testing/suite.ts');
  const { junitOf, reportLines, reportOf, resultLine } = await import('../../testing/report.ts');
  const evalFlags = [...(mode ? [`--permission-mode=${mode}`] : []), ...(sandbox ? ['--sandbox'] : [])];
  const cases = await findCases(client, args, models.length > 0 ? evalFlags : null);
  const plan = { models: [...new Set(models)], runs, budget };
  // A report of an earlier run must not be taken for this one's, and a bad path is found before anything is spent.
  if (flags.junit) writeReport(flags.junit, '');
  const onResult = (result: CaseResult): void => printLines(flags.json ? [] : [resultLine(result)]);
  const report = reportOf(await playAll(cases, plan, onResult), plan.models);
  if (report.passed < report.cases.length) process.exitCode = 1;
  if (flags.junit) writeReport(flags.junit, junitOf(report));
  show(report, flags, reportLines);
}

function writeReport(file: string, text: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  } catch (error) {
    throw refusal(`cannot write ${file}: ${messageOf(error)}. Give --junit another path.`);
  }
}

async function record(client: Client, run: string, args: string[], flags: Flags): Promise<void> {
  if (args.length > 0) throw refusal("--record writes to the tests folder of the run's own skill. Name no other.");
  const { recordCase } = await import('../../testing/record.ts');
  const { file, cautions } = await recordCase(client, run);
  for (const caution of cautions) warn(caution);
  show({ file }, flags, () => [`Wrote ${file}`, `Its commands will really run. Read it, and then: annal test ${file}`]);
}
