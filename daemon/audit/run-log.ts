// A run's part of its session's log, read without the rest.
import type { LoggedEvent } from '../../shared/events/index.ts';
import type { Results } from '../../shared/protocol/methods.ts';
import type { Caller } from '../caller.ts';
import { type EventStore, type Log, type RunRow, readEvents } from '../store/event-store.ts';
import { findSession, rootOf } from '../store/lookup.ts';
import { decodeEvent } from '../store/stored-event.ts';

async function* eventsAfter(log: Log, session: string, after: number, types?: string[]): AsyncGenerator<LoggedEvent> {
  for await (const page of readEvents(log, session, after, types)) for (const stored of page) yield decodeEvent(stored);
}

/** The prompt of the turn that began it. A log is read only forwards, so this looks ever further back. */
async function promptOf(log: Log, run: RunRow, reach = 64): Promise<number | null> {
  const { session, seq } = run;
  let prompt: number | null = null;
  for await (const event of eventsAfter(log, session, Math.max(0, seq - reach), ['turn.started'])) {
    if (event.seq > seq) break;
    if (event.type === 'turn.started') prompt = event.data.prompt;
  }
  return prompt ?? (reach < seq ? promptOf(log, run, reach * 8) : null);
}

async function* earlierPrompts(log: Log, run: RunRow): AsyncGenerator<LoggedEvent> {
  const values = Object.values(run.view.params).flatMap((param) => [param, ...param.overrode]);
  const cited = new Set([await promptOf(log, run), ...values.map(({ seq }) => seq)]);
  for (const seq of [...cited].flatMap((one) => (one !== null && one < run.seq ? one : [])).sort((a, b) => a - b)) {
    const [stored] = await log.read(run.session, seq - 1);
    if (stored) yield decodeEvent(stored);
  }
}

/** From the event after `after` to the run's end, and again from each resume. */
async function* whileOpen(log: Log, run: RunRow, after: number): AsyncGenerator<LoggedEvent> {
  const { session, view } = run;
  for await (const event of eventsAfter(log, session, after)) {
    yield event;
    if (event.type !== 'run.ended' || event.data.run !== view.id) continue;
    if (event.time === view.ended) return;
    for await (const next of eventsAfter(log, session, event.seq, ['run.resumed']))
      if (next.type === 'run.resumed' && next.data.run === view.id) return yield* whileOpen(log, run, next.seq - 1);
    return;
  }
}

export async function sendRunLog(store: EventStore, run: RunRow, caller: Caller): Promise<Results['run.log']> {
  for (const events of [earlierPrompts(store, run), whileOpen(store, run, run.seq - 1)])
    for await (const event of events) {
      caller.signal.throwIfAborted();
      await caller.send({ kind: 'event', event });
    }
  return { origin: run.view.session_id, root: (await rootOf(store, await findSession(store, run.session))).id };
}
