import type { Data, Event } from './events/index.ts';
import type { ChangedFile, Params } from './events/run.ts';
import type { HashedFile, Person } from './events/values.ts';
import type { RunView } from './protocol/views.ts';
import { evolveSteps } from './steps.ts';
import { addSpend, NO_USAGE } from './usage.ts';

/** The phases that Annal keeps. A model may report others. */
export const PHASES = ['collecting', 'confirming', 'executing', 'done', 'failed', 'cancelled'];

export function startedRun(event: Event<'run.started'>, sessionId: string, by: Person | null = null): RunView {
  const { data, time } = event;
  return {
    id: data.run,
    session_id: sessionId,
    skill: data.skill,
    skill_sha256: data.skill_sha256,
    path: data.path,
    files: data.files,
    invoked_by: data.invoked_by,
    started_by: by,
    arguments: data.arguments,
    params: {},
    missing: [],
    confirmed: null,
    phase: data.phase,
    state: data.state,
    outputs: [],
    started: time,
    ended: null,
    usage: NO_USAGE,
    total_cost_usd: 0,
    cost_shared_with: [],
    refused: 0,
    steps: evolveSteps([], event),
  };
}

/** The ids of the runs that an event names. */
export function runsOf({ data }: Event): string[] {
  if ('runs' in data) return data.runs;
  return 'run' in data && data.run ? [data.run] : [];
}

/** The runs whose views an event changes. A model's call names none, and counts toward all that are `open`. */
export function runsChangedBy<Open>(event: Event, open: () => Open): string[] | Open {
  if (event.type !== 'tool.refused') return runsOf(event);
  if (!isDenial(event.data)) return [];
  return event.data.inline === null ? open() : [event.data.inline];
}

/** The files that were given as values. */
export const filesGiven = (params: Params): HashedFile[] =>
  Object.values(params).flatMap(({ value, sha256, files = [] }) =>
    sha256 ? [{ path: String(value), sha256 }] : files,
  );

/** The paths that have changed, gone or appeared. */
export function changedPaths(before: readonly HashedFile[], after: readonly HashedFile[]): string[] {
  const hashes = (files: readonly HashedFile[]): Map<string, string> =>
    new Map(files.map(({ path, sha256 }) => [path, sha256]));
  const [then, now] = [hashes(before), hashes(after)];
  return [...new Set([...then.keys(), ...now.keys()])].filter((path) => then.get(path) !== now.get(path));
}

/** A file that is recorded again takes the place of its earlier entry. */
export function mergeFiles(known: readonly HashedFile[], recorded: readonly ChangedFile[]): HashedFile[] {
  const replaced = new Set(recorded.map(({ path }) => path));
  const present = recorded.flatMap(({ path, sha256 }) => (sha256 === null ? [] : [{ path, sha256 }]));
  return [...known.filter(({ path }) => !replaced.has(path)), ...present];
}

/** The skill's own file keeps its hash, since the run goes on with the text that it began with. */
function withChangedFolder(run: RunView, changed: readonly ChangedFile[]): HashedFile[] {
  const folder = run.path.slice(0, run.path.lastIndexOf('/') + 1);
  const own = changed.filter(({ path }) => path.startsWith(folder) && path !== run.path);
  return mergeFiles(
    run.files,
    own.map((file) => ({ ...file, path: file.path.slice(folder.length) })),
  );
}

/** What `permission_denials` lists: not a call with bad input, or one that its turn's end cut off. */
export const isDenial = ({ cause }: Data<'tool.refused'>): boolean =>
  cause === 'rule' || cause === 'user' || cause === 'gate' || cause === 'hook';

/** Folds an event that is about this run. */
export function evolveRun(before: RunView, event: Event): RunView {
  const run = { ...before, steps: evolveSteps(before.steps, event) };
  switch (event.type) {
    case 'run.revised':
      return { ...run, skill_sha256: event.data.skill_sha256, path: event.data.path, files: event.data.files };
    case 'run.files_changed':
      return { ...run, files: withChangedFolder(run, event.data.files) };
    case 'tool.refused':
      return run.ended === null ? { ...run, refused: run.refused + 1 } : run;
    case 'params.resolved':
      return { ...run, params: event.data.params, missing: event.data.missing };
    case 'run.confirmed': {
      const { run: _run, prompt, ...consent } = event.data;
      return { ...run, confirmed: { ...consent, time: event.time, seq: prompt } };
    }
    case 'phase.changed': {
      const consentLapses = event.actor === 'daemon' && event.data.to === 'collecting';
      return { ...run, phase: event.data.to, confirmed: consentLapses ? null : run.confirmed };
    }
    case 'state.saved':
      return { ...run, state: { ...(event.data.cleared ? {} : run.state), ...event.data.values } };
    case 'outputs.recorded':
      return { ...run, outputs: mergeFiles(run.outputs, event.data.outputs) };
    case 'agent.progressed':
    case 'model.responded': {
      const { usage, cost_usd } = addSpend({ usage: run.usage, cost_usd: run.total_cost_usd }, event.data);
      const sharers = new Set([...run.cost_shared_with, ...event.data.runs.filter((id) => id !== run.id)]);
      return { ...run, usage, total_cost_usd: cost_usd, cost_shared_with: [...sharers] };
    }
    case 'run.resumed':
      return { ...run, ended: null };
    case 'run.ended':
      return { ...run, phase: event.data.phase, ended: event.time };
    default:
      return run;
  }
}
