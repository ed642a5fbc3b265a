import { refusal } from '../../../shared/errors.ts';
import type { RunView, SearchHit } from '../../../shared/protocol/views.ts';
import type { EventStore } from '../../store/event-store.ts';
import { rootOf } from '../../store/lookup.ts';
import { sendAllEvents } from '../finding/all-events.ts';
import { isoTime, matchingRuns } from '../finding/run-filter.ts';
import { statsOf } from '../finding/run-stats.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

/** A fork that is not kept has the text that it copied in the index, and is left out. */
async function withRoots(store: EventStore, hits: SearchHit[]): Promise<SearchHit[]> {
  const [roots, hidden] = [new Map<string, string>(), new Set<string>()];
  for (const id of new Set(hits.map(({ session_id }) => session_id)))
    for (const row of await store.sessions({ id })) {
      if (row.ephemeral) hidden.add(id);
      if (row.owner !== null) roots.set(id, (await rootOf(store, row)).id);
    }
  return hits
    .filter(({ session_id }) => !hidden.has(session_id))
    .map((hit) => (roots.has(hit.session_id) ? { ...hit, root: roots.get(hit.session_id) } : hit));
}

/** What looks across all sessions. */
export function findingMethods(runtime: Runtime): Pick<Handlers, 'runs' | 'runs.stats' | 'search' | 'log.all'> {
  const { store } = runtime;
  return {
    async runs({ stream, ...filter }, caller) {
      const all: RunView[] = [];
      for await (const rows of matchingRuns(runtime, filter, caller)) {
        const runs = rows.map(({ view }) => view);
        if (stream) await caller.send({ kind: 'runs', runs });
        else all.push(...runs);
      }
      return all;
    },
    'runs.stats': ({ time_zone, ...filter }, caller) => statsOf(matchingRuns(runtime, filter, caller), time_zone),
    async search({ text }) {
      if (text === '') throw refusal('There is no text to search for.');
      return withRoots(store, await store.search(text));
    },
    'log.all': (params, caller) => sendAllEvents(runtime, { ...params, since: isoTime(params.since) }, caller),
  };
}
