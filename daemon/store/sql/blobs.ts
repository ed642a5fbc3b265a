import { createHash, randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { failure } from '../../../shared/errors.ts';
import type { Blobs, Leases } from '../event-store.ts';
import type { Database, Engine, Sql } from './engine.ts';
import { insertRows, placeholders } from './statements.ts';

type Bytes = AsyncIterable<Buffer> | Iterable<Buffer>;

const PIECE_BYTES = 512 * 1024;

const UNUSED = ['blob_uses', 'blob_claims']
  .map((table) => `NOT EXISTS (SELECT 1 FROM ${table} WHERE ${table}.sha256 = blobs.sha256)`)
  .join(' AND ');

export function blobsIn({ db, release, sharingRows }: Engine): Blobs & Pick<Leases, 'release'> {
  const claimers = new Set<string>();
  return {
    putBlob: (sha256, bytes) => putBlob(db, sha256, bytes),
    hasBlob: async (sha256) => (await idOf(db, sha256)) !== undefined,
    readBlob: (sha256) => readBlob(db, sha256),
    async claimBlobs(session, hashes) {
      claimers.add(session);
      const claims = [...new Set(hashes)].sort().map((sha256) => ({ session, sha256, claimed: Date.now() }));
      await db.transaction((sql) => insertRows(sql, 'blob_claims', claims, ['session', 'sha256']));
      // It waits for a drop that began before the claim, and so never finds a blob that is on its way out.
      const found = `SELECT sha256 FROM blobs WHERE sha256 IN (${placeholders(hashes)}) ${sharingRows}`;
      const stored = hashes.length > 0 ? await db.all<{ sha256: string }>(found, ...hashes) : [];
      return new Set(stored.map(({ sha256 }) => sha256));
    },
    async release(session, epoch) {
      // One that is left only keeps a blob for longer.
      if (claimers.delete(session)) await db.run('DELETE FROM blob_claims WHERE session = ?', session).catch(() => 0);
      await release(session, epoch);
    },
    async unusedBlobs() {
      const blobs = await db.all<{ sha256: string }>(`SELECT sha256 FROM blobs WHERE sha256 IS NOT NULL AND ${UNUSED}`);
      return blobs.map(({ sha256 }) => sha256);
    },
    dropUnusedBlobs: (candidates) => dropUnusedBlobs(db, candidates),
  };
}

/** Removes the claims, and the half written or half removed blobs, that a crash left from before this time. */
export async function removeUnfinishedBlobs(sql: Sql, before: number): Promise<void> {
  await sql.run('DELETE FROM blob_claims WHERE claimed < ?', before);
  const unfinished = await sql.all<{ id: string }>('SELECT id FROM blobs WHERE sha256 IS NULL AND started < ?', before);
  for (const { id } of unfinished) await removeUnnamed(sql, id);
}

async function idOf(sql: Sql, sha256: string): Promise<string | undefined> {
  const [blob] = await sql.all<{ id: string }>('SELECT id FROM blobs WHERE sha256 = ?', sha256);
  return blob?.id;
}

/** The pieces go in under an id of their own, and get the hash for a name only once they are known to have it. */
async function putBlob(db: Database, sha256: string, bytes: Bytes): Promise<void> {
  const blob = { id: randomUUID(), started: Date.now() };
  const isNew = (await idOf(db, sha256)) === undefined;
  const hash = createHash('sha256');
  let piece = 0;
  try {
    for await (const { data, isLast } of inPieces(bytes)) {
      hash.update(data);
      if (isLast && hash.digest('hex') !== sha256)
        throw failure(`the bytes given for blob ${sha256} have another hash.`);
      if (!isNew) continue;
      await db.transaction(async (sql) => {
        await insertRows(sql, 'blobs', [blob], ['id']);
        await insertRows(sql, 'blob_pieces', [{ blob: blob.id, piece, bytes: data }], ['blob', 'piece']);
        if (isLast && !(await idOf(sql, sha256)))
          await sql.run('UPDATE blobs SET sha256 = ? WHERE id = ?', sha256, blob.id);
      });
      piece++;
      if (!isLast) await setImmediate();
    }
  } finally {
    // It has no name if it failed, or if another writer of the same bytes finished first.
    if (piece > 0) await removeUnnamed(db, blob.id);
  }
}

/** Always ends with a piece marked as the last, which may be empty. */
async function* inPieces(bytes: Bytes): AsyncGenerator<{ data: Buffer; isLast: boolean }> {
  let held: Buffer[] = [];
  let room = PIECE_BYTES;
  for await (let chunk of bytes) {
    while (chunk.length > room) {
      yield { data: Buffer.concat([...held, chunk.subarray(0, room)]), isLast: false };
      [chunk, held, room] = [chunk.subarray(room), [], PIECE_BYTES];
    }
    held.push(chunk);
    room -= chunk.length;
  }
  yield { data: Buffer.concat(held), isLast: true };
}

async function pieceNumbers(sql: Sql, id: string): Promise<number[]> {
  const pieces = await sql.all<{ piece: number }>('SELECT piece FROM blob_pieces WHERE blob = ? ORDER BY piece', id);
  return pieces.map(({ piece }) => piece);
}

async function* readBlob(sql: Sql, sha256: string): AsyncGenerator<Buffer> {
  const missing = (): Error => failure(`blob ${sha256} is not in the store. Run "annal verify" to check the log.`);
  const id = await idOf(sql, sha256);
  if (id === undefined) throw missing();
  for (const piece of await pieceNumbers(sql, id)) {
    if (piece > 0) await setImmediate();
    const [row] = await sql.all<{ bytes: Buffer }>(
      'SELECT bytes FROM blob_pieces WHERE blob = ? AND piece = ?',
      id,
      piece,
    );
    if (!row) throw missing();
    yield row.bytes;
  }
}

async function dropUnusedBlobs(db: Database, candidates: readonly string[]): Promise<string[]> {
  const dropped = [];
  for (const sha256 of candidates) {
    const id = await idOf(db, sha256);
    if (id === undefined) continue;
    const unnamed = await db.transaction(async (sql) => {
      // An update, for its lock: the next statement then sees every claim that has found this blob.
      await sql.run('UPDATE blobs SET started = 0 WHERE id = ?', id);
      return sql.run(`UPDATE blobs SET sha256 = NULL WHERE id = ? AND ${UNUSED}`, id);
    });
    if (unnamed === 0) continue;
    await removeUnnamed(db, id);
    dropped.push(sha256);
  }
  return dropped;
}

async function removeUnnamed(sql: Sql, id: string): Promise<void> {
  if ((await sql.all('SELECT 1 FROM blobs WHERE id = ? AND sha256 IS NULL', id)).length === 0) return;
  for (const piece of await pieceNumbers(sql, id)) {
    await sql.run('DELETE FROM blob_pieces WHERE blob = ? AND piece = ?', id, piece);
    await setImmediate();
  }
  await sql.run('DELETE FROM blobs WHERE id = ?', id);
}
