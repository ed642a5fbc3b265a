import { join } from 'node:path';
import { expect, test } from 'vitest';
import { agentStarted, created, createdBy, notice, PERSON } from '../facts.ts';
import { type NewPlace, openForTest, temporaryHome } from '../place.ts';
import { Writer } from '../writer.ts';

const endOf = ({ events }: Writer) => ({ count: events.length, head: events.at(-1)?.hash });
const tombstoneOf = (writer: Writer) => ({
  session_id: writer.id,
  time: expect.any(String),
  ...PERSON,
  ...endOf(writer),
});

export function tombstoneContract(newPlace: NewPlace): void {
  test('heads come from the events, whatever the projections say, and leave out what is staged', async () => {
    const place = await newPlace();
    const store = await place.open();
    const [whole, growing, hidden] = [
      await Writer.begin(store, notice('a')),
      await Writer.begin(store, notice('b')),
      await Writer.begin(store),
    ];
    const fork = await whole.fork();
    await place.tamper(`DELETE FROM sessions; INSERT INTO staged VALUES ('${growing.id}', 1), ('${hidden.id}', 0)`);
    growing.events.pop();
    const expected = [whole, growing, fork].map((one) => ({ id: one.id, ...endOf(one), first: one.events[0] }));
    expect(await store.heads()).toEqual(expected.sort((a, b) => (a.id < b.id ? -1 : 1)));
  });

  test('a tombstone has no content, outlasts a rebuilding of the projections, and is in a backup', async () => {
    const place = await newPlace();
    const store = await place.open();
    const writer = await Writer.begin(store, created('/project', 'a name'), notice('a text'));
    const by = { ...PERSON, by_tool: { session_id: 'other', call: null } };
    await store.delete(writer.id, writer.epoch, by);
    const home = temporaryHome();
    await store.backup(join(home, 'annal.db'));
    await store.close();
    await place.tamper('DROP TABLE sessions');
    for (const next of [await place.open(), await openForTest(home)]) {
      expect(await next.tombstones('')).toEqual([{ ...tombstoneOf(writer), ...by }]);
      expect(await next.tombstones('2999')).toEqual([]);
    }
  });

  test('a subagent gets its tombstone when the last session that names it goes', async () => {
    const store = await (await newPlace()).open();
    const child = await Writer.lease(store);
    const root = await Writer.begin(store, agentStarted(child.id));
    await child.append(createdBy(root.id));
    const fork = await root.fork();
    await store.delete(root.id, root.epoch, PERSON, [child]);
    expect(await store.tombstones('')).toEqual([tombstoneOf(root)]);
    await store.delete(fork.id, fork.epoch, PERSON, [child]);
    expect(new Set(await store.tombstones(''))).toEqual(new Set([root, fork, child].map(tombstoneOf)));
  });

  test('an id that comes back keeps each of its tombstones', async () => {
    const store = await (await newPlace()).open();
    const writer = await Writer.begin(store);
    const first = tombstoneOf(writer);
    await writer.delete();
    writer.events = [];
    await (await writer.import(created(), notice('again'))).delete();
    expect(await store.tombstones('')).toEqual([first, tombstoneOf(writer)]);
  });

  test('a session that is not kept leaves none, nor does its subagent', async () => {
    const store = await (await newPlace()).open();
    const child = await Writer.lease(store);
    const data = { cwd: '/project', name: null, ephemeral: true };
    const root = await Writer.begin(store, { type: 'session.created', actor: 'daemon', data }, agentStarted(child.id));
    await child.append(createdBy(root.id));
    await store.delete(root.id, root.epoch, PERSON, [child]);
    expect([await store.heads(), await store.tombstones('')]).toEqual([[], []]);
  });
}
