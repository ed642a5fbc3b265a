import { copyFileSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { openFile } from '../../daemon/store/sqlite/file.ts';
import { notice, prompt } from './facts.ts';
import { sqlitePlace } from './place.ts';
import { readAll, Writer } from './writer.ts';

async function closedDatabase() {
  const place = await sqlitePlace();
  const store = await place.open();
  const { id } = await Writer.begin(
    store,
    prompt('销售'),
    ...Array.from({ length: 200 }, () => notice('x'.repeat(500))),
  );
  await store.close();
  return { ...place, id };
}

test('the file is private, durable, and holds readable text', async () => {
  const { file } = await closedDatabase();
  const db = await openFile(file);
  onTestFinished(() => db.close());
  expect(await db.all('SELECT * FROM pragma_journal_mode, pragma_synchronous, pragma_secure_delete')).toEqual([
    { journal_mode: 'wal', synchronous: 2, secure_delete: 1 },
  ]);
  expect(await db.all("SELECT payload ->> 'text' AS text FROM events WHERE seq = 2")).toEqual([{ text: '销售' }]);
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test.each<[string, (file: string) => void, string]>([
  ['empty', (file) => truncateSync(file, 0), 'is damaged'],
  ['one byte long', (file) => truncateSync(file, 1), 'is damaged'],
  ['cut in half', (file) => truncateSync(file, statSync(file).size / 2), 'is damaged'],
  ['short of a few bytes', (file) => truncateSync(file, statSync(file).size - 100), 'is damaged'],
  ['no database', (file) => writeFileSync(file, 'text '.repeat(2000)), 'is damaged'],
  ["another program's", (file) => new Sqlite(file).exec('DROP TABLE events').close(), 'holds no Annal log'],
  ['newer', (file) => new Sqlite(file).exec('PRAGMA user_version = 999').close(), 'newer Annal'],
])('a file that is %s is refused by name, and left as it is', async (_, spoil, cause) => {
  const { file, open } = await closedDatabase();
  spoil(file);
  const before = readFileSync(file);
  await expect(open()).rejects.toThrow(new RegExp(`annal.db.*${cause}`));
  expect(readFileSync(file).equals(before)).toBe(true);
});

test("a crashed newer daemon's write-ahead log is left as it is, with or without its database", async () => {
  const [source, { file, open }] = [await closedDatabase(), await sqlitePlace()];
  const newer = new Sqlite(source.file).exec('PRAGMA user_version = 999');
  for (const suffix of ['', '-wal']) copyFileSync(source.file + suffix, file + suffix);
  newer.close();
  const wal = readFileSync(`${file}-wal`);
  await expect(open()).rejects.toThrow('newer Annal');
  rmSync(file);
  await expect(open()).rejects.toThrow('is missing');
  expect(readFileSync(`${file}-wal`).equals(wal)).toBe(true);
});

test('damage deep in the file is found by a check, and named by the read that meets it', async () => {
  const { file, open, id } = await closedDatabase();
  const bytes = readFileSync(file);
  const page = bytes.lastIndexOf('x'.repeat(500)) & ~4095;
  writeFileSync(file, bytes.fill(0xff, page, page + 4096));
  const store = await open();
  expect(await store.check()).not.toEqual([]);
  await expect(readAll(store, id)).rejects.toThrow('is damaged');
});

test('a write with no room says so, keeps nothing of itself, and succeeds once there is room', async () => {
  const db = await openFile((await closedDatabase()).file);
  onTestFinished(() => db.close());
  const write = () =>
    db.transaction(async (sql) => {
      await sql.run("INSERT INTO imports VALUES ('session', 1)");
      return sql.run("INSERT INTO blob_pieces VALUES ('blob', 0, zeroblob(1000000))");
    });
  await db.script('PRAGMA max_page_count = 1');
  await expect(write()).rejects.toThrow('the disk is full');
  await db.script('PRAGMA max_page_count = 1000000');
  expect(await write()).toBe(1);
});
