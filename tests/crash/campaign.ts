import { messageOf } from '../../shared/errors.ts';
import { createWorld } from '../support/world.ts';
import { furnish } from './habits.ts';
import { planRounds } from './plan.ts';
import { type Count, Series } from './series.ts';
import { reapSurvivors } from './traces.ts';

/** Each series has a home and a seed of its own, so that a violation is repeated with no more kills than this. */
const KILLS_A_SERIES = 25;

type Options = {
  kills: number;
  seed: number;
  /** How many series run side by side. */
  lanes: number;
  /** Gives each series a PostgreSQL database. Without it they use SQLite. */
  createDatabase?: (() => Promise<string>) | undefined;
  onKill?: (done: number) => void;
};

export type Violation = { seed: number; kills: number; message: string };
export type Findings = {
  kills: number;
  tables: Record<Parameters<Count>[0], Record<string, number>>;
  violations: Violation[];
};

async function runSeries(seed: number, kills: number, databaseUrl: string, count: Count): Promise<Violation | null> {
  const world = await createWorld({ api: (['responses', 'messages', 'chat'] as const)[seed % 3] ?? 'messages' });
  furnish(world);
  const series = new Series(world, databaseUrl, count);
  let begun = 0;
  try {
    for (const round of planRounds(seed, kills)) {
      begun++;
      await series.play(round);
    }
    await series.finish();
    return null;
  } catch (error) {
    return { seed, kills: begun, message: messageOf(error) };
  } finally {
    await reapSurvivors(world);
    await world.close();
  }
}

/** No new series begins after a violation. */
export async function runCampaign({ kills, seed, lanes, createDatabase, onKill }: Options): Promise<Findings> {
  const findings: Findings = { kills: 0, tables: { killed: {}, interrupted: {}, checked: {} }, violations: [] };
  const count: Count = (table, row, by = 1) => {
    findings.tables[table][row] = (findings.tables[table][row] ?? 0) + by;
    if (table !== 'killed') return;
    findings.kills++;
    onKill?.(findings.kills);
  };
  let next = 0;
  async function lane(): Promise<void> {
    while (next * KILLS_A_SERIES < kills && findings.violations.length === 0) {
      const index = next++;
      const size = Math.min(KILLS_A_SERIES, kills - index * KILLS_A_SERIES);
      const violation = await runSeries(seed + index, size, (await createDatabase?.()) ?? '', count);
      if (violation) findings.violations.push(violation);
    }
  }
  await Promise.all(Array.from({ length: lanes }, lane));
  return findings;
}
