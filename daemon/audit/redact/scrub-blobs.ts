import type { EventStore } from '../../store/event-store.ts';
import { hashPieces } from '../hash-pieces.ts';
import type { Secret } from './secret.ts';

/** Stores a scrubbed copy of each blob that holds the text. Returns their old hashes, with the new. */
export async function scrubBlobs(
  store: EventStore,
  blobs: Iterable<string>,
  secret: Secret,
): Promise<Map<string, string>> {
  const rehashed = new Map<string, string>();
  for (const blob of blobs) {
    if (!(await secret.isInPieces(store.readBlob(blob)))) continue;
    const scrubbed = (): AsyncIterable<Buffer> => secret.scrubPieces(store.readBlob(blob));
    const hash = await hashPieces(scrubbed());
    if (!(await store.hasBlob(hash))) await store.putBlob(hash, scrubbed());
    rehashed.set(blob, hash);
  }
  return rehashed;
}
