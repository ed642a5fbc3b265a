import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { EventStore, LockHolder } from '../../../daemon/store/event-store.ts';
import { created, notice, resumedImport, runEnded, runResumed, runStarted } from '../facts.ts';
import { type NewPlace, openForTest, temporaryHome } from '../place.ts';
import { Writer } from '../writer.ts';

const LOCK = 'deploy-prod';

/** An open run, in a session of its own. */
async function openRun(store: EventStore): Promise<[LockHolder, Writer]> {
  const run = randomUUID().replaceAll('-', '').slice(0, 16);
  const writer = await Writer.begin(store, runStarted({ run }));
  return [{ session: writer.id, run }, writer];
}

export function lockContract(newPlace: NewPlace): void {
  async function held() {
    const place = await newPlace();
    const store = await place.open();
    const [[holder, writer], [rival, rivalWriter]] = [await openRun(store), await openRun(store)];
    expect(await store.takeLock(LOCK, holder)).toEqual(holder);
    return { place, store, holder, writer, rival, rivalWriter };
  }

  test('a lock stays with its holder, who may take it again, and any other name is free', async () => {
    const { store, holder, rival } = await held();
    for (const taker of [rival, holder, rival]) expect(await store.takeLock(LOCK, taker)).toEqual(holder);
    for (const name of ['Deploy-prod', `${LOCK} `, 'deploy-%', `${LOCK}\0`, '锁'.repeat(5000)])
      expect(await store.takeLock(name, rival)).toEqual(rival);
  });

  test('of many takers at once, one gets it and all are told which, each time that it comes free', async () => {
    const store = await (await newPlace()).open();
    const open = new Map(await Promise.all(Array.from({ length: 12 }, () => openRun(store))));
    while (open.size > 0) {
      const told = await Promise.all([...open.keys()].map((taker) => store.takeLock(LOCK, taker)));
      const winner =
        [...open.keys()].find(({ run }) => run === told[0]?.run) ?? expect.unreachable('no open run has it');
      expect(told).toEqual(told.map(() => winner));
      await open.get(winner)?.append(runEnded(winner.run));
      open.delete(winner);
    }
  });

  test.each(['done', 'failed'] as const)(
    'a run that has ended as %s holds none, whatever else is open in its session',
    async (phase) => {
      const { store, holder, writer, rival } = await held();
      await writer.append(runStarted(), runEnded(holder.run, phase));
      expect(await store.takeLock(LOCK, rival)).toEqual(rival);
    },
  );

  test('a resumed run gets its lock back only if no other holds it', async () => {
    const { store, holder, writer, rival, rivalWriter } = await held();
    await writer.append(runEnded(holder.run, 'failed'));
    await store.takeLock(LOCK, rival);
    await writer.append(runResumed(holder.run));
    expect(await store.takeLock(LOCK, holder)).toEqual(rival);
    await rivalWriter.append(runEnded(rival.run));
    expect(await store.takeLock(LOCK, holder)).toEqual(holder);
  });

  test('a run that is resumed just as another takes its lock agrees with that one on who has it', async () => {
    const { store, holder, writer } = await held();
    for (let round = 0; round < 30; round++) {
      const [rival, rivalWriter] = await openRun(store);
      await writer.append(runEnded(holder.run, 'failed'));
      const [first, second] = await Promise.all([
        writer.append(runResumed(holder.run)).then(() => store.takeLock(LOCK, holder)),
        rivalWriter
          .append(...(round % 2 ? [notice('a')] : [notice('a'), notice('b')]))
          .then(() => store.takeLock(LOCK, rival)),
      ]);
      expect(first).toEqual(second);
      await rivalWriter.append(runEnded(rival.run));
      expect(await store.takeLock(LOCK, holder)).toEqual(holder);
    }
  });

  test('a deleted session holds none, even once its id and its run are there again', async () => {
    const { store, holder, writer, rival } = await held();
    await writer.delete();
    writer.events = [];
    await writer.import(created(), runStarted({ run: holder.run }));
    await writer.append(resumedImport('/here'));
    expect(await store.takeLock(LOCK, rival)).toEqual(rival);
  });

  test("a fork's copy of the holder neither has the lock nor keeps it held", async () => {
    const { store, holder, writer, rival } = await held();
    const fork = await writer.fork();
    expect(await store.takeLock(LOCK, { ...holder, session: fork.id })).toEqual(holder);
    await writer.append(runEnded(holder.run));
    expect(await store.takeLock(LOCK, rival)).toEqual(rival);
  });

  test('a holder keeps it when its fork is deleted, or its text is redacted', async () => {
    const { store, holder, writer, rival } = await held();
    await (await writer.fork()).delete();
    await writer.scrub('report');
    expect(await store.takeLock(LOCK, rival)).toEqual(holder);
  });

  test('a holder whose session an import has extended holds it no more', async () => {
    const { store, writer, rival } = await held();
    await writer.import(notice('from elsewhere'));
    expect(await store.takeLock(LOCK, rival)).toEqual(rival);
  });

  test('a lock outlasts a restart and a rebuilding of the projections, and is in a backup', async () => {
    const { place, store, holder, rival } = await held();
    const home = temporaryHome();
    await store.backup(join(home, 'annal.db'));
    await store.close();
    await place.tamper('DROP TABLE runs');
    for (const next of [await place.open(), await openForTest(home)])
      expect(await next.takeLock(LOCK, rival)).toEqual(holder);
  });
}
