import { blobsOf } from '../../shared/events/index.ts';
import type { StoredEvent } from '../store/stored-event.ts';
import { tryDecode } from './try-decode.ts';

/** Adds the blobs that an event names to `found`, each with the `seq` that named it first. */
export function collectBlobs(found: Map<string, number>, stored: StoredEvent): void {
  // Few events name a blob, and decoding the others would double the time that a pass over the log takes.
  const event = stored.payload.includes('"blob"') ? tryDecode(stored) : null;
  for (const blob of event ? blobsOf(event) : []) if (!found.has(blob)) found.set(blob, stored.seq);
}
