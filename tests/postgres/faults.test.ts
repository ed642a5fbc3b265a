import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { messageOf } from '../../shared/errors.ts';
import { notice } from '../store/facts.ts';
import { openForTest, temporaryHome } from '../store/place.ts';
import { readAll, Writer } from '../store/writer.ts';
import { PASSWORD, query } from './cluster.ts';
import { clusterForFile } from './file-cluster.ts';
import { relayTo } from './relay.ts';

const cluster = await clusterForFile();
const machine = (url: string) => openForTest(temporaryHome(), url);
const errorFrom = (url: string) => machine(url).then(() => 'no error', messageOf);

test.each(['fast', 'crash'] as const)(
  'a %s restart of the server in mid-turn loses and doubles nothing',
  async (how) => {
    const store = await machine(await cluster.createDatabase());
    const writers = [await Writer.begin(store), await Writer.begin(store), await Writer.begin(store)];
    let restarted = false;
    const writing = writers.map(async (writer) => {
      while (!restarted) await writer.append(notice('one'), notice('two'));
      await writer.append(notice('after'));
    });
    await cluster.stop(how);
    await cluster.start();
    restarted = true;
    await Promise.all(writing);
    for (const { id, events } of writers) expect(await readAll(store, id)).toEqual(events);
  },
);

test('a write whose commit went through unheard takes effect once', async () => {
  const relay = await relayTo(await cluster.createDatabase());
  const store = await machine(relay.url);
  const writer = await Writer.lease(store);
  await Promise.all([relay.when('COMMIT', 'lose-reply'), writer.append(notice('once'))]);
  await Promise.all([relay.when('COMMIT', 'lose-reply'), store.appendScratch(writer.id, writer.epoch, 1, 'once')]);
  expect(await readAll(store, writer.id)).toEqual(writer.events);
  expect(await store.readScratch(writer.id, 1)).toBe('once');
});

test('an unreachable server is named without the password, and SQLite does not stand in', async () => {
  const url = await cluster.createDatabase();
  const [running, home] = [await machine(url), temporaryHome()];
  await cluster.stop();
  onTestFinished(() => cluster.start());
  const { host, pathname } = new URL(url);
  for (const attempt of [() => openForTest(home, url), () => running.sessions()]) {
    const message = await attempt().then(() => '', messageOf);
    expect(message).toContain(`cannot reach the PostgreSQL database at ${host}${pathname}`);
    expect(message).not.toContain(PASSWORD);
  }
  expect(readdirSync(home)).not.toContain('annal.db');
});

test.each([
  ['wrong-secret', 'password authentication failed'],
  ['1/secret', 'percent-encoded'],
  ['x#secret', 'percent-encoded'],
])('the password %s is refused without being shown', async (password, cause) => {
  const message = await errorFrom((await cluster.createDatabase()).replace(PASSWORD, password));
  expect(message).toContain(cause);
  expect(message).not.toContain('secret');
});

test('a newer database is refused untouched', async () => {
  const url = await cluster.createDatabase();
  await machine(url);
  await query(url, 'INSERT INTO migrations (version) VALUES (999); DROP TABLE runs');
  expect(await errorFrom(url)).toContain('newer Annal');
  expect(await query(url, "SELECT to_regclass('runs') AS runs")).toEqual([{ runs: null }]);
});

test('a database that is not in UTF-8 is refused', async () => {
  expect(await errorFrom(await cluster.createDatabase('TEMPLATE template0 ENCODING LATIN1'))).toContain('not in UTF-8');
});

test("an ordinary user needs only the schema, and other programs' tables are left alone", async () => {
  const url = await cluster.createDatabase();
  await query(url, `CREATE USER plain PASSWORD '${PASSWORD}'; CREATE TABLE public.sessions AS SELECT 1 AS theirs`);
  const plain = url.replace('annal:', 'plain:');
  expect(await errorFrom(plain)).toContain('should own the database');
  await query(url, 'CREATE SCHEMA annal AUTHORIZATION plain');
  const store = await machine(plain);
  await (await Writer.begin(store)).delete();
  expect(await store.purge()).toContain('write-ahead log');
  expect(await query(url, 'SELECT * FROM public.sessions')).toEqual([{ theirs: 1 }]);
});
