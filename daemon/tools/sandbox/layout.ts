// From what a command may do with some paths, to the mounts that give it that.
import { statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { codeOf } from '../../../shared/errors.ts';
import { isFolder, isInside, linkTarget, realPath } from '../../files/real-path.ts';

/**
 * In the order in which they apply to one path. Below one that is `veiled`, others can be `shown` or `writable` again, and
 * below one that is `denied`, none can. `locked` takes writing away, and shows nothing new.
 */
const ACCESSES = ['veiled', 'shown', 'writable', 'locked', 'denied'] as const;
type Access = (typeof ACCESSES)[number];

export type Wishes = Record<Access, string[]>;
export type Mount = { path: string; access: Access; isFolder: boolean };

/** What each must lie in, to be of any use. */
const APPLIES_IN: Record<Access, Access[]> = {
  veiled: ['shown', 'writable', 'locked'],
  shown: ['veiled'],
  writable: ['shown', 'veiled', 'locked'],
  locked: ['writable'],
  denied: ['shown', 'writable', 'locked'],
};

/** Mounts by real path, each after those that it lies in. All else is shown. */
export class Layout {
  readonly mounts = new Map<string, Mount>();
  /** The hidden links that lead to what is shown, each with its target. */
  readonly links = new Map<string, string>();

  /** `others` are the sandboxes that are running now. */
  constructor(wishes: Wishes, others: readonly Layout[] = []) {
    const open = wishes.writable.map(realPath);
    const wanted = ACCESSES.flatMap((access) =>
      [...new Set(wishes[access])].flatMap((wish) => {
        const gives = access === 'shown' || access === 'writable';
        const found = nearestTo(wish);
        if (!found || (gives && found !== wish)) return [];
        const path = realPath(found);
        const links = gives && path !== wish ? linksOn(wish) : [];
        // A command may have made that link, to be given what it leads to.
        return links.some(([at]) => open.some((folder) => isInside(at, folder))) ? [] : { path, access, links };
      }),
    );
    // A command that could swap a link in for a mount's source would have the link's target mounted.
    const isSteady = (path: string): boolean => others.every((other) => !other.canMove(path));
    for (const { path, access } of wanted.sort((a, b) => a.path.length - b.path.length)) {
      const around = this.#around(path);
      if (!APPLIES_IN[access].includes(around.access)) continue;
      // A folder that is no mount could be renamed, and so take what is guarded in it away from its guard.
      if (around.access === 'writable')
        for (const folder of between(around.path, path).filter(isSteady))
          this.mounts.set(folder, { path: folder, access: 'writable', isFolder: true });
      const given = access === 'locked' && !isSteady(path) ? 'denied' : access;
      this.mounts.set(path, { path, access: given, isFolder: isFolder(path) });
    }
    for (const [at, target] of wanted.flatMap(({ links }) => links))
      if (this.accessTo(at) === 'veiled') this.links.set(at, target);
  }

  accessTo(path: string): Access {
    return this.#around(path).access;
  }

  /** Whether its command could put something else at this path. */
  canMove(path: string): boolean {
    const parent = dirname(path);
    return (
      parent !== path && ((!this.mounts.has(path) && this.accessTo(parent) === 'writable') || this.canMove(parent))
    );
  }

  #around(path: string): Pick<Mount, 'path' | 'access'> {
    return this.mounts.get(path) ?? (path === '/' ? { path, access: 'shown' } : this.#around(dirname(path)));
  }
}

/** The path, if it exists. A command can close a folder and open it again, so that folder stands for all in it. */
function nearestTo(path: string): string | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false }) && path;
  } catch (error) {
    return codeOf(error) === 'EACCES' ? nearestTo(dirname(path)) : undefined;
  }
}

/** Each link that is followed on the way to a path that exists: where it really is, and its text. */
function linksOn(path: string): [string, string][] {
  if (dirname(path) === path) return [];
  const at = join(realPath(dirname(path)), basename(path));
  const target = linkTarget(at);
  if (target === null) return linksOn(dirname(path));
  // Not `resolve`: it would fold a `..` away before the link in front of it is followed.
  return [
    ...linksOn(dirname(path)),
    [at, target],
    ...linksOn(isAbsolute(target) ? target : `${dirname(at)}/${target}`),
  ];
}

/** The folders below `top` that hold `path`, outermost first. */
function between(top: string, path: string): string[] {
  const parent = dirname(path);
  return parent.length <= top.length ? [] : [...between(top, parent), parent];
}
