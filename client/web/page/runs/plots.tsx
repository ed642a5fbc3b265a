// Headline figures, and the chosen one plotted by day and by skill.
import type { ReactElement } from 'react';
import { useSearchParams } from 'wouter';
import { oneLine } from '../../../../shared/escape.ts';
import type { DayStats, SkillStats } from '../../../../shared/protocol/views.ts';
import { cost, count, grouped, joined } from '../../../../shared/wording.ts';
import { useChoose } from './filters.tsx';
import { duration, Fold } from './pieces.tsx';

const DAY_MS = 86_400_000;
const FEWEST_DAYS = 7;
const MOST_DAYS = 90;
/** Each has a colour and a pattern of its own. The skills after these share one. */
const SERIES = 5;

const sum = <T,>(items: readonly T[], of: (item: T) => number): number =>
  items.reduce((total, item) => total + of(item), 0);
const percent = (part: number, whole: number): string => `${whole > 0 ? (100 * part) / whole : 0}%`;
const rate = (failed: number, runs: number): string => `${Number(((100 * failed) / runs).toFixed(1))}% of runs`;

type Measure = {
  label: string;
  of(day: DayStats): number;
  shown(amount: number): string;
  /** What stands under the figure of all skills, and beside that of one. */
  note(all: SkillStats[]): string;
  aside(one: SkillStats): string | false;
};

const RUNS: Measure = {
  label: 'Runs',
  of: ({ runs }) => runs,
  shown: grouped,
  note: (all) =>
    `${grouped(sum(all, ({ done }) => done))} done, ${grouped(sum(all, ({ unfinished }) => unfinished))} open`,
  aside: ({ done }) => `${grouped(done)} done`,
};

const MEASURES: Measure[] = [
  RUNS,
  {
    label: 'Failures',
    of: ({ failed }) => failed,
    shown: grouped,
    note: (all) =>
      rate(
        sum(all, ({ failed }) => failed),
        sum(all, ({ runs }) => runs),
      ),
    aside: ({ failed, runs }) => rate(failed, runs),
  },
  {
    label: 'Time',
    of: ({ seconds }) => seconds,
    shown: duration,
    note: () => 'spent executing',
    aside: ({ median_seconds: median }) => median !== null && `median ${duration(median)}`,
  },
  {
    label: 'Cost',
    of: ({ known_cost_usd }) => known_cost_usd,
    shown: (dollars) => (dollars === 0 ? '$0' : dollars < 0.01 ? cost(dollars) : `$${dollars.toFixed(2)}`),
    note(all) {
      const unknown = sum(all, ({ unknown_cost_runs }) => unknown_cost_runs);
      return unknown > 0 ? `and ${count(unknown, 'run')} with no price` : 'shared costs count once';
    },
    aside: ({ median_cost_usd: median, unknown_cost_runs: unknown }) =>
      unknown > 0 ? `${grouped(unknown)} with no price` : median !== null && `median ${cost(median)}`,
  },
];

const totalOf = ({ days = [] }: SkillStats, measure: Measure): number => sum(days, measure.of);

