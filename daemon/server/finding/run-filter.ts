import { resolve } from 'node:path';
import { refusal } from '../../../shared/errors.ts';
import type { Param } from '../../../shared/events/run.ts';
import type { Value } from '../../../shared/events/skill.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { RunView } from '../../../shared/protocol/views.ts';
import { PHASES } from '../../../shared/runs.ts';
import { namedFiles } from '../../../shared/wording.ts';
import type { Caller } from '../../caller.ts';
import { checkBoolean, checkNumber, fold, itemsOf, splitList } from '../../core/flow/values.ts';
import type { EventStore, RunRow } from '../../store/event-store.ts';
import { findSession, inItsHolder, subagentsOf } from '../../store/lookup.ts';
import type { Runtime } from '../sessions/sessions.ts';

type Filter = ParamsOf<'runs.stats'>;

/** A listing takes its columns' widths from its first page, so that should fill a screen. */
const SHORTEST_PAGE = 50;

/** Times are compared as text, and a later one would begin with a plus. */
const LAST_TIME = Date.parse('9999-12-31T23:59:59.999Z');

export function isoTime(text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  if (Number.isNaN(Date.parse(text))) throw refusal(`"${text}" is not an ISO 8601 time.`);
  return new Date(Math.min(Date.parse(text), LAST_TIME)).toISOString();
}

async function requirePhase(store: EventStore, phase: string): Promise<void> {
  if (PHASES.includes(fold(phase))) return;
  const reported = (await store.reportedPhases()).filter((one) => !PHASES.includes(one));
  if (reported.map(fold).includes(fold(phase))) return;
  const others = reported.length > 0 ? ` Models have also reported ${namedFiles(reported, 20)}.` : '';
  throw refusal(`there is no phase "${phase}". The phases are ${PHASES.join(', ')}.${others}`);
}

const unquoted = (typed: string): string => typed.trim().replace(/^(["'])(.*)\1$/s, '$2');

/** Reads what was typed as a flow would have, going by the type of the recorded value. */
function hasValue({ value, sha256, files }: Param, typed: string, cwd: string): boolean {
  const spells = (item: Value, text: string): boolean => {
    if (typeof item === 'number') return checkNumber(text, false).value === item;
    if (typeof item === 'boolean') return checkBoolean(text).value === item;
    if (item.startsWith('/') && item === resolve(cwd, text)) return true;
    return sha256 || files ? item.endsWith(`/${text}`) : fold(item) === fold(text);
  };
  const holds = (text: string): boolean =>
    itemsOf(value).some((item) => spells(item, text) || spells(item, unquoted(text)));
  return holds(typed) || (Array.isArray(value) && splitList(typed.replace(/^\s*\[(.*)\]\s*$/s, '$1')).every(holds));
}

function matches(run: RunView, { phase, user, params = [] }: Filter, cwd: string): boolean {
  const names = [run.started_by, run.confirmed].flatMap((one) => (one ? [one.user, `${one.user}@${one.host}`] : []));
  return (
    (phase === undefined || fold(run.phase) === fold(phase)) &&
    (user === undefined || names.includes(user)) &&
    params.every(({ name, value }) =>
      Object.entries(run.params).some(([own, param]) => fold(own) === fold(name) && hasValue(param, value, cwd)),
    )
  );
}

/** Newest first, a page at a time, and no page is empty. */
export async function* matchingRuns(runtime: Runtime, filter: Filter, caller: Caller): AsyncGenerator<RunRow[]> {
  const { store, sessions } = runtime;
  const [since, until] = [isoTime(filter.since), isoTime(filter.until)];
  if (since && until && since > until) throw refusal(`"since" (${since}) is later than "until" (${until}). Swap them.`);
  const named = filter.session === undefined ? [] : [await findSession(store, filter.session)];
  await sessions.recoverAll();
  if (filter.phase !== undefined) await requirePhase(store, filter.phase);
  const [session, ...subagents] = [...named, ...(await subagentsOf(store, named))].map(({ id }) => id);
  const page: RunRow[] = [];
  let room = filter.limit ?? Number.POSITIVE_INFINITY;
  for await (const rows of store.runPages({ skill: filter.skill, session, subagents, since, until })) {
    caller.signal.throwIfAborted();
    const found = rows.filter(({ view }) => matches(view, filter, caller.cwd)).slice(0, room);
    page.push(...found.map((row) => (session === undefined ? { ...row, view: inItsHolder(row) } : row)));
    room -= found.length;
    if (room === 0) break;
    if (page.length >= SHORTEST_PAGE) yield page.splice(0);
  }
  if (page.length > 0) yield page;
}
