// From what a command may do with some paths, to the mounts that give it that.
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { isFolder, realPath } from '../../files/real-path.ts';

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

  /** `others` are the sandboxes that are running now. */
  constructor(wishes: Wishes, others: readonly Layout[] = []) {
    const wanted = ACCESSES.flatMap((access) =>
      [...new Set(wishes[access])].filter(existsSync).map((path) => ({ path: realPath(path), access })),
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

/** The folders below `top` that hold `path`, outermost first. */
function between(top: string, path: string): string[] {
  const parent = dirname(path);
  return parent.length <= top.length ? [] : [...between(top, parent), parent];
}
