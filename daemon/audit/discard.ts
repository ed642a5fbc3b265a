import { rm } from 'node:fs/promises';
import { BlobCache } from '../files/blob-cache.ts';
import type { Caller } from '../server/method.ts';
import type { Runtime } from '../server/runtime.ts';

/**
 * The last step of taking text off the disk: drops those of `blobs` that no session needs, with their cached copies,
 * and clears the database's free space. Returns the blobs that were dropped.
 */
export async function discard({ store, home }: Runtime, blobs: readonly string[], caller: Caller): Promise<string[]> {
  const cache = new BlobCache(store, home);
  const dropped = await store.dropUnusedBlobs(blobs);
  for (const blob of dropped) await rm(cache.pathOf(blob), { force: true });
  const warning = await store.purge();
  if (warning) await caller.send({ kind: 'notice', text: warning });
  return dropped;
}