/** Every day up to the last with a run, the empty ones too. */
function daysOf(stats: SkillStats[]): string[] {
  const times = stats.flatMap(({ days = [] }) => days.map(({ day }) => Date.parse(day))).sort((a, b) => a - b);
  const [first = 0, last = 0] = [times[0], times.at(-1)];
  const length = Math.min(MOST_DAYS, Math.max(FEWEST_DAYS, (last - first) / DAY_MS + 1));
  return Array.from({ length }, (_, index) =>
    new Date(last - (length - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
}

const DAY_NAME = new Intl.DateTimeFormat('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });
const dayName = (day: string): string => DAY_NAME.format(new Date(day));

type Plotted = { stats: SkillStats[]; measure: Measure };
type Column = { day: string; amounts: number[]; total: number };

function columnsOf({ stats, measure }: Plotted): Column[] {
  const skills = stats.map(({ days = [] }) => new Map(days.map((one) => [one.day, measure.of(one)])));
  return daysOf(stats).map((day) => {
    const all = skills.map((days) => days.get(day) ?? 0);
    const amounts = all.length > SERIES ? [...all.slice(0, SERIES), sum(all.slice(SERIES), Number)] : all;
    return { day, amounts, total: sum(all, Number) };
  });
}

function Figures({ stats, measure, columns }: Plotted & { columns: Column[] }): ReactElement {
  const choose = useChoose();
  const names = [
    ...stats.slice(0, SERIES).map(({ skill }) => `/${oneLine(skill)}`),
    ...(stats.length > SERIES ? ['Others'] : []),
  ];
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
    <div className="run-figures" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {['Day', 'All', ...names].map((name) => (
              <th key={name}>{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {columns
            .toReversed()
            .filter(({ total }) => total > 0)
            .map(({ day, amounts, total }) => (
              <tr key={day}>
                <th>
                  <button type="button" title="List this day's runs" onClick={() => choose('period', day)}>
                    {dayName(day)}
                  </button>
                </th>
                <td>{measure.shown(total)}</td>
                {names.map((name, index) => (
                  <td key={name}>{measure.shown(amounts[index] ?? 0)}</td>
                ))}
              </tr>
            ))}
        </tbody>
      </table>
    </div>
  );
}

function ByDay({ stats, measure }: Plotted): ReactElement {
  const columns = columnsOf({ stats, measure });
  const most = Math.max(...columns.map(({ total }) => total));
  const peak = columns.findLast(({ total }) => total === most);
  const named = Math.ceil(columns.length / 5);
  const density = columns.length > 16 ? 'dense' : 'sparse';
  const summary = most > 0 && peak ? `Most on ${dayName(peak.day)}: ${measure.shown(most)}` : 'None on any day';
  return (
    <section className="panel">
      <h2>
        {measure.label} by day{' '}
        <small>{joined(columns.length === MOST_DAYS && `The last ${MOST_DAYS} days`, summary)}</small>
      </h2>
      <div className={`run-columns ${density}`} role="img" aria-label={`${measure.label} by day. ${summary}`}>
        {columns.map(({ day, amounts, total }, index) => (
          <div key={day} title={`${dayName(day)}: ${measure.shown(total)}`}>
            <div style={{ height: percent(total, most) }}>
              {amounts.map(
                (amount, series) =>
                  amount > 0 && (
                    <i
                      key={stats[series]?.skill}
                      className={`series-${series}`}
                      style={{ flexGrow: (100 * amount) / total }}
                    />
                  ),
              )}
              {total > 0 && <b className={day === peak?.day ? 'peak' : ''}>{measure.shown(total)}</b>}
            </div>
            {(columns.length - 1 - index) % named === 0 && <time>{dayName(day)}</time>}
          </div>
        ))}
      </div>
      <Fold title="As a table">
        <Figures stats={stats} measure={measure} columns={columns} />
      </Fold>
    </section>
  );
}

/** It is the other plot's legend too. */
function BySkill({ stats, measure }: Plotted): ReactElement {
  const choose = useChoose();
  const ranked = [...stats.entries()].sort(([, a], [, b]) => totalOf(b, measure) - totalOf(a, measure));
  const most = Math.max(...stats.map((one) => totalOf(one, measure)));
  return (
    <section className="panel">
      <h2>{measure.label} by skill</h2>
      <ul className="run-bars">
        {ranked.map(([index, one]) => (
          <li key={one.skill}>
            <i className={`series-${Math.min(index, SERIES)}`} />
            <button
              type="button"
              className="clipped"
              title="List this skill's runs"
              onClick={() => choose('skill', one.skill)}
            >
              /{oneLine(one.skill)}
            </button>
            <small>{measure.aside(one)}</small>
            <b>{measure.shown(totalOf(one, measure))}</b>
            <span>
              <i
                className={`series-${Math.min(index, SERIES)}`}
                style={{ width: percent(totalOf(one, measure), most) }}
              />
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}

export function Plots({ stats }: { stats: SkillStats[] }): ReactElement | null {
  const [[query], choose] = [useSearchParams(), useChoose()];
  const measure = MEASURES.find(({ label }) => label.toLowerCase() === query.get('plot')) ?? RUNS;
  if (stats.length === 0) return null;
  return (
    <>
      <fieldset className="run-tiles" aria-label="What to plot">
        {MEASURES.map((one) => (
          <button
            key={one.label}
            type="button"
            aria-pressed={one === measure}
            onClick={() => choose('plot', one.label.toLowerCase())}
          >
            <span>{one.label}</span> <b>{one.shown(sum(stats, (skill) => totalOf(skill, one)))}</b>{' '}
            <small>{one.note(stats)}</small>
          </button>
        ))}
      </fieldset>
      <div className="run-plots">
        <ByDay stats={stats} measure={measure} />
        <BySkill stats={stats} measure={measure} />
      </div>
    </>
  );
}
