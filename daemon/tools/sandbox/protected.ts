// What a command may not change in a folder where it writes: whatever grants rights to a later turn, or runs unasked outside.
import { randomUUID } from 'node:crypto';
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isFile, linkTarget, realPath } from '../../files/real-path.ts';
import { readTextFile } from '../../project/read-file.ts';

/** `reserved` paths are locked even if they do not exist yet. */
type Protected = { reserved: string[]; locked: string[]; writable: string[] };

const RESERVED = ['.claude', '.annal', '.agents', '.mcp.json'];
const LOCKED = ['.husky', '.vscode', '.claude.json', 'skills-lock.json'];

/** A `commondir` would have git take its config and hooks from another folder. This one names its own. */
const OWN_COMMON_DIR = '.\n';

function lineOf(path: string): string {
  const file = readTextFile(path, 4096);
  return file && 'text' in file ? file.text.trim() : '';
}

function inGitFolder(folder: string): Protected {
  const at = (...names: string[]): string[] => names.map((name) => join(folder, name));
  return {
    reserved: at('hooks', 'commondir', 'modules', 'worktrees'),
    locked: at('config', 'config.worktree'),
    writable: [folder],
  };
}

/** A worktree commits to a repository elsewhere, which must name it in return. */
function gitOf(root: string): Protected {
  const dotGit = join(root, '.git');
  if (existsSync(join(dotGit, 'HEAD'))) return { ...inGitFolder(dotGit), writable: [] };
  const own = isFile(dotGit) && realPath(resolve(root, lineOf(dotGit).replace(/^gitdir: /, '')));
  if (!own || realPath(resolve(own, lineOf(join(own, 'gitdir')))) !== dotGit || basename(dirname(own)) !== 'worktrees')
    return { reserved: [dotGit], locked: [], writable: [] };
  const common = inGitFolder(dirname(dirname(own)));
  const pointers = ['commondir', 'gitdir', 'config.worktree'].map((name) => join(own, name));
  return { ...common, locked: [...common.locked, dotGit, ...pointers], writable: [...common.writable, own] };
}

/** `folders` are those from the root down to the session's directory, in each of which settings and skills are looked for. */
export function protectedIn(root: string, folders: readonly string[]): Protected {
  const git = gitOf(root);
  const inEach = (names: string[]): string[] => folders.flatMap((folder) => names.map((name) => join(folder, name)));
  // One of these would be the root of the next prompt's project, and so cut it off from its settings.
  const nested = folders.filter((folder) => folder !== root).map((folder) => join(folder, '.git'));
  return {
    reserved: [...git.reserved, ...inEach(RESERVED), ...folders.slice(-1).map((cwd) => join(cwd, 'skills')), ...nested],
    locked: [...git.locked, ...inEach(LOCKED)],
    writable: git.writable,
  };
}

/** How many sandboxes need each placeholder. */
const placeholders = new Map<string, number>();

/** A folder stands even for a file, since it can have git pass it over. */
const IGNORED = '# This folder is a placeholder, while a command runs in the sandbox of Annal.\n/.gitignore\n';

/** The file by which a placeholder is known, and its text. */
const markOf = (path: string): [string, string] =>
  basename(path) === 'commondir' ? [path, OWN_COMMON_DIR] : [join(path, '.gitignore'), IGNORED];

function isPlaceholder(path: string): boolean {
  const [file, text] = markOf(path);
  return lineOf(file) === text.trim();
}

function place(path: string): boolean {
  const [file, text] = markOf(path);
  try {
    if (file !== path) mkdirSync(path);
    writeFileSync(file, text, { flag: 'wx' });
    return true;
  } catch {
    // One that a dead daemon left is taken over.
    return isPlaceholder(path);
  }
}

function remove(path: string): void {
  const [file] = markOf(path);
  try {
    if (isPlaceholder(path)) rmSync(file);
    if (file !== path) rmdirSync(path);
  } catch {
    // The user has put something there since.
  }
}

function putBack(path: string, target: string): void {
  if (linkTarget(path) === target) return;
  try {
    // The command may have closed the folder, to keep what it put there.
    chmodSync(dirname(path), statSync(dirname(path)).mode | 0o700);
    if (lstatSync(path, { throwIfNoEntry: false })) renameSync(path, `${path}.replaced-${randomUUID()}`);
    symlinkSync(target, path);
  } catch {
    // Its folder has been removed from outside.
  }
}

/**
 * Only what exists can be mounted over, and a link cannot be at all. So this puts a placeholder at each path that is
 * free, and returns the function that removes those, and puts back any link that was replaced.
 */
export function reserve(paths: readonly string[]): () => void {
  const links = paths.flatMap((path) => {
    const target = linkTarget(path);
    return target === null ? [] : { path, target };
  });
  const held = paths.filter((path) => placeholders.has(path) || place(path));
  for (const path of held) placeholders.set(path, (placeholders.get(path) ?? 0) + 1);
  return () => {
    for (const path of held) {
      const left = (placeholders.get(path) ?? 1) - 1;
      if (left > 0) placeholders.set(path, left);
      else if (placeholders.delete(path)) remove(path);
    }
    for (const { path, target } of links) putBack(path, target);
  };
}
