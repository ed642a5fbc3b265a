import { type Dirent, existsSync, lstatSync, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';

/** A path as it was reached, and with its links resolved. */
export type Place = { path: string; real: string };

const SKIPPED = ['.git', 'node_modules'];

/** What cannot be looked at holds no skill, and must not spoil the scan. */
function orAbsent<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

const isMarkdown = (path: string): boolean => /\.(?:md|markdown)$/i.test(path);

export const inside = (folder: Place, name: string): Place => ({
  path: `${folder.path}/${name}`,
  real: `${folder.real}/${name}`,
});

export function placeOf(path: string): Place | undefined {
  // Most of the folders that are searched do not exist, and an exception costs more than a second call.
  return existsSync(path) ? orAbsent(() => ({ path, real: realpathSync.native(path) })) : undefined;
}

export const childrenOf = (folder: Place): Dirent[] =>
  (orAbsent(() => readdirSync(folder.path, { withFileTypes: true })) ?? []).filter(
    ({ name }) => !SKIPPED.includes(name),
  );

/** The folder that `child` is, or links to. */
export function subfolder(folder: Place, child: Dirent): Place | undefined {
  if (child.isDirectory()) return inside(folder, child.name);
  const target = child.isSymbolicLink() ? placeOf(`${folder.path}/${child.name}`) : undefined;
  return target && orAbsent(() => statSync(target.real))?.isDirectory() ? target : undefined;
}

/** The regular file at `place`. A link is followed only to Markdown, so that a cloned one cannot send off a key file. */
export function regularFile(place: Place): { place: Place; stats: Stats } | undefined {
  const stats = orAbsent(() => lstatSync(place.real, { throwIfNoEntry: false }));
  if (stats?.isFile()) return { place, stats };
  const target = stats?.isSymbolicLink() ? placeOf(place.path) : undefined;
  return target && isMarkdown(target.real) ? regularFile(target) : undefined;
}
