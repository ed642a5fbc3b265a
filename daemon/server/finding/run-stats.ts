import { median } from '../../../shared/median.ts';
import type { SkillStats } from '../../../shared/protocol/views.ts';
import type { RunRow } from '../../store/event-store.ts';

/** `end` is null while it is open, whatever phase a model has reported. */
type Measured = { end: string | null; seconds: number; cost: number; isPriced: boolean; isShared: boolean };

const measured = ({ view, executing_since, cost_share }: RunRow): Measured => ({
  end: view.ended === null ? null : view.phase,
  seconds: (Date.parse(view.ended ?? '') - Date.parse(executing_since ?? '')) / 1000,
  cost: cost_share,
  isPriced: view.total_cost_usd !== null,
  isShared: view.cost_shared_with.length > 0,
});

/** Without the noise that binary fractions leave in a sum. */
const rounded = (number: number): number => Number(number.toPrecision(12));

function middle(numbers: number[]): number | null {
  const found = median(numbers);
  return found && rounded(found);
}

function summed(skill: string, runs: Measured[]): SkillStats {
  const ending = (end: string | null): Measured[] => runs.filter((run) => run.end === end);
  const done = ending('done');
  const known = rounded(runs.reduce((sum, { cost }) => sum + cost, 0));
  const unknown = runs.filter(({ isPriced }) => !isPriced).length;
  return {
    skill,
    runs: runs.length,
    done: done.length,
    failed: ending('failed').length,
    cancelled: ending('cancelled').length,
    unfinished: ending(null).length,
    median_seconds: middle(done.map(({ seconds }) => seconds).filter((seconds) => seconds >= 0)),
    median_cost_usd: middle(done.filter(({ isPriced }) => isPriced).map(({ cost }) => cost)),
    total_cost_usd: unknown > 0 ? null : known,
    known_cost_usd: known,
    unknown_cost_runs: unknown,
    shared_cost_runs: runs.filter(({ isShared }) => isShared).length,
  };
}

/** The most used skill comes first. */
export async function statsOf(pages: AsyncIterable<RunRow[]>): Promise<SkillStats[]> {
  const skills = new Map<string, Measured[]>();
  for await (const page of pages)
    for (const row of page) {
      const runs = skills.get(row.view.skill) ?? [];
      runs.push(measured(row));
      skills.set(row.view.skill, runs);
    }
  return [...skills]
    .map(([skill, runs]) => summed(skill, runs))
    .sort((a, b) => b.runs - a.runs || (a.skill < b.skill ? -1 : 1));
}
