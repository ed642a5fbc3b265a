// What checkpoints take from a client's environment: which git to run, and the user's own lists of files to ignore.
import { constants } from 'node:fs';
import { delimiter, isAbsolute, join, resolve } from 'node:path';
import { failure } from '../../shared/errors.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { type Caller, userHome } from '../caller.ts';
import { isAllowed, isFile, isInside, realPath } from '../files/real-path.ts';
import { type Access, readBytes, runGit, toText } from './repository.ts';

const ASKING_SECONDS = 5;

/** Git runs outside any sandbox, so it is never one that a command could have put in a `writable` folder. */
function findGit({ PATH = '/usr/local/bin:/usr/bin:/bin' }: Environment, writable: readonly string[]): string {
  const isSafe = (path: string): boolean => !writable.some((folder) => isInside(path, folder));
  const git = PATH.split(delimiter)
    .filter((folder) => isAbsolute(folder) && isSafe(folder) && isSafe(realPath(folder)))
    .map((folder) => realPath(join(folder, 'git')))
    .find((file) => isSafe(file) && isFile(file) && isAllowed(file, constants.X_OK));
  if (!git) throw failure('there is no git on PATH, outside the project. Install it.');
  return git;
}

/** `home` is ANNAL_HOME, and `added` are the other folders that the session may write to. */
export async function accessFor(
  home: string,
  root: string,
  { env, conditions }: Pick<Caller, 'env' | 'conditions'>,
  added: string[],
): Promise<Access> {
  const HOME = userHome(env);
  if (isInside(realPath(HOME), root)) throw failure(`${root} holds your whole home. Work in a project's own folder.`);
  if (isInside(root, home)) throw failure(`${root} is in ANNAL_HOME. Work in a project's own folder.`);
  const git = findGit(env, [root, home, ...added]);
  const { XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL } = env;
  const options = { cwd: root, env: { HOME, XDG_CONFIG_HOME, GIT_CONFIG_GLOBAL }, seconds: ASKING_SECONDS };
  // Neither command starts a program that a repository's settings name.
  const ask = (...args: string[]): Promise<string> =>
    runGit(git, args, options, readBytes).then(
      (output) => toText(output).trimEnd(),
      () => '',
    );
  const inGitFolder = async (name: string): Promise<string> =>
    resolve(root, isFile(join(root, '.git')) ? await ask('rev-parse', '--git-path', name) : `.git/${name}`);
  const [global, local, usersIndex] = await Promise.all([
    ask('config', '--path', 'core.excludesFile'),
    inGitFolder('info/exclude'),
    inGitFolder('index'),
  ]);
  const files = [global || join(XDG_CONFIG_HOME || join(HOME, '.config'), 'git/ignore'), local];
  return { git, ignoreFiles: files.map((file) => resolve(root, file)), usersIndex, umask: conditions.umask };
}
