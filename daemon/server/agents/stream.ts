import { EVENTS, type LoggedEvent } from '../../../shared/events/index.ts';
import type { Item } from '../../../shared/protocol/methods.ts';
import { type EventStore, readEvents } from '../../store/event-store.ts';
import { decodeEvent } from '../../store/stored-event.ts';

/** The events of a subagent, and of its own, that this event of its parent covers. */
export async function* coveredBy(store: EventStore, { type, data }: LoggedEvent): AsyncGenerator<Item> {
  if (type !== 'agent.progressed' && type !== 'agent.reported') return;
  let model = '';
  for await (const page of readEvents(store, data.agent, data.after)) {
    for (const stored of page) {
      if (stored.seq > data.seq) return;
      const event = decodeEvent(stored);
      // A stretch ends with a reply, so it holds the request too.
      if (event.type === 'model.requested') model = event.data.model;
      yield* coveredBy(store, event);
      if (EVENTS[event.type].streamed)
        yield { kind: 'subagent', call: data.call, session_id: data.agent, model, event };
    }
  }
}
