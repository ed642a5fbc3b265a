// The git side of `--worktree`. No hook runs, and no program that an untrusted repository names.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import type { Conditions } from '../../shared/conditions.ts';
import { codeOf, messageOf, refusal } from '../../shared/errors.ts';
import { MB } from '../../shared/limits.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { withUmask } from '../files/conditions.ts';
import { isFile, realPath } from '../files/real-path.ts';
import { type Git, hasHarmlessSettings, withoutRepository } from './git.ts';
import { repositoryOf, type Worktree } from './root.ts';
import { isTrusted } from './trust.ts';

const TIMEOUT_MS = 10 * 60_000;
const SETTINGS = ['-c', 'core.hooksPath=/dev/null', '-c', 'core.fsmonitor=false', '-c', 'color.status=false'];
/** It covers itself, and no file within a worktree. */
const IGNORED = '# Written by annal --worktree.\n/*\n';

export type GitUser = { home: string; env: Environment; conditions: Conditions };

export const branchOf = ({ name }: Worktree): string => `worktree-${name}`;

async function run({ home, env, conditions }: GitUser, cwd: string, args: string[]): Promise<string> {
  // A fetch would start the credential helper or the ssh command that the repository names.
  const offline = isTrusted(home, cwd) ? {} : { GIT_NO_LAZY_FETCH: '1', GIT_LFS_SKIP_SMUDGE: '1' };
  const variables = { ...withoutRepository(env), ...offline, GIT_DIR: join(cwd, '.git'), LC_ALL: 'C' };
  const options = { cwd, env: variables, timeout: TIMEOUT_MS, maxBuffer: 16 * MB };
  try {
    const { stdout } = await withUmask(conditions, () => promisify(execFile)('git', [...SETTINGS, ...args], options));
    return stdout.trimEnd();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') throw refusal('--worktree needs git, which is not on the PATH. Install it.');
    throw refusal(`--worktree: git failed in ${cwd}: ${messageOf(error).replace(/^.*\n/, '').trim().slice(0, 500)}`);
  }
}

const gitAt =
  (user: GitUser, cwd: string): Git =>
  (...args) =>
    run(user, cwd, args).catch(() => null);

const mayRunIn = async (user: GitUser, checkout: string): Promise<boolean> =>
  isTrusted(user.home, checkout) || hasHarmlessSettings(gitAt(user, checkout));

/** Makes it from the HEAD of the checkout `from`, or from its branch if that is left. False if it is there already. */
export async function makeWorktree(user: GitUser, worktree: Worktree, from: string): Promise<boolean> {
  const { path, repository } = worktree;
  if (realPath(path) !== path)
    throw refusal(`--worktree does not follow links, and ${path} leads to ${realPath(path)}. Remove the link.`);
  if (repositoryOf(path) === repository) return false;
  if (existsSync(path)) throw refusal(`${path} is there already, and is no worktree. Choose another name.`);
  await run(user, from, ['rev-parse', '--git-dir']);
  const git = gitAt(user, from);
  if (!(await git('rev-parse', '--verify', 'HEAD')))
    throw refusal(`--worktree starts from a commit, and ${from} has none yet. Commit something first.`);
  if (!(await mayRunIn(user, from)))
    throw refusal(
      `the git settings of ${repository} could run programs while a worktree is made. Read its .git/config, and run \`annal trust\` there.`,
    );
  const branch = branchOf(worktree);
  const isLeft = await git('rev-parse', '--verify', `refs/heads/${branch}`);
  // Git still knows of one whose folder was simply deleted.
  if (isLeft) await git('worktree', 'remove', path);
  try {
    await run(user, from, ['worktree', 'add', '--quiet', ...(isLeft ? [path, branch] : ['-b', branch, path, 'HEAD'])]);
  } catch (error) {
    if (!isLeft) await git('branch', '-D', branch);
    tidy(dirname(path));
    throw error;
  }
  if (!readdirSync(dirname(path)).includes('.gitignore'))
    withUmask(user.conditions, () => writeFileSync(join(dirname(path), '.gitignore'), IGNORED, { flag: 'wx' }));
  return true;
}

/** Removes it unless it holds something: a change, a new or ignored file, or a commit that no other branch has. */
export async function removeIfUnchanged(user: GitUser, worktree: Worktree, keepsBranch = false): Promise<boolean> {
  const { path, repository } = worktree;
  if (repositoryOf(path) !== repository || !(await mayRunIn(user, path))) return false;
  const [git, branch] = [gitAt(user, repository), branchOf(worktree)];
  const status = await gitAt(user, path)('status', '-sb', '-unormal', '--ignored', '--ignore-submodules=all');
  if (status?.replace(/\.\.\..*/, '') !== `## ${branch}`) return false;
  // The status passes over a file that is marked skip-worktree or assume-unchanged.
  if (/^[^H]/m.test((await gitAt(user, path)('ls-files', '-v')) ?? '?')) return false;
  const own = await git('rev-list', '-1', `refs/heads/${branch}`, '--not', 'HEAD', `--exclude=${branch}`, '--branches');
  if ((own !== '' && !keepsBranch) || (await git('worktree', 'remove', path)) === null) return false;
  if (own === '') await git('branch', '-D', branch);
  tidy(dirname(path));
  return true;
}

/** The last worktree takes with it what was made for it. */
function tidy(folder: string): void {
  const ignore = join(folder, '.gitignore');
  if (isFile(ignore) && readdirSync(folder).length === 1 && readFileSync(ignore, 'utf8') === IGNORED) rmSync(ignore);
  for (const empty of [folder, dirname(folder)])
    if (existsSync(empty) && readdirSync(empty).length === 0) rmdirSync(empty);
}
