import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { isFile, realPath } from '../files/real-path.ts';

/** The real path of the git root above `cwd`, or else of `cwd`. */
export function projectRoot(cwd: string): string {
  const start = realPath(cwd);
  return ancestors(start).find(isGitRoot) ?? start;
}

/** In a worktree or a submodule, `.git` is a file. One that has a `.gitignore` and no config is a sandbox's placeholder. */
export function isGitRoot(folder: string): boolean {
  const has = (name: string): boolean => existsSync(join(folder, name));
  return has('.git') && (!has('.git/.gitignore') || has('.git/config'));
}

/** Real paths from `cwd` up to the project's root, nearest first. */
export const foldersUpToRoot = (cwd: string): string[] => foldersDownFrom(projectRoot(cwd), cwd).reverse();

/** Real paths from the project's root down to `cwd`. */
export function foldersDownFrom(project: string, cwd: string): string[] {
  const folders = ancestors(realPath(cwd));
  return folders.slice(0, Math.max(folders.indexOf(project), 0) + 1).reverse();
}

/** The folders that hold a project, nearest first. */
export const foldersAbove = (project: string): string[] => ancestors(project).slice(1);

function ancestors(folder: string): string[] {
  const parent = dirname(folder);
  return parent === folder ? [folder] : [folder, ...ancestors(parent)];
}

/** Where `--worktree` puts one. It need not exist. */
export type Worktree = { repository: string; name: string; path: string };

export function worktreeOf(repository: string, name: string): Worktree {
  return { repository, name, path: join(repository, '.claude/worktrees', name) };
}

export function worktreeAround(path: string): Worktree | null {
  const [, repository, name] = /^(.*)\/\.claude\/worktrees\/([^/]+)/s.exec(path) ?? [];
  return name === undefined ? null : worktreeOf(repository || '/', name);
}

/** The main checkout of a project that is one of its `.claude/worktrees`. Any other project is its own. */
export function repositoryOf(project: string): string {
  const worktree = worktreeAround(project);
  const link = join(project, '.git');
  if (worktree?.path !== project || !isFile(link) || !existsSync(join(worktree.repository, '.git'))) return project;
  // A submodule's `.git` is a file too, but what it leads to does not point back.
  const [, folder = '.'] = /^gitdir: (.*)/.exec(readFileSync(link, 'utf8')) ?? [];
  return isFile(resolve(project, folder, 'gitdir')) ? worktree.repository : project;
}

/** `config` is CLAUDE_CONFIG_DIR, where that is set. */
export type UserFolders = { userHome: string; config?: string | undefined };

/** Where the user's own Claude Code files are. */
export const claudeFolder = ({ userHome, config }: UserFolders): string => config ?? join(userHome, '.claude');
