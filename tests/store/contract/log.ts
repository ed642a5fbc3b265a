import { expect, test } from 'vitest';
import { FencedError } from '../../../daemon/store/event-store.ts';
import { created, notice, prompt, reply, runStarted, stateSaved } from '../facts.ts';
import type { NewPlace } from '../place.ts';
import { readAll, Writer } from '../writer.ts';

export function logContract(newPlace: NewPlace): void {
  const open = async () => (await newPlace()).open();

  test('events come back byte for byte after a restart, whatever text they hold', async () => {
    const place = await newPlace();
    const first = await place.open();
    const odd = 'nul\0 half\ud800 销售 😀 \\u0000 $1 ?';
    const { id, events } = await Writer.begin(
      first,
      created(odd, odd),
      prompt(odd),
      runStarted({ skill: odd }),
      reply(odd),
    );
    await first.close();
    const store = await place.open();
    expect(await readAll(store, id)).toEqual(events);
    expect(await store.sessionIds()).toEqual([id]);
    expect(await store.sessions({ name: odd, cwd: odd })).toHaveLength(1);
    expect(await store.runs({ skill: odd })).toMatchObject([{ view: { skill: odd } }]);
  });

  test('a read starts after a seq, and can keep to some types', async () => {
    const store = await open();
    const { id, events } = await Writer.begin(store, prompt('one'), reply('two'), prompt('three'));
    expect(await store.read(id, 2)).toEqual(events.slice(2));
    expect(await store.read(id, 0, ['prompt.received'])).toEqual([events[1], events[3]]);
    expect(await store.read(id, 0, [])).toEqual([]);
    expect(await store.read(id, Number.MAX_SAFE_INTEGER)).toEqual([]);
  });

  test('pages are bounded in count and in bytes, and an oversized event comes alone', async () => {
    const store = await open();
    const many = await Writer.begin(store, ...Array.from({ length: 1200 }, () => notice('small')));
    const large = await Writer.begin(store, notice('x'.repeat(3_000_000)), notice('y'.repeat(3_000_000)));
    expect((await store.read(many.id, 0)).length).toBeLessThan(1200);
    expect(await readAll(store, many.id)).toEqual(many.events);
    expect((await store.read(large.id, 1)).map(({ seq }) => seq)).toEqual([2]);
  });

  test('of two appends at one seq, only the first is written', async () => {
    const store = await open();
    const writer = await Writer.begin(store);
    const [first, second] = await Promise.allSettled([writer.append(notice('first')), writer.append(notice('second'))]);
    expect(first.status).toBe('fulfilled');
    expect(second).toMatchObject({ reason: expect.any(FencedError) });
    expect(await readAll(store, writer.id)).toEqual(writer.events);
  });

  test('an id or a name that is in use is refused', async () => {
    const store = await open();
    const writer = await Writer.begin(store, created('/a', 'taken'));
    await expect(store.append(writer.id, 0, writer.epoch, writer.events)).rejects.toMatchObject({ code: 'refused' });
    await expect(Writer.begin(store, created('/b', 'taken'))).rejects.toThrow('"taken" is already in use');
    expect(await store.sessionIds()).toEqual([writer.id]);
  });

  test('of sessions created at once under one name, one gets it', async () => {
    const store = await open();
    const results = await Promise.allSettled([1, 2, 3, 4].map(() => Writer.begin(store, created('/a', 'wanted'))));
    const refusals = results.flatMap((result) => (result.status === 'rejected' ? [result.reason.code] : []));
    expect(refusals).toEqual(['refused', 'refused', 'refused']);
  });

  test('a batch with a gap, or with text that could not be kept exactly, writes nothing', async () => {
    const store = await open();
    const writer = await Writer.begin(store);
    const gapped = writer.seal([notice('a'), notice('b'), notice('c')]).toSpliced(1, 1);
    await expect(store.append(writer.id, 1, writer.epoch, gapped)).rejects.toThrow('event 4 cannot follow event 2');
    writer.command = 'nul\0';
    await expect(writer.append(notice('a'))).rejects.toThrow('cannot be stored');
    expect(await readAll(store, writer.id)).toHaveLength(1);
  });

  test("a client's command is found where it first took effect, not in a fork's copy", async () => {
    const store = await open();
    const writer = await Writer.begin(store, runStarted(), stateSaved({}, 'model'));
    writer.command = 'ask';
    await writer.append(notice('before'), prompt('hello'), stateSaved({}));
    writer.command = 'save';
    await writer.append(stateSaved({ step: 1 }));
    await writer.fork();
    expect(await store.findCommand('ask')).toMatchObject({ origin: writer.id, seq: 5 });
    expect(await store.findCommand('save')).toMatchObject({ origin: writer.id, seq: 7 });
    expect(await store.findCommand('command')).toBeNull();
    await writer.delete();
    expect(await store.findCommand('ask')).toBeNull();
  });
}
