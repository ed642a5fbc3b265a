import { createHash } from 'node:crypto';
import { type BigIntStats, createReadStream, statSync } from 'node:fs';

const CACHED_FILES = 2000;
/** File times are coarse, so a file changed this recently could change again and look the same. */
const SETTLED_MS = 2000;

const cache = new Map<string, string>();

export const sha256 = (data: string | Uint8Array): string => createHash('sha256').update(data).digest('hex');

const versionOf = ({ dev, ino, size, mtimeNs, ctimeNs }: BigIntStats): string =>
  [dev, ino, size, mtimeNs, ctimeNs].join();

/** Rejects anything but a regular file: a pipe or a device may never end. */
export async function hashFile(path: string): Promise<string> {
  const stats = statSync(path, { bigint: true });
  if (!stats.isFile()) throw new Error(`${path} is not a regular file.`);
  const version = versionOf(stats);
  const known = cache.get(version);
  if (known) return known;

  const settled = Date.now() - Number(stats.ctimeMs) > SETTLED_MS;
  const digest = await hashPieces(createReadStream(path, { highWaterMark: 256 * 1024 }));
  if (cache.size >= CACHED_FILES) cache.clear();
  if (settled) cache.set(version, digest);
  return digest;
}

export async function hashPieces(pieces: AsyncIterable<Buffer>): Promise<string> {
  const hash = createHash('sha256');
  for await (const piece of pieces) hash.update(piece);
  return hash.digest('hex');
}
