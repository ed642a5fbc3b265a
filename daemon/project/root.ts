import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { realPath } from '../files/real-path.ts';

/** The real path of the git root above `cwd`, or else of `cwd`. */
export function projectRoot(cwd: string): string {
  const start = realPath(cwd);
  // In a worktree or a submodule, `.git` is a file.
  return ancestors(start).find((folder) => existsSync(join(folder, '.git'))) ?? start;
}

/** Real paths from `cwd` up to the project's root, nearest first. */
export const foldersUpToRoot = (cwd: string): string[] => foldersDownFrom(projectRoot(cwd), cwd).reverse();

/** Real paths from the project's root down to `cwd`. */
export function foldersDownFrom(project: string, cwd: string): string[] {
  const folders = ancestors(realPath(cwd));
  return folders.slice(0, Math.max(folders.indexOf(project), 0) + 1).reverse();
}

function ancestors(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...ancestors(parent)];
}
