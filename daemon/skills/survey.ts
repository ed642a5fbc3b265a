import { type Dirent, existsSync, lstatSync, readdirSync, realpathSync, type Stats } from 'node:fs';
import { dirname } from 'node:path';
import { inSlices, type Work } from '../files/pace.ts';

/** A path as it was reached, and with its links resolved. */
export type SkillPath = { path: string; real: string };

/** What changes when a file, or a folder's list of names, does. */
export type Stamp = Pick<Stats, 'ino' | 'size' | 'mtimeMs' | 'ctimeMs'>;

const SKIPPED = ['.git', 'node_modules'];
const QUIETLY = { throwIfNoEntry: false };

/** What cannot be looked at holds no skill, and must not spoil the scan. */
function orAbsent<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

const statsOf = (path: string): Stats | undefined => orAbsent(() => lstatSync(path, QUIETLY));

export const inside = (folder: SkillPath, name: string): SkillPath => ({
  path: `${folder.path}/${name}`,
  real: `${folder.real}/${name}`,
});

export function placeOf(path: string): SkillPath | undefined {
  // Most of the folders that are searched do not exist, and an exception costs more than a second call.
  return existsSync(path) ? orAbsent(() => ({ path, real: realpathSync.native(path) })) : undefined;
}

/** A second edit within one tick of the file system's clock leaves the same times, so a fresh file has no stamp. */
export function stampOf({ ino, size, mtimeMs, ctimeMs }: Stats): Stamp | undefined {
  const tick = ctimeMs % 1000 === 0 ? 2000 : 20;
  return Date.now() - ctimeMs > tick ? { ino, size, mtimeMs, ctimeMs } : undefined;
}

export const isSame = (a: Stamp | undefined, b: Stamp | undefined): boolean =>
  a?.ctimeMs === b?.ctimeMs && a?.mtimeMs === b?.mtimeMs && a?.size === b?.size && a?.ino === b?.ino;

/** Looks at the disk and keeps what it saw, since to see that nothing has changed is far cheaper than to walk it again. */
export class Survey {
  /** As each was first seen, by its real path. */
  readonly #files = new Map<string, Stamp | undefined>();
  readonly #links: { path: string; real: string | undefined }[] = [];
  #isCertain = true;

  /** Of a link itself, not of its target. */
  stats({ real }: SkillPath): Stats | undefined {
    const stats = statsOf(real);
    const stamp = stats && stampOf(stats);
    if (stats && !stamp) this.#isCertain = false;
    // What is absent cannot appear without a change to its folder.
    const isCovered = this.#files.has(real) || (!stats && this.#files.has(dirname(real)));
    if (!isCovered) this.#files.set(real, stamp);
    return stats;
  }

  children(folder: SkillPath): Dirent[] {
    const isFolder = this.stats(folder)?.isDirectory();
    const children = isFolder ? orAbsent(() => readdirSync(folder.real, { withFileTypes: true })) : [];
    if (!children) this.#isCertain = false;
    return (children ?? []).filter(({ name }) => !SKIPPED.includes(name));
  }

  follow(path: string): SkillPath | undefined {
    const target = placeOf(path);
    this.#links.push({ path, real: target?.real });
    return target;
  }

  /** What is at a path below `folder`, with its links followed. */
  reach(folder: SkillPath, relative: string): { place: SkillPath; stats: Stats } | undefined {
    const [name = '', ...rest] = relative.split('/');
    let place: SkillPath | undefined = name ? inside(folder, name) : folder;
    let stats = this.stats(place);
    if (stats?.isSymbolicLink()) {
      place = this.follow(place.path);
      stats = place && this.stats(place);
    }
    if (!place || !stats) return undefined;
    return rest.length > 0 ? this.reach(place, rest.join('/')) : { place, stats };
  }

  /** Whether the same looks would find the same again. */
  *stillHolds(): Work<boolean> {
    if (!this.#isCertain) return false;
    for (const [real, stamp] of this.#files) {
      if (!isSame(stamp, statsOf(real))) return false;
      yield;
    }
    for (const { path, real } of this.#links) {
      if (placeOf(path)?.real !== real) return false;
      yield;
    }
    return true;
  }
}

const MOST_SURVEYS = 8;

/** What the latest surveys of one kind found. */
export class SurveyCache<T> {
  /** The latest last. */
  readonly #known = new Map<string, { disk: Survey; found: T }>();

  /** It calls `look` only if the disk has changed. `inputs` is all else that the result depends on, as JSON. */
  async of(inputs: unknown, look: (disk: Survey) => Promise<T>): Promise<T> {
    const key = JSON.stringify(inputs);
    let known = this.#known.get(key);
    if (!known || !(await inSlices(known.disk.stillHolds()))) {
      const disk = new Survey();
      known = { disk, found: await look(disk) };
    }
    this.#known.delete(key);
    this.#known.set(key, known);
    for (const old of [...this.#known.keys()].slice(0, -MOST_SURVEYS)) this.#known.delete(old);
    return known.found;
  }
}
