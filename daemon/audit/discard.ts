import { rm } from 'node:fs/promises';
import type { Caller } from '../caller.ts';
import type { Host } from './host.ts';

/**
 * The last step of taking text off the disk: drops those of `blobs` that no session needs, with their cached copies,
 * and clears the database's free space. Returns the blobs that were dropped.
 */
export async function discard(
  { store, blobs: cache }: Host,
  blobs: readonly string[],
  caller: Caller,
): Promise<string[]> {
  const dropped = await store.dropUnusedBlobs(blobs);
  for (const blob of dropped) await rm(cache.pathOf(blob), { force: true });
  const warning = await store.purge();
  if (warning) await caller.send({ kind: 'notice', text: warning });
  return dropped;
}
