import { expect, test, vi } from 'vitest';
import { FencedError, type Signal } from '../../daemon/store/event-store.ts';
import { notice } from '../store/facts.ts';
import { openForTest, temporaryHome } from '../store/place.ts';
import { readAll, Writer } from '../store/writer.ts';
import { query } from './cluster.ts';
import { clusterForFile } from './file-cluster.ts';
import { relayTo } from './relay.ts';

const cluster = await clusterForFile();
const machine = (url: string) => openForTest(temporaryHome(), url);
const PATIENT = { timeout: 30_000, interval: 100 };

test('a session has one holder until it is released, and each holder has a later epoch', async () => {
  const url = await cluster.createDatabase();
  const [first, second] = [await machine(url), await machine(url)];
  const writer = await Writer.begin(first);
  expect(await first.acquire(writer.id)).toBe(writer.epoch);
  expect(await second.acquire(writer.id)).toBeNull();
  await first.release(writer.id, writer.epoch);
  expect(await first.holds(writer.id, writer.epoch)).toBe(false);
  expect(await second.acquire(writer.id)).toBeGreaterThan(writer.epoch);
  await first.release(writer.id, writer.epoch);
  expect(await first.acquire(writer.id)).toBeNull();
  await second.close();
  expect(await first.acquire(writer.id)).not.toBeNull();
});

test('daemons that start together migrate once, and one of them wins a session', async () => {
  const url = await cluster.createDatabase();
  const stores = await Promise.all([1, 2, 3, 4].map(() => machine(url)));
  const epochs = await Promise.all(stores.map((store) => store.acquire('contested')));
  expect(epochs.filter((epoch) => epoch !== null)).toHaveLength(1);
});

test('a lapsed lease allows no write of any kind, even before another daemon takes it', async () => {
  const url = await cluster.createDatabase();
  const store = await machine(url);
  const writer = await Writer.begin(store, notice('text'));
  const before = writer.events;
  await query(url, 'UPDATE leases SET expires = now()');
  expect(await store.holds(writer.id, writer.epoch)).toBe(false);
  const writes = [
    () => writer.append(notice('late')),
    () => store.appendScratch(writer.id, writer.epoch, 1, 'late'),
    () => writer.import(notice('late')),
    () => writer.scrub('text'),
    () => writer.delete(),
  ];
  for (const write of writes) await expect(write()).rejects.toThrow(FencedError);
  expect(await readAll(store, writer.id)).toEqual(before);
});

test('a held lease is renewed in the background', async () => {
  const url = await cluster.createDatabase();
  await Writer.lease(await machine(url));
  const expiry = async () => Number((await query(url, 'SELECT expires FROM leases'))[0]?.expires);
  await expect.poll(expiry, PATIENT).toBeGreaterThan(await expiry());
});

test("a daemon restarted in the same home takes its predecessor's lease at once, and fences it", async () => {
  const [home, url] = [temporaryHome(), await cluster.createDatabase()];
  const writer = await Writer.begin(await openForTest(home, url));
  expect(await (await openForTest(home, url)).acquire(writer.id)).toBeGreaterThan(writer.epoch);
  await expect(writer.append(notice('late'))).rejects.toThrow(FencedError);
});

test('a daemon that freezes halfway through a write loses its locks with its lease, and writes nothing', async () => {
  const url = await cluster.createDatabase();
  const relay = await relayTo(url);
  const [frozen, other] = [await machine(relay.url), await machine(url)];
  const writer = await Writer.begin(frozen);
  const freezing = relay.when('stale', 'freeze');
  const stale = writer.append(notice('stale')).catch((error) => error);
  await freezing;
  const heir = await vi.waitFor(() => Writer.lease(other, writer.id), PATIENT);
  heir.events = [...writer.events];
  await heir.append(notice('fresh'));
  relay.reset();
  expect(await stale).toBeInstanceOf(Error);
  expect(await readAll(frozen, writer.id)).toEqual(heir.events);
});

test('other daemons hear of writes and signals, also after their connections broke, and the sender does not', async () => {
  const url = await cluster.createDatabase();
  const relay = await relayTo(url);
  const [sender, receiver] = [await machine(url), await machine(relay.url)];
  const heard: Signal[] = [];
  const echoed = vi.fn();
  receiver.onSignal((signal) => heard.push(signal));
  sender.onSignal(echoed);
  const { id } = await Writer.begin(sender);
  await expect.poll(() => heard, PATIENT).toEqual([{ session: id, kind: 'changed' }]);
  relay.reset();
  await vi.waitFor(async () => {
    const request = { user: 'ana', host: 'laptop', prompt: 2, cause: 'cancel' } as const;
    await sender.signal({ session: id, kind: 'cancel', command: 'c1', request });
    expect(heard).toContainEqual({ session: id, kind: 'cancel', command: 'c1', request });
  }, PATIENT);
  expect(echoed).not.toHaveBeenCalled();
});
