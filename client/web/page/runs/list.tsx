// All runs: filters, plots and a table.
import './runs.css';
import { Activity, Columns2, SearchX } from 'lucide-react';
import { type ReactElement, useCallback, useEffect, useState } from 'react';
import { Link, useLocation, useSearchParams } from 'wouter';
import { clip, oneLine } from '../../../../shared/escape.ts';
import type { RunView, SkillStats } from '../../../../shared/protocol/views.ts';
import { cost, shortId, who } from '../../../../shared/wording.ts';
import { useLoaded } from '../hooks.ts';
import { link } from '../link.ts';
import { Ago, Await, Empty, Sheet } from '../parts.tsx';
import { type Chosen, Filters, filterOf, useChoose, useChosen } from './filters.tsx';
import { duration, fileName, Phase, secondsOf } from './pieces.tsx';
import { Plots } from './plots.tsx';
import { useChanges } from './reading.ts';

const FIRST_ROWS = 50;
/** Summing up reads every run. So it waits for a change in the table, or for this long. */
const SUMMING_MS = 15_000;

type SummaryProps = { chosen: Chosen; runs: RunView[]; onSkills(skills: string[]): void };

function Summary({ chosen, runs, onSkills }: SummaryProps): ReactElement {
  const load = async (): Promise<SkillStats[]> => {
    const time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    return link.request('runs.stats', { ...filterOf(chosen), time_zone });
  };
  const newest = runs.slice(0, FIRST_ROWS).map(({ id, ended, total_cost_usd }) => [id, ended, total_cost_usd]);
  const stats = useLoaded(JSON.stringify(chosen), load, [useChanges(SUMMING_MS), newest].join());
  useEffect(() => onSkills(stats.data?.map(({ skill }) => skill) ?? []), [stats.data, onSkills]);
  return (
    <div className="run-summary">
      <Await loaded={stats}>{(data) => <Plots stats={data} />}</Await>
    </div>
  );
}

/** A file goes by its name, since its folder would fill the cell. */
function givenTo({ params, arguments: typed }: RunView): string {
  const values = Object.entries(params).map(
    ([name, { value, sha256 }]) => `${name}=${sha256 ? fileName(String(value)) : value}`,
  );
  return clip(values.join(' ') || typed);
}

function Row({ run, isPicked, onPick }: { run: RunView; isPicked: boolean; onPick(): void }): ReactElement {
  const { id, skill, started, started_by: by } = run;
  return (
    <tr className={isPicked ? 'picked' : undefined}>
      <td>
        <input type="checkbox" aria-label={`Compare run ${shortId(id)}`} checked={isPicked} onChange={onPick} />
      </td>
      <th scope="row" className="clipped">
        <Link href={`/runs/${id}`}>
          /{oneLine(skill)} <code>{shortId(id)}</code>
        </Link>
      </th>
      <td className="clipped">
        <Phase run={run} />
      </td>
      <td className="clipped faint" title={givenTo(run)}>
        {givenTo(run)}
      </td>
      <td className="clipped" title={by ? oneLine(who(by)) : undefined}>
        {by && oneLine(by.user)}
      </td>
      <td>
        <Ago time={started} />
      </td>
      <td>{run.ended ? duration(secondsOf(run)) : '–'}</td>
      <td>
        {run.cost_shared_with.length > 0 && <small title="Other runs count the same requests">shared </small>}
        {cost(run.total_cost_usd)}
      </td>
    </tr>
  );
}

/** The two that are picked stand in the address, so they outlast a change of filter. */
function usePicked(): [string[], (ids: string[]) => void] {
  const [[query], choose] = [useSearchParams(), useChoose()];
  return [
    query
      .get('pick')
      ?.match(/[\da-f]{16}/g)
      ?.slice(-2) ?? [],
    (ids) => choose('pick', ids.slice(-2).join('-')),
  ];
}

function Table({ runs }: { runs: RunView[] }): ReactElement {
  const [picked, setPicked] = usePicked();
  const pick = (id: string): void =>
    setPicked(picked.includes(id) ? picked.filter((one) => one !== id) : [...picked, id]);
  return (
    <table className="run-table" aria-label="Runs, newest first">
      <thead>
        <tr>
          <th>
            <span className="hidden">Compare</span>
          </th>
          {['Run', 'Phase', 'Values', 'User', 'Started', 'Took', 'Cost'].map((name) => (
            <th key={name}>{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <Row key={run.id} run={run} isPicked={picked.includes(run.id)} onPick={() => pick(run.id)} />
        ))}
      </tbody>
    </table>
  );
}

function Picks(): ReactElement | null {
  const [[[first, second], setPicked], [, go]] = [usePicked(), useLocation()];
  if (!first) return null;
  return (
    <div className="run-picks tools">
      <span role="status">
        <code>{shortId(first)}</code>{' '}
        {second ? (
          <>
            and <code>{shortId(second)}</code>
          </>
        ) : (
          'is picked. Pick one more.'
        )}
      </span>
      <button type="button" className="quiet" onClick={() => setPicked([])}>
        Unpick
      </button>
      <button
        type="button"
        className="primary"
        disabled={!second}
        onClick={() => go(`/runs/${first}/against/${second}`)}
      >
        <Columns2 /> Compare
      </button>
    </div>
  );
}

function None({ isFiltered }: { isFiltered: boolean }): ReactElement {
  return isFiltered ? (
    <Empty icon={SearchX} title="No run matches">
      Loosen a filter, or <Link href="/runs">see all runs</Link>.
    </Empty>
  ) : (
    <Empty icon={Activity} title="No runs yet">
      Each use of a skill is a run. Start one from the <Link href="/skills">skills</Link>, or type <code>/name</code> in
      a session.
    </Empty>
  );
}

export function RunList(): ReactElement {
  const chosen = useChosen();
  const key = JSON.stringify(chosen);
  const [wanted, setWanted] = useState({ key, rows: FIRST_ROWS });
  const rows = wanted.key === key ? wanted.rows : FIRST_ROWS;
  const version = `${useChanges()} ${rows}`;
  // One more is asked for, to know whether there are more.
  const loaded = useLoaded(key, async () => link.request('runs', { ...filterOf(chosen), limit: rows + 1 }), version);
  const [skills, setSkills] = useState<string[]>([]);
  const addSkills = useCallback((more: string[]) => setSkills((known) => [...new Set([...known, ...more])].sort()), []);
  return (
    <Sheet title="Runs">
      <Filters skills={skills} />
      <Await loaded={loaded}>
        {(runs) =>
          runs.length === 0 ? (
            <None isFiltered={key !== '{}'} />
          ) : (
            <>
              <Summary chosen={chosen} runs={runs} onSkills={addSkills} />
              <h2 className="run-heading">
                Newest first <small>Pick two to compare them</small>
              </h2>
              <Table runs={runs.slice(0, rows)} />
              {runs.length > rows && (
                <button
                  type="button"
                  className="run-more"
                  onClick={() => setWanted({ key, rows: rows + 2 * FIRST_ROWS })}
                >
                  Show older runs
                </button>
              )}
            </>
          )
        }
      </Await>
      <Picks />
    </Sheet>
  );
}
