// Characters and file names that look the same to whoever types them.
import { existsSync } from 'node:fs';
import { opendir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { LONGEST_PATH } from './real-path.ts';

export const plainSpelling = (text: string): string =>
  text
    .normalize('NFD')
    .replace(/\p{Zs}/gu, ' ')
    .replace(/\p{Cf}/gu, '')
    .replace(/[‘’‚ʼ]/g, "'")
    .replace(/[“”„]/g, '"')
    .replace(/[‐-―−]/g, '-');

/** A folder's names by their plain spelling. Null where several share one, since a choice would be a guess. */
type Listing = Map<string, string | null>;

async function list(folder: string): Promise<Listing> {
  const listing: Listing = new Map();
  for await (const { name } of await opendir(folder, { bufferSize: 1024 })) {
    const plain = plainSpelling(name);
    listing.set(plain, listing.has(plain) ? null : name);
  }
  return listing;
}

/** Finds the existing path that an absolute one stands for: itself, or its one look-alike. It lists each folder once. */
export function pathFinder(): (path: string) => Promise<string | null> {
  const listings = new Map<string, Listing | null>();
  return async function find(path): Promise<string | null> {
    if (existsSync(path)) return path;
    const folder = path.length > LONGEST_PATH || path === dirname(path) ? null : await find(dirname(path));
    if (folder === null) return null;
    if (existsSync(join(folder, basename(path)))) return join(folder, basename(path));
    if (!listings.has(folder)) listings.set(folder, await list(folder).catch(() => null));
    const name = listings.get(folder)?.get(plainSpelling(basename(path)));
    return name ? join(folder, name) : null;
  };
}
