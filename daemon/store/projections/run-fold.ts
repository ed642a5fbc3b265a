import type { Event } from '../../../shared/events/index.ts';
import { evolveRun, startedRun } from '../../../shared/runs.ts';
import type { RunRow } from '../event-store.ts';

export type RunRecord = RunRow & {
  executing_since: string | null;
  /** The time that it spent executing, once it is `done`. */
  seconds: number | null;
};

export function beginRun(event: Event<'run.started'>, session: string, origin: string): RunRecord {
  const { invocation, blob, phase } = event.data;
  return {
    view: startedRun(event, origin),
    session,
    invocation,
    seq: event.seq,
    blob,
    executing_since: phase === 'executing' ? event.time : null,
    seconds: null,
  };
}

export function foldRun(run: RunRecord, event: Event): RunRecord {
  return { ...run, view: evolveRun(run.view, event), ...changesOf(run, event) };
}

function changesOf(run: RunRecord, event: Event): Partial<RunRecord> {
  switch (event.type) {
    case 'run.revised':
      return { blob: event.data.blob };
    case 'phase.changed':
      return event.actor !== 'model' && event.data.to === 'executing' ? { executing_since: event.time } : {};
    case 'run.ended': {
      const seconds = (Date.parse(event.time) - Date.parse(run.executing_since ?? '')) / 1000;
      return { seconds: event.data.phase === 'done' && seconds >= 0 ? seconds : null };
    }
    default:
      return {};
  }
}
