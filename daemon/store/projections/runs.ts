import { setImmediate } from 'node:timers/promises';
import type { Event } from '../../../shared/events/index.ts';
import type { Person } from '../../../shared/events/values.ts';
import { median } from '../../../shared/median.ts';
import { RunView } from '../../../shared/protocol/views.ts';
import { evolveRun, startedRun } from '../../../shared/runs.ts';
import type { RunFilter, RunRow } from '../event-store.ts';
import type { Sql } from '../sql/engine.ts';
import { allOf, batches, insertRows, placeholders, startsWith } from '../sql/statements.ts';

const REPORTED_PHASES = 50;

export type RunRecord = RunRow & {
  /** The latest phases that a model has reported for it, a line each. */
  reported: string;
  /** The time that it spent executing, once it is `done`. A trial with echo says nothing of that. */
  seconds: number | null;
};

export function beginRun(event: Event<'run.started'>, session: string, origin: string, by: Person | null): RunRecord {
  const { invocation, blob, phase } = event.data;
  return {
    view: startedRun(event, origin, by),
    session,
    invocation,
    seq: event.seq,
    blob,
    executing_since: phase === 'executing' ? event.time : null,
    seconds: null,
    cost_share: 0,
    reported: '',
  };
}

export function foldRun(run: RunRecord, event: Event, provider: string): RunRecord {
  return { ...run, view: evolveRun(run.view, event), ...changesOf(run, event, provider) };
}

function changesOf(run: RunRecord, event: Event, provider: string): Partial<RunRecord> {
  switch (event.type) {
    case 'run.revised':
      return { blob: event.data.blob };
    case 'phase.changed':
      if (event.actor === 'model')
        return { reported: `${run.reported}\n${event.data.to}`.split('\n').slice(-REPORTED_PHASES).join('\n') };
      return event.data.to === 'executing' ? { executing_since: event.time } : {};
    case 'agent.progressed':
    case 'model.responded':
      return { cost_share: run.cost_share + (event.data.cost_usd ?? 0) / event.data.runs.length };
    case 'run.ended': {
      const seconds = (Date.parse(event.time) - Date.parse(run.executing_since ?? '')) / 1000;
      return { seconds: event.data.phase === 'done' && provider !== 'echo' && seconds >= 0 ? seconds : null };
    }
    default:
      return {};
  }
}

type Stored<Run> = Omit<Run, 'view'> & { view: string };

const RUNS_AT_ONCE = 100;
const RUN_COLUMNS = 'session, invocation, seq, blob, view, executing_since, cost_share';

/** Of a run's copies in forks, the one in the session that began it, or else always the same other one. */
const LISTED_COPY = `session = origin OR NOT EXISTS (
  SELECT 1 FROM runs AS other WHERE other.id = runs.id AND other.origin = runs.origin
    AND (other.session = other.origin OR other.session < runs.session))`;

const parseView = (json: string): RunView => RunView.parse(JSON.parse(json));

export async function loadRun(sql: Sql, session: string, id: string): Promise<RunRecord | undefined> {
  const [run] = await sql.all<Stored<RunRecord>>(
    `SELECT ${RUN_COLUMNS}, seconds, reported FROM runs WHERE session = ? AND id = ?`,
    session,
    id,
  );
  return run && { ...run, view: parseView(run.view) };
}

export async function openRunIds(sql: Sql, session: string): Promise<string[]> {
  const runs = await sql.all<{ id: string }>('SELECT id FROM runs WHERE session = ? AND ended IS NULL', session);
  return runs.map(({ id }) => id);
}

export function saveRuns(sql: Sql, runs: RunRecord[]): Promise<void> {
  const rows = runs.map(({ view, ...run }) => {
    const { id, session_id: origin, skill, started, ended } = view;
    return { ...run, id, origin, skill, started, ended, view: JSON.stringify(view) };
  });
  return insertRows(sql, 'runs', rows, ['session', 'id']);
}

function select<Row>(
  sql: Sql,
  columns: string,
  { session, subagents = [], idPrefix, ids, skill, since, until, open }: RunFilter,
): Promise<Row[]> {
  const [where, ...values] = allOf(
    session === undefined
      ? [LISTED_COPY]
      : [`session IN (${placeholders([session, ...subagents])})`, session, ...subagents],
    idPrefix !== undefined && startsWith('id', idPrefix),
    ids !== undefined && (ids.length > 0 ? [`id IN (${placeholders(ids)})`, ...ids] : ['FALSE']),
    skill !== undefined && ['skill = ?', skill],
    open !== undefined && ['ended IS NULL'],
    since !== undefined && ['started >= ?', new Date(since).toISOString()],
    until !== undefined && ['started <= ?', new Date(until).toISOString()],
  );
  return sql.all(
    `SELECT ${columns} FROM runs WHERE ${where}
     ORDER BY started DESC, (SELECT position FROM events WHERE events.session = runs.session AND events.seq = runs.seq) DESC`,
    ...values,
  );
}

export async function listRuns(sql: Sql, filter: RunFilter): Promise<RunRow[]> {
  const runs = await select<Stored<RunRow>>(sql, RUN_COLUMNS, filter);
  return runs.map((run) => ({ ...run, view: parseView(run.view) }));
}

export async function* pagesOfRuns(sql: Sql, filter: RunFilter): AsyncGenerator<RunRow[]> {
  const ids = (await select<{ id: string }>(sql, 'id', filter)).map(({ id }) => id);
  for (const batch of batches(ids, RUNS_AT_ONCE)) {
    yield listRuns(sql, { ...filter, ids: batch });
    await setImmediate();
  }
}

export async function reportedPhases(sql: Sql): Promise<string[]> {
  const runs = await sql.all<{ reported: string }>('SELECT DISTINCT reported FROM runs');
  return [...new Set(runs.flatMap(({ reported }) => reported.split('\n')))].filter(Boolean);
}

export async function medianSeconds(sql: Sql, skill: string): Promise<number | null> {
  const runs = await sql.all<{ seconds: number }>(
    `SELECT seconds FROM runs WHERE skill = ? AND seconds IS NOT NULL AND (${LISTED_COPY})`,
    skill,
  );
  return median(runs.map(({ seconds }) => seconds));
}
