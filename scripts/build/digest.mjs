import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const DIST = join(ROOT, 'dist');

/** What a build depends on. your_program.sh watches the same list. */
const SOURCES = [
  'client',
  'daemon',
  'shared',
  'migrations',
  'scripts/build',
  'package.json',
  'package-lock.json',
  'tsconfig.json',
];

/** The files at or under a path, in a fixed order and without hidden ones. */
export function filesUnder(path) {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? [path] : [];
  const names = readdirSync(path).filter((name) => !name.startsWith('.'));
  return names.sort().flatMap((name) => filesUnder(join(path, name)));
}

/** Names a build, so that equal sources make equal builds on any machine. */
export function sourceDigest() {
  const hash = createHash('sha256');
  for (const file of SOURCES.flatMap((source) => filesUnder(join(ROOT, source)))) {
    hash.update(`${relative(ROOT, file)}\0`).update(readFileSync(file));
  }
  return hash.digest('hex').slice(0, 16);
}
