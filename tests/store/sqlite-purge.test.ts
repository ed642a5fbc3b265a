import { execFileSync } from 'node:child_process';
import Sqlite from 'better-sqlite3';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { hashOf } from './contract/blobs.ts';
import { FOUND, NOT_FOUND, TEXT } from './contract/search.ts';
import { created, prompt, reply, runStarted, spilled } from './facts.ts';
import { sqlitePlace } from './place.ts';
import { Writer } from './writer.ts';

const SECRET = '机密件-zqxjkv';

/** In another process, because closing a file drops all of this one's locks on it. */
function filesHolding(home: string, text: string): string {
  return execFileSync('sh', ['-c', 'grep -rlF -- "$0" . || true', text], { cwd: home, encoding: 'utf8' });
}

async function untilIndexed(file: string): Promise<void> {
  const db = new Sqlite(file, { readonly: true });
  const waiting = db.prepare('SELECT count(*) FROM texts WHERE indexed = 0').pluck();
  await expect.poll(() => waiting.get(), { timeout: 30_000 }).toBe(0);
  db.close();
}

test('search answers the same from the full-text index', async () => {
  const { open, file } = await sqlitePlace();
  const store = await open();
  await Writer.begin(store, prompt(TEXT));
  await untilIndexed(file);
  for (const text of FOUND) expect(await store.search(text), text).toHaveLength(1);
  for (const text of NOT_FOUND) expect(await store.search(text), text).toEqual([]);
});

test.each(['scrub', 'delete'] as const)('after a %s and a purge, no file holds the text', async (removal) => {
  const { open, home, file } = await sqlitePlace();
  const store = await open();
  const output = Buffer.from(SECRET.repeat(2000));
  await store.putBlob(hashOf(output), [output]);
  const writers = [];
  for (let index = 0; index < 60; index++) {
    const text = index % 2 === 0 ? SECRET : 'plain';
    writers.push({ text, writer: await Writer.begin(store, created('/a', `${text} ${index}`)) });
  }
  await writers[0]?.writer.append(spilled(hashOf(output)));
  // Rows of many sizes, coming and going, make SQLite move them from page to page.
  for (const [index, size] of fc.sample(fc.nat(900), { numRuns: 600, seed: 1, unbiased: true }).entries()) {
    const { text, writer } = writers[(size + index) % writers.length] ?? expect.unreachable();
    const padded = `${text}${'.'.repeat(size)}${text}`;
    await store.appendScratch(writer.id, writer.epoch, 1, padded);
    await writer.append(prompt(padded), runStarted({ arguments: padded }), ...(size % 3 === 0 ? [reply(padded)] : []));
  }
  await untilIndexed(file);
  for (const { text, writer } of writers) {
    if (text !== SECRET) continue;
    if (removal === 'delete') await writer.delete();
    else await writer.scrub(SECRET).then(() => writer.scrub(hashOf(output)));
  }
  await store.dropUnusedBlobs([hashOf(output)]);
  expect(await store.purge()).toBeNull();
  // The index holds trigrams, less the bytes that each shares with the one before it.
  for (const text of ['zqxjkv', '密件']) expect(filesHolding(home, text), text).toBe('');
  expect(filesHolding(home, 'plain')).toContain('annal.db');
  expect(await store.check()).toEqual([]);
});

test('a purge also clears the copies that moved rows leave in unused parts of a page', async () => {
  const { open, tamper, home } = await sqlitePlace();
  const store = await open();
  await tamper(`PRAGMA secure_delete = OFF; INSERT INTO imports VALUES ('a', 1), ('${SECRET}', 2), ('b', 3);
    DELETE FROM imports WHERE seq = 2`);
  expect(filesHolding(home, SECRET)).not.toBe('');
  await store.purge();
  expect(filesHolding(home, SECRET)).toBe('');
});

test('a purge that a reader holds back says so', async () => {
  const { open, file } = await sqlitePlace();
  const store = await open();
  const writer = await Writer.begin(store, prompt(SECRET));
  const auditor = new Sqlite(file, { readonly: true }).exec('BEGIN; SELECT count(*) FROM events');
  onTestFinished(() => void auditor.close());
  await writer.delete();
  expect(await store.purge()).toContain('another program is reading');
});
