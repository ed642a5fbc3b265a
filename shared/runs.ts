import type { Event } from './events/index.ts';
import type { HashedFile } from './events/values.ts';
import type { RunView } from './protocol/views.ts';
import { addSpend, NO_USAGE } from './usage.ts';

export function startedRun({ data, time }: Event<'run.started'>, sessionId: string): RunView {
  return {
    id: data.run,
    session_id: sessionId,
    skill: data.skill,
    skill_sha256: data.skill_sha256,
    path: data.path,
    files: data.files,
    invoked_by: data.invoked_by,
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
  };
}

/** The ids of the runs that an event is about. */
export function runsOf({ data }: Event): string[] {
  if ('runs' in data) return data.runs;
  return 'run' in data && data.run !== null ? [data.run] : [];
}

/** A file that is recorded again takes the place of its earlier entry. */
export function mergeOutputs(known: readonly HashedFile[], recorded: readonly HashedFile[]): HashedFile[] {
  const replaced = new Set(recorded.map(({ path }) => path));
  return [...known.filter(({ path }) => !replaced.has(path)), ...recorded];
}

/** Folds an event that is about this run. */
export function evolveRun(run: RunView, event: Event): RunView {
  switch (event.type) {
    case 'run.revised':
      return { ...run, skill_sha256: event.data.skill_sha256, path: event.data.path, files: event.data.files };
    case 'params.resolved':
      return { ...run, params: event.data.params, missing: event.data.missing };
    case 'run.confirmed': {
      const { how, user, host, prompt } = event.data;
      return { ...run, confirmed: { how, user, host, time: event.time, seq: prompt } };
    }
    case 'phase.changed': {
      const consentLapses = event.actor === 'daemon' && event.data.to === 'collecting';
      return { ...run, phase: event.data.to, confirmed: consentLapses ? null : run.confirmed };
    }
    case 'state.saved':
      return { ...run, state: { ...(event.data.cleared ? {} : run.state), ...event.data.values } };
    case 'outputs.recorded':
      return { ...run, outputs: mergeOutputs(run.outputs, event.data.outputs) };
    case 'model.responded': {
      const { usage, cost_usd } = addSpend({ usage: run.usage, cost_usd: run.total_cost_usd }, event.data);
      return { ...run, usage, total_cost_usd: cost_usd };
    }
    case 'run.ended':
      return { ...run, phase: event.data.phase, ended: event.time };
    default:
      return run;
  }
}
