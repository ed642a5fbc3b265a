import type { Fact } from '../../../shared/events/index.ts';
import { type EventStore, readEvents, type SessionRow } from '../../store/event-store.ts';
import { decodeEvent } from '../../store/stored-event.ts';

/** `owners` are the sessions whose folders it refers to: itself, and its ancestors, whose outputs outlive them. */
type Holdings = { owners: Set<string>; textBlobs: Set<string> };

/** An image is left alone: its bytes spell short words by chance, and a changed one would be refused by a model. */
function textBlobsOf(event: Fact): (string | undefined)[] {
  if (event.type === 'skill.loaded') return [event.data.blob];
  if (event.type === 'prompt.received') return event.data.attachments.map(({ spill }) => spill?.blob);
  return event.type === 'tool.finished' ? [event.data.spill?.blob] : [];
}

export async function holdingsOf(store: EventStore, family: readonly SessionRow[]): Promise<Holdings> {
  const holdings: Holdings = { owners: new Set(), textBlobs: new Set() };
  const types = ['session.created', 'session.forked', 'skill.loaded', 'prompt.received', 'tool.finished'];
  for (const { id } of family) {
    for await (const page of readEvents(store, id, 0, types)) {
      for (const stored of page) {
        holdings.owners.add(stored.origin);
        for (const blob of textBlobsOf(decodeEvent(stored))) if (blob) holdings.textBlobs.add(blob);
      }
    }
  }
  return holdings;
}
