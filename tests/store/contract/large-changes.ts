import { expect, test } from 'vitest';
import { FencedError } from '../../../daemon/store/event-store.ts';
import {
  agentStarted,
  asked,
  created,
  createdBy,
  notice,
  PERSON,
  prompt,
  QUESTION,
  reply,
  resumedImport,
  runStarted,
  stateSaved,
} from '../facts.ts';
import type { NewPlace } from '../place.ts';
import { inPages, readAll, Writer } from '../writer.ts';

const notices = (count: number) => Array.from({ length: count }, (_, index) => notice(`notice ${index}`));

export function largeChangeContract(newPlace: NewPlace): void {
  const open = async () => (await newPlace()).open();

  test("a fork holds its parent's first events unchanged, and then its own", async () => {
    const store = await open();
    const parent = await Writer.begin(store, created('/a', 'parent'), prompt('kept'), ...notices(700), prompt('later'));
    const child = await parent.fork(600);
    await child.append(prompt('own'));
    expect(await readAll(store, child.id)).toEqual(child.events);
    expect(await store.sessions({ id: child.id })).toMatchObject([{ parent: parent.id, name: null, title: 'kept' }]);
    expect(await store.search('later')).toMatchObject([{ session_id: parent.id }]);
  });

  test('a fork that is refused leaves nothing behind', async () => {
    const store = await open();
    const parent = await Writer.begin(store, created('/a', 'taken'), prompt('hello'));
    await expect(parent.fork(2, 'taken')).rejects.toThrow('already in use');
    await expect(parent.fork(3)).rejects.toThrow('has no event 3');
    expect(await store.sessionIds()).toEqual([parent.id]);
  });

  test('an imported session is idle and has no question until it is resumed, and so is a fork of it', async () => {
    const store = await open();
    const writer = await (await Writer.lease(store)).import(
      created('/there'),
      resumedImport('/x'),
      prompt('hi'),
      asked(),
    );
    const dormant = { imported: true, state: 'idle', question: null };
    expect(await readAll(store, writer.id)).toEqual(writer.events);
    expect(await store.sessions()).toMatchObject([dormant]);
    expect(await store.sessions({ questionPrefix: QUESTION })).toEqual([]);
    await writer.append(resumedImport('/here'));
    expect(await store.sessions()).toMatchObject([{ imported: false, cwd: '/here' }]);
    expect(await store.sessions({ id: (await writer.fork(4)).id })).toMatchObject([dormant]);
    expect(await store.sessions({ id: (await writer.fork(5)).id })).toMatchObject([{ imported: false }]);
  });

  test('an import can extend a session and its runs, but only from its end', async () => {
    const store = await open();
    const writer = await Writer.begin(store, runStarted());
    await writer.import(stateSaved({ step: 2 }));
    expect(await store.runs({})).toMatchObject([{ view: { state: { step: 2 } } }]);
    await expect(store.import(writer.adding(inPages(), 2))).rejects.toThrow(FencedError);
  });

  test('an imported session goes without a name that is in use', async () => {
    const store = await open();
    const local = await Writer.begin(store, created('/a', 'work'));
    await (await Writer.lease(store)).import(created('/b', 'work'));
    expect(await store.sessions({ name: 'work' })).toMatchObject([{ id: local.id }]);
  });

  test.each([0, 1])(
    'an import after event %i is unseen, and all undone by a fault, while others write',
    async (after) => {
      const store = await open();
      const other = await Writer.begin(store);
      const target = after === 0 ? await Writer.lease(store) : await Writer.begin(store);
      const expectUnseen = async () => {
        expect(await readAll(store, target.id)).toHaveLength(after);
        expect(await store.sessionIds()).toHaveLength(after + 1);
        expect(await store.search('foreign')).toEqual([]);
        expect(await store.runs({})).toEqual([]);
        expect(await store.findCommand('command')).toBeNull();
      };
      async function* faulty() {
        yield target.seal([prompt('foreign'), runStarted()]);
        await other.append(notice('meanwhile'));
        await expectUnseen();
        throw new Error('line 3 is cut short');
      }
      await expect(store.import(target.adding(faulty(), after))).rejects.toThrow('cut short');
      await expectUnseen();
      expect(await readAll(store, other.id)).toHaveLength(2);
      await target.append(prompt('usable'));
      expect(await readAll(store, target.id)).toEqual(target.events);
    },
  );

  test('a scrub reaches the payloads and all that was derived from them', async () => {
    const store = await open();
    const writer = await Writer.begin(
      store,
      created('/a', 'hunter2'),
      prompt('key hunter2'),
      runStarted({ arguments: 'hunter2' }),
    );
    await writer.append(reply('unrelated'));
    await store.appendScratch(writer.id, writer.epoch, 9, 'hunter2');
    await store.saveSnapshot(writer.id, { seq: 4, build: 'b', state: 'hunter2' });
    await writer.scrub('hunter2');
    expect(await readAll(store, writer.id)).toEqual(writer.events);
    expect(await store.sessions()).toMatchObject([{ name: '[gone]', title: 'key [gone]', lastSeq: 5 }]);
    expect(await store.runs({})).toMatchObject([{ view: { arguments: '[gone]' } }]);
    expect(await store.search('hunter2')).toEqual([]);
    expect(await store.search('[gone]')).toHaveLength(2);
    expect(await store.search('unrelated')).toHaveLength(1);
    expect(await store.readScratch(writer.id, 9)).toBe('');
    expect(await store.loadSnapshot(writer.id, 'b')).toBeNull();
  });

  test('a deleted session is gone, its fork stays, and its id and name are free', async () => {
    const store = await open();
    const parent = await Writer.begin(store, created('/a', 'work'), prompt('past'), ...notices(600));
    const child = await parent.fork(2);
    await parent.delete();
    expect(await store.sessionIds()).toEqual([child.id]);
    expect(await store.search('past')).toMatchObject([{ session_id: child.id }]);
    parent.events = [];
    await parent.append(created('/b', 'work'));
    expect(await readAll(store, parent.id)).toEqual(parent.events);
  });

  test('other sessions are written to while a long one is forked, scrubbed and deleted', async () => {
    const store = await open();
    const long = await Writer.begin(store, prompt('secret'), ...notices(3000));
    const other = await Writer.begin(store);
    for (const change of [() => long.fork(), () => long.scrub('secret'), () => long.delete()]) {
      const changing = change().then(() => 'change');
      await new Promise(setImmediate);
      const appending = other.append(notice('meanwhile')).then(() => 'append');
      expect(await Promise.race([changing, appending])).toBe('append');
      await changing;
    }
  });

  test('a tree is imported whole or not at all, and a subagent is deleted with the last log that names it', async () => {
    const store = await (await newPlace()).open();
    const [root, child] = [await Writer.lease(store), await Writer.lease(store)];
    const [above, below] = [root.seal([created(), agentStarted(child.id)]), child.seal([createdBy(root.id)])];
    const gapped = child.adding(inPages(below, below));
    await expect(store.import(root.adding(inPages(above)), [gapped])).rejects.toThrow('cannot follow');
    expect(await store.sessionIds()).toEqual([]);
    await store.import(root.adding(inPages(above)), [child.adding(inPages(below))]);
    expect(await store.sessions({ namedBy: root.id })).toMatchObject([{ id: child.id, imported: true }]);

    root.events = above;
    const fork = await root.fork();
    await store.delete(root.id, root.epoch, PERSON, [child]);
    expect(await readAll(store, child.id)).toEqual(below);
    await store.delete(fork.id, fork.epoch, PERSON, [child]);
    expect([await store.sessionIds(), await store.sessions()]).toEqual([[], []]);
  });
}
