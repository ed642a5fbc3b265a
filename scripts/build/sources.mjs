import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const DIST = join(ROOT, 'dist');

/** What a build depends on. */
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

/** Every file and folder that a build depends on, relative to the root and in a fixed order. */
export const sourcePaths = () => SOURCES.flatMap(pathsFrom);

function pathsFrom(path) {
  const stats = statSync(join(ROOT, path), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats ? [path] : [];
  const names = readdirSync(join(ROOT, path)).filter((name) => !name.startsWith('.'));
  return [`${path}/`, ...names.sort().flatMap((name) => pathsFrom(`${path}/${name}`))];
}

/** Names a build, so that equal sources make equal builds on any machine. */
export function digestOf(paths) {
  const hash = createHash('sha256');
  for (const file of paths.filter((path) => !path.endsWith('/'))) {
    hash.update(`${file}\0`).update(readFileSync(join(ROOT, file)));
  }
  return hash.digest('hex').slice(0, 16);
}
