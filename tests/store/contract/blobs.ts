import { createHash, randomBytes } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { notice, prompt, reply, spilled } from '../facts.ts';
import type { NewPlace } from '../place.ts';
import { Writer } from '../writer.ts';

export const hashOf = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

export function blobContract(newPlace: NewPlace): void {
  const open = async () => (await newPlace()).open();

  test.each([0, 10, 512 * 1024, 1_300_000])(
    'a blob of %i bytes comes back whole, however many write it',
    async (size) => {
      const store = await open();
      const bytes = randomBytes(size);
      const put = () => store.putBlob(hashOf(bytes), [bytes.subarray(0, 7), bytes.subarray(7)]);
      await Promise.all([put(), put()]);
      await put();
      expect(hashOf(await buffer(store.readBlob(hashOf(bytes))))).toBe(hashOf(bytes));
    },
  );

  test('a blob cannot be read before it is whole, nor stored under a wrong hash', async () => {
    const store = await open();
    const bytes = randomBytes(1_300_000);
    async function* cutShort() {
      yield bytes.subarray(0, 1_200_000);
      expect(await store.hasBlob(hashOf(bytes))).toBe(false);
    }
    await expect(store.putBlob(hashOf(bytes), cutShort())).rejects.toThrow('another hash');
    await expect(buffer(store.readBlob(hashOf(bytes)))).rejects.toThrow('is not in the store');
  });

  test('a blob is dropped only when no session refers to it', async () => {
    const store = await open();
    const blob = hashOf(Buffer.from('output'));
    await store.putBlob(blob, [Buffer.from('output')]);
    const parent = await Writer.begin(store, spilled(blob), spilled(blob));
    const child = await parent.fork();
    await parent.delete();
    expect(await store.unusedBlobs()).toEqual([]);
    expect(await store.dropUnusedBlobs([blob])).toEqual([]);
    await child.delete();
    expect(await store.unusedBlobs()).toEqual([blob]);
    expect(await store.dropUnusedBlobs([blob, 'f'.repeat(64)])).toEqual([blob]);
    expect(await store.hasBlob(blob)).toBe(false);
  });

  test('a blob that a session has found or stored outlasts a drop, until its lease is released', async () => {
    const store = await open();
    const writer = await Writer.lease(store);
    const [found, fresh] = [Buffer.from('found'), Buffer.from('fresh')];
    await store.putBlob(hashOf(found), [found]);
    const doomed = await store.unusedBlobs();
    expect(await store.claimBlobs(writer.id, [found, fresh, found].map(hashOf))).toEqual(new Set([hashOf(found)]));
    await store.putBlob(hashOf(fresh), [fresh]);
    expect(await store.dropUnusedBlobs([...doomed, hashOf(fresh)])).toEqual([]);
    await store.release(writer.id, writer.epoch);
    expect(await store.unusedBlobs()).toHaveLength(2);
  });

  test('a claim that races a drop either keeps the blob or is told that it is gone', async () => {
    const store = await open();
    for (let round = 0; round < 30; round++) {
      const bytes = Buffer.from(`round ${round}`);
      await store.putBlob(hashOf(bytes), [bytes]);
      const claim = async () => {
        for (let wait = 0; wait < round % 6; wait++) await store.hasBlob('');
        return (await store.claimBlobs('session', [hashOf(bytes)])).size > 0;
      };
      const [, kept] = await Promise.all([store.dropUnusedBlobs([hashOf(bytes)]), claim()]);
      expect(await store.hasBlob(hashOf(bytes))).toBe(kept);
    }
  });

  test('scratch text is kept exactly, even when split inside a character, until its reply ends', async () => {
    const store = await open();
    const writer = await Writer.begin(store);
    for (const piece of ['a\0', '\ud83d', '\ude00']) await store.appendScratch(writer.id, writer.epoch, 1, piece);
    await writer.append(notice('meanwhile'));
    expect(await store.readScratch(writer.id, 1)).toBe('a\0😀');
    expect(await store.readScratch(writer.id, 2)).toBe('');
    await writer.append(reply('done'));
    expect(await store.readScratch(writer.id, 1)).toBe('');
  });

  test('a snapshot serves only its own build, and one from before a scrub or delete is ignored', async () => {
    const store = await open();
    const writer = await Writer.begin(store, prompt('secret'));
    const saved = async (seq: number) => {
      await store.saveSnapshot(writer.id, { seq, build: 'one', state: Buffer.from('{}') });
      return store.loadSnapshot(writer.id, 'one');
    };
    expect(await saved(2)).toEqual({ seq: 2, build: 'one', state: Buffer.from('{}') });
    expect(await store.loadSnapshot(writer.id, 'two')).toBeNull();
    await writer.scrub('secret');
    expect(await saved(2)).toBeNull();
    expect(await saved(3)).toMatchObject({ seq: 3 });
    await writer.delete();
    expect(await saved(3)).toBeNull();
  });
}
