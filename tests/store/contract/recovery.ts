import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import type { EventStore } from '../../../daemon/store/event-store.ts';
import { asked, created, prompt, reply, runEnded, runStarted, spilled } from '../facts.ts';
import { type NewPlace, openForTest, temporaryHome } from '../place.ts';
import { readAll, Writer } from '../writer.ts';
import { hashOf } from './blobs.ts';

const OUTPUT = Buffer.from('output');

async function fill(store: EventStore): Promise<void> {
  await store.putBlob(hashOf(OUTPUT), [OUTPUT]);
  const writer = await Writer.begin(
    store,
    created('/a', 'work'),
    prompt('tide secret'),
    runStarted(),
    spilled(hashOf(OUTPUT)),
  );
  writer.seconds = 3;
  await writer.append(reply('tide'), runEnded(), asked());
  await writer.scrub('secret');
  await writer.fork(5, 'copy');
  await (await Writer.lease(store)).import(created('/b', 'work'), prompt('tide'));
}

async function everythingIn(store: EventStore) {
  const ids = await store.sessionIds();
  return {
    events: await Promise.all(ids.map((id) => readAll(store, id))),
    unused: await store.unusedBlobs(),
    output: await buffer(store.readBlob(hashOf(OUTPUT))),
    sessions: await store.sessions(),
    runs: await store.runs({}),
    median: await store.medianSeconds('report'),
    hits: await store.search('tide'),
  };
}

export function recoveryContract(newPlace: NewPlace): void {
  test.each([
    'DROP TABLE sessions; DROP TABLE runs; DROP TABLE texts; DROP TABLE blob_uses; DROP TABLE snapshots',
    'DROP TABLE runs',
    'DELETE FROM sessions',
    "UPDATE sessions SET title = 'stale'; DELETE FROM projections",
  ])('projections are rebuilt from the log after: %s', async (statements) => {
    const place = await newPlace();
    const store = await place.open();
    await fill(store);
    const before = await everythingIn(store);
    await store.close();
    await place.tamper(statements);
    expect(await everythingIn(await place.open())).toEqual(before);
  });

  test('tampered and missing events stop neither a rebuild nor a read', async () => {
    const place = await newPlace();
    const first = await place.open();
    const { id } = await Writer.begin(first, prompt('one'), prompt('two'), prompt('three'));
    await first.close();
    await place.tamper(
      `UPDATE events SET payload = '{not json' WHERE seq < 3; DELETE FROM events WHERE seq = 3; DROP TABLE runs`,
    );
    const store = await place.open();
    expect(await readAll(store, id)).toMatchObject([{ payload: '{not json' }, { seq: 2 }, { seq: 4 }]);
    expect(await store.sessions()).toMatchObject([{ id, lastSeq: 4 }]);
    expect(await store.search('three')).toHaveLength(1);
  });

  test('an import that a crash cut short is cleared away', async () => {
    const place = await newPlace();
    const first = await place.open();
    const writer = await Writer.begin(first);
    await new Promise<void>((crash) => {
      async function* stalled() {
        yield writer.seal([prompt('foreign')]);
        crash();
        await new Promise(() => {});
      }
      void first.import(writer.adding(stalled(), 1));
    });
    await first.close();
    const store = await place.open();
    await place.tamper('DELETE FROM staged');
    expect(await readAll(store, writer.id)).toEqual(writer.events);
  });

  test('a backup is a private SQLite database that holds everything, and replaces no file', async () => {
    const store = await (await newPlace()).open();
    await fill(store);
    const home = temporaryHome();
    const file = join(home, 'annal.db');
    await store.backup(file);
    await expect(store.backup(file)).rejects.toThrow('already exists');
    await expect(store.backup(join(home, 'absent', 'annal.db'))).rejects.toThrow('cannot create');
    expect(readdirSync(home)).toEqual(['annal.db']);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    const restored = await openForTest(home);
    expect(await everythingIn(restored)).toEqual(await everythingIn(store));
    expect([...(await store.check()), ...(await restored.check())]).toEqual([]);
  });
}
