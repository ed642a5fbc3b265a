import { describe } from 'vitest';
import type { NewPlace } from '../place.ts';
import { blobContract } from './blobs.ts';
import { largeChangeContract } from './large-changes.ts';
import { lockContract } from './locks.ts';
import { logContract } from './log.ts';
import { projectionContract } from './projections.ts';
import { recoveryContract } from './recovery.ts';
import { searchContract } from './search.ts';
import { tombstoneContract } from './tombstones.ts';

/** What every engine must do. */
export function storeContract(newPlace: NewPlace): void {
  describe('the log', () => logContract(newPlace));
  describe('forks, imports, scrubs and deletes', () => largeChangeContract(newPlace));
  describe('sessions and runs', () => projectionContract(newPlace));
  describe('locks', () => lockContract(newPlace));
  describe('heads and tombstones', () => tombstoneContract(newPlace));
  describe('search', () => searchContract(newPlace));
  describe('blobs, scratch text and snapshots', () => blobContract(newPlace));
  describe('recovery', () => recoveryContract(newPlace));
}
