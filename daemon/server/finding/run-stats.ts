import { refusal } from '../../../shared/errors.ts';
import { median } from '../../../shared/median.ts';
import type { DayStats, SkillStats } from '../../../shared/protocol/views.ts';
import type { RunRow } from '../../store/event-store.ts';

/** `end` is null while it is open, whatever phase a model has reported. */
type Measured = {
  started: string;
  end: string | null;
  seconds: number;
  cost: number;
  isPriced: boolean;
  isShared: boolean;
};

const measured = ({ view, executing_since, cost_share }: RunRow): Measured => ({
  started: view.started,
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

function calendarOf(timeZone: string): Intl.DateTimeFormat {
  try {
    // Swedish dates are written as ISO 8601 has them.
    return new Intl.DateTimeFormat('sv', { timeZone });
  } catch {
    throw refusal(`there is no time zone "${timeZone}". Give one such as UTC or Europe/Oslo.`);
  }
}

/** `runs` come newest first. */
function byDay(runs: Measured[], calendar: Intl.DateTimeFormat): DayStats[] {
  const days = new Map<string, DayStats>();
  for (const { started, end, seconds, cost } of runs.toReversed()) {
    const day = calendar.format(new Date(started));
    const sum = days.get(day) ?? { day, runs: 0, failed: 0, seconds: 0, known_cost_usd: 0 };
    sum.runs++;
    if (end === 'failed') sum.failed++;
    if (seconds > 0) sum.seconds += seconds;
    sum.known_cost_usd += cost;
    days.set(day, sum);
  }
  return [...days.values()].map((sum) => ({
    ...sum,
    seconds: rounded(sum.seconds),
    known_cost_usd: rounded(sum.known_cost_usd),
  }));
}

/** The most used skill comes first. */
export async function statsOf(pages: AsyncIterable<RunRow[]>, timeZone?: string): Promise<SkillStats[]> {
  const calendar = timeZone === undefined ? undefined : calendarOf(timeZone);
  const skills = new Map<string, Measured[]>();
  for await (const page of pages)
    for (const row of page) {
      const runs = skills.get(row.view.skill) ?? [];
      runs.push(measured(row));
      skills.set(row.view.skill, runs);
    }
  return [...skills]
    .map(([skill, runs]) => ({ ...summed(skill, runs), ...(calendar && { days: byDay(runs, calendar) }) }))
    .sort((a, b) => b.runs - a.runs || (a.skill < b.skill ? -1 : 1));
}
