import { accessSync, readlinkSync, realpathSync, type Stats, statSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';

export const LONGEST_PATH = 4096;
const MAX_LINKS = 40;

/** Where an absolute path leads, also if it does not exist yet or is a dangling link. Never throws. */
export function realPath(path: string): string {
  let linksLeft = MAX_LINKS;
  const follow = (current: string): string => {
    try {
      return realpathSync.native(current);
    } catch {
      if (dirname(current) === current) return current;
      const folder = follow(dirname(current));
      const entry = join(folder, basename(current));
      const target = linkTarget(entry);
      if (target === null || linksLeft-- <= 0) return entry;
      // Not `join`: it would fold a `..` away before the link in front of it is followed.
      return follow(isAbsolute(target) ? target : `${folder}/${target}`);
    }
  };
  return follow(path);
}

export function linkTarget(path: string): string | null {
  try {
    return readlinkSync(path);
  } catch {
    return null;
  }
}

/** Never throws, whatever an `@word` holds. */
function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export const isFile = (path: string): boolean => statOf(path)?.isFile() ?? false;
export const isFolder = (path: string): boolean => statOf(path)?.isDirectory() ?? false;

export function isAllowed(path: string | Buffer, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

export function expandHome(path: string, userHome: string): string {
  return path === '~' || path.startsWith('~/') ? join(userHome, path.slice(1)) : path;
}

export const isInside = (path: string, folder: string): boolean =>
  path === folder || path.startsWith(folder.replace(/\/?$/, '/'));
