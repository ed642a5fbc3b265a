// Git runs the programs that a repository's own configuration names, and an archive can bring any.
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { MB } from '../../shared/limits.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { foldersUpToRoot, projectRoot } from './root.ts';
import { isTrusted } from './trust.ts';

const GIT_TIMEOUT_MS = 1000;
const QUIETLY = ['--no-optional-locks', '-c', 'core.fsmonitor=false', '-c', 'color.status=false'];

/** Set where Annal is run by a git hook, and about that one's repository. */
const OF_A_REPOSITORY = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|NAMESPACE|QUARANTINE_PATH|\w*OBJECT_DIRECTOR\w+)$/;

export const withoutRepository = (env: Environment): Environment =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !OF_A_REPOSITORY.test(name)));

/** The settings that bring no program or outside file into a command that only looks. */
const HARMLESS_SETTINGS = [
  /^core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)$/,
  /^core\.(autocrlf|safecrlf|eol|quotepath|longpaths|untrackedcache|sparsecheckout(cone)?|hookspath|editor|sshcommand)$/,
  /^remote\..+\.(url|pushurl|fetch|push|tagopt|prune|mirror|gh-resolved)$/,
  /^submodule\.(.+\.)?(url|active)$/,
  /^extensions\.(objectformat|refstorage|worktreeconfig)$/,
  /^(user|branch|pull|push|fetch|rebase|rerere|commit|tag|init|gc|maintenance|color|advice|alias|http|credential)\./,
  /^lfs\.(repositoryformatversion|.+\.access)$/,
];

/** Gives what git printed, or null if it failed or could not tell at once. */
export type Git = (...args: string[]) => Promise<string | null>;

export function gitIn(cwd: string, env: Record<string, string | undefined>): Git {
  const options = { cwd, env: { ...env, GIT_NO_LAZY_FETCH: '1' }, timeout: GIT_TIMEOUT_MS, maxBuffer: 16 * MB };
  return async (...args) => {
    const { execFile } = await import('node:child_process');
    return promisify(execFile)('git', [...QUIETLY, ...args], options).then(
      ({ stdout }) => stdout.trimEnd(),
      () => null,
    );
  };
}

export async function hasHarmlessSettings(git: Git): Promise<boolean> {
  const listed = await git('config', '--list', '--includes', '--name-only', '--show-scope');
  if (listed === null || listed.length > MB) return false;
  const own = [...listed.matchAll(/^(?:local|worktree)\s+(.*)$/gm)];
  return own.every(([, name = '']) => HARMLESS_SETTINGS.some((setting) => setting.test(name)));
}

/** Whether `git status` and its like, run in this real folder, start nothing that an untrusted repository chose. */
export async function isSafeToLookAt(folder: string, home: string, env: Record<string, string>): Promise<boolean> {
  // Ordinary files can make up a bare repository, which the project's trust does not reach.
  const mayBeBare = foldersUpToRoot(folder).some((above) => existsSync(join(above, 'HEAD')));
  if (mayBeBare || env.GIT_DIR || env.GIT_WORK_TREE) return false;
  const root = projectRoot(folder);
  if (isTrusted(home, root)) return true;
  const git = gitIn(root, env);
  if (!(await hasHarmlessSettings(git))) return false;
  if (!existsSync(join(root, '.git'))) return true;
  // `status` refreshes the index, which has a hook, and enters each submodule, which has settings of its own.
  const [hook, index] = await Promise.all([
    git('rev-parse', '--git-path', 'hooks/post-index-change'),
    git('ls-files', '--stage', '-z'),
  ]);
  if (hook === null || index === null || existsSync(resolve(root, hook))) return false;
  const submodules = [...`\0${index}`.matchAll(/\0(?:160000) [^\t]*\t([^\0]*)/g)];
  return submodules.every(([, path = '']) => !path.includes('\uFFFD') && !existsSync(join(root, path, '.git')));
}
