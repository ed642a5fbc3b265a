import { availableParallelism } from 'node:os';
import { Command, InvalidArgumentError } from 'commander';
import { Cluster } from '../postgres/cluster.ts';
import { type Findings, runCampaign } from './campaign.ts';

const TITLES = [
  ['killed', 'Kills, by where they landed'],
  ['interrupted', 'Kills, by what was under way (one kill may count in several)'],
  ['checked', 'Checks'],
] as const;

function positive(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number, from 1 up.');
  return Number(text);
}

function print({ kills, tables, violations }: Findings, postgres: boolean, seconds: number): void {
  for (const [table, title] of TITLES) {
    console.log(`\n${title}`);
    for (const [row, count] of Object.entries(tables[table]).sort())
      console.log(`${String(count).padStart(7)}  ${row}`);
  }
  console.log(
    `\n${kills} kills on ${postgres ? 'PostgreSQL' : 'SQLite'} in ${seconds} s, ${violations.length} violations`,
  );
  for (const violation of violations) {
    const flags = `--seed ${violation.seed} --kills ${violation.kills}${postgres ? ' --postgres' : ''}`;
    console.log(`\n${violation.message}\nTo repeat it: npm run crash -- ${flags}`);
  }
}

const { postgres, ...options } = new Command('npm run crash --')
  .description('Kills the daemon over and over, and checks what is promised after a crash.')
  .option('--kills <n>', 'how many times', positive, 1000)
  .option('--seed <n>', 'chooses the work and the moments', positive, 1)
  .option('--lanes <n>', 'how many daemons run side by side', positive, availableParallelism())
  .option('--postgres', 'use a throw-away PostgreSQL server', false)
  .parse()
  .opts<{ kills: number; seed: number; lanes: number; postgres: boolean }>();

const cluster = postgres ? await Cluster.create() : undefined;
const started = performance.now();
const findings = await runCampaign({
  ...options,
  createDatabase: cluster && (() => cluster.createDatabase()),
  onKill: (done) => done % 100 === 0 && console.error(`${done} of ${options.kills} kills`),
}).finally(() => cluster?.remove());
print(findings, postgres, Math.round((performance.now() - started) / 1000));
process.exitCode = findings.violations.length > 0 ? 1 : 0;
