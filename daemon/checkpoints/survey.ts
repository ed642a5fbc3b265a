// Asks git what in the project may differ from the last checkpoint, and what is ignored.
import { statSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { Readable } from 'node:stream';
import * as z from 'zod/mini';
import { failure } from '../../shared/errors.ts';
import { Strings } from '../../shared/events/values.ts';
import { CHECKPOINT_FILES } from '../../shared/limits.ts';
import { grouped } from '../../shared/wording.ts';
import { isFile, isInside } from '../files/real-path.ts';
import { type Bytes, type Repository, records, runGit, toBytes, toText } from './repository.ts';

const LISTING_SECONDS = 20;
/** Here git reads the user's repository, whose settings could name a program or a remote. */
const ONLY_LOOKING = { GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: '' };
const THEIRS = ['--git-dir=.git', '--work-tree=.', '-c', 'core.fsmonitor=false', '-c', 'core.hooksPath=/dev/null'];

export type Project = { repository: Repository; home: string; root: string };

/**
 * The ignored files that the checkpoints' index has `held`, and those that the user's repository has `tracked`. To find them
 * costs as much as all the rest, so they are kept while `stamp` and every `.gitignore` stay the same.
 */
export const Exceptions = z.object({ stamp: z.string(), held: Strings, tracked: Strings });
type Exceptions = z.infer<typeof Exceptions>;

export const tooLarge = (what: string): Error =>
  failure(`the project has over ${what} that git does not ignore. List what needs no undo in .gitignore.`);

/** It gives up as soon as there are too many. */
async function readPaths(output: Readable): Promise<Bytes[]> {
  const paths: Bytes[] = [];
  let rest = '';
  for await (const piece of output.setEncoding('latin1')) {
    const whole = `${rest}${piece}`.split('\0');
    rest = whole.pop() ?? '';
    if (paths.push(...whole) > CHECKPOINT_FILES) throw tooLarge(`${grouped(CHECKPOINT_FILES)} files`);
  }
  return paths;
}

const isGitignore = (path: Bytes): boolean => `/${path}`.endsWith('/.gitignore');

const stampOf = (files: string[]): string =>
  files.map((file) => isFile(file) && `${file} ${statSync(file, { bigint: true }).ctimeNs}`).join();

export async function survey(
  { repository, home, root }: Project,
  latest: { recent: Bytes[]; exceptions: Exceptions } | undefined,
  signal?: AbortSignal,
): Promise<{ changed: Bytes[]; ignored: Bytes[]; exceptions: Exceptions }> {
  const { git, ignoreFiles, usersIndex } = repository.access;
  const options = { cwd: root, signal, seconds: LISTING_SECONDS };
  const ownHome = isInside(home, root) ? [`${relative(root, home)}/`] : [];
  const never = ['**/.claude/worktrees/', ...ownHome.map((path) => `/${path.replace(/[\\*?[]/g, '\\$&')}`)];
  const isNever = (path: Bytes): boolean =>
    `/${path}`.includes('/.claude/worktrees/') || ownHome.some((folder) => path.startsWith(toBytes(folder)));
  const list = [
    ...['ls-files', '-z', '--exclude-per-directory=.gitignore'],
    ...ignoreFiles.filter(isFile).map((file) => `--exclude-from=${file}`),
    ...never.map((pattern) => `--exclude=${pattern}`),
  ];
  const [touched, added, listed] = await Promise.all([
    repository.stream(['diff-files', '-z', '--name-only'], options, readPaths),
    repository.stream([...list, '--others'], options, readPaths),
    repository.git([...list, '--others', '--ignored', '--directory'], options).then(records),
  ]);
  const changed = [...touched, ...added, ...(latest?.recent ?? [])];
  // A folder is listed before its contents where it is not itself ignored, but all that it holds so far is.
  const ignored = listed.filter((path, at) => !(path.endsWith('/') && listed[at + 1]?.startsWith(path)));

  const unheldRules = ignored.filter(isGitignore).map((path) => join(root, toText(path)));
  const stamp = stampOf([...ignoreFiles, usersIndex, ...unheldRules]);
  if (latest?.exceptions.stamp === stamp && !changed.some(isGitignore))
    return { changed, ignored, exceptions: latest.exceptions };
  const indexed = [...list, '--cached', '--ignored'];
  const [held, tracked] = await Promise.all([
    repository.git(indexed, options).then(records),
    runGit(git, [...THEIRS, ...indexed], { ...options, env: ONLY_LOOKING }, readPaths).catch(() => []),
  ]);
  return { changed, ignored, exceptions: { stamp, held, tracked: tracked.filter((path) => !isNever(path)) } };
}
