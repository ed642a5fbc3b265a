// The files that rules deny, found on disk so that they can be mounted over.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { codeOf } from '../../../shared/errors.ts';
import { guardedPlaces, guardsPath, guardsWithin, type Places } from '../../core/permissions/path-pattern.ts';
import { isInside } from '../../files/real-path.ts';

/** Text that the name of whatever the pattern matches first must hold. To test for it is much quicker than to match. */
function clueOf(pattern: string): string {
  const name =
    pattern
      .replace(/(\/\*\*)*\/?$/, '')
      .split('/')
      .at(-1) ?? '';
  return /[\\[{}]|^\.\.?$/.test(name)
    ? ''
    : (name
        .toLowerCase()
        .split(/[*?]/)
        .sort((a, b) => b.length - a.length)[0] ?? '');
}

/**
 * The topmost paths that the patterns match. One that matches at any depth is looked for in `roots`, and any other
 * where it says, if that `isShown`.
 */
export async function findGuarded(
  patterns: readonly string[],
  { roots, isShown, ...places }: Places & { roots: string[]; isShown(path: string): boolean },
): Promise<string[]> {
  const where = { ...places, everyRoad: true };
  const clues = patterns.map(clueOf);
  const found: string[] = [];
  async function search(folder: string, open: number[]): Promise<void> {
    const within = open.filter((index) => guardsWithin(patterns[index] ?? '', folder, where));
    if (within.length === 0) return;
    const entries = await readdir(folder, { withFileTypes: true }).catch((error: unknown) => {
      // A command could open it again.
      if (codeOf(error) === 'EACCES') found.push(folder);
      return [];
    });
    const searches = entries.map((entry) => {
      const [path, name] = [join(folder, entry.name), entry.name.toLowerCase()];
      if (within.some((index) => name.includes(clues[index] ?? '') && guardsPath(patterns[index] ?? '', path, where)))
        return void found.push(path);
      return entry.isDirectory() && entry.name !== '.git' ? search(path, within) : undefined;
    });
    await Promise.all(searches);
  }

  const named = patterns.flatMap((pattern) => guardedPlaces(pattern, where));
  const starts = [...new Set([...roots, ...named.filter((path) => path !== '/' && isShown(path))])];
  const isGuarded = (path: string): boolean => patterns.some((pattern) => guardsPath(pattern, path, where));
  const outermost = starts.filter((start) => !starts.some((other) => other !== start && isInside(start, other)));
  await Promise.all(outermost.map((start) => isGuarded(start) || search(start, [...patterns.keys()])));
  return [...found, ...[...named, ...roots].filter(isGuarded)];
}
