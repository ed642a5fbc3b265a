// Where a session's sandbox may write, and the paths under which skills that were written for claude.ai look for things.
import { mkdirSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join } from 'node:path';
import { refusal } from '../../../shared/errors.ts';
import type { Sandbox, Setup } from '../../../shared/events/session.ts';
import { shelvesOf } from '../../core/calls/policy.ts';
import { isInside, realPath } from '../../files/real-path.ts';
import type { Catalog } from '../../skills/catalog.ts';
import type { Alias } from '../../tools/sandbox/system.ts';

type Where = { cwd: string; project: string; userHome: string; home: string };

/** The project, or only the session's directory where the home folder is a repository; and those that were added. */
export function writableRoots({ cwd, project, userHome, home }: Where, added: readonly string[]): string[] {
  const roots = [isInside(userHome, project) ? realPath(cwd) : project, ...added];
  const tooWide = roots.find((root) => isInside(userHome, root) || root === home);
  if (!tooWide) return roots;
  throw refusal(
    `the sandbox cannot be given all of ${tooWide}, which holds your credentials or Annal's log. Work in a folder below it.`,
  );
}

export const extraWritable = ({ allow_write }: Sandbox): string[] => allow_write.map(realPath);

/** For what the daemon runs outside, which must be nothing that a command has put there. */
export function steadyPath(path: string | undefined, writable: readonly string[]): string {
  const isSteady = (folder: string): boolean =>
    isAbsolute(folder) && writable.every((root) => !isInside(folder, root) && !isInside(realPath(folder), root));
  return [...(path ?? '').split(delimiter).filter(isSteady), '/usr/bin'].join(delimiter);
}

/** One that would cover something which is really there, as the home of a user named claude is, is left out. */
export function aliasesOf({ folders }: Setup, output: string, real: readonly string[]): Alias[] {
  const { tmp, uploads, skills } = shelvesOf(folders);
  const aliases = [
    { at: '/home/claude', folder: folders.work, isWritable: true },
    { at: '/mnt/user-data/outputs', folder: output, isWritable: true },
    { at: '/mnt/user-data/uploads', folder: uploads, isWritable: false },
    { at: '/mnt/skills', folder: skills, isWritable: false },
  ];
  const isFree = ({ at }: Alias): boolean => real.every((path) => !isInside(path, at) && !isInside(at, path));
  return [...aliases.filter(isFree), ...(real.includes('/tmp') ? [] : [{ at: '/tmp', folder: tmp, isWritable: true }])];
}

/** A folder of the machine's /tmp that holds something `real` is there in the sandbox's too. */
export function outsideOf(path: string, aliases: readonly Alias[], real: readonly string[]): string {
  const alias = aliases.find(({ at }) => isInside(path, at));
  const holder = /^\/tmp\/[^/]+/.exec(path)?.[0];
  if (!alias || (holder && real.some((one) => isInside(one, holder)))) return path;
  return join(alias.folder, path.slice(alias.at.length));
}

/** claude.ai sorts skills into these. Here each has them all. */
const CATEGORIES = ['public', 'examples', 'user', 'private', 'organization'];

function link(folder: string, name: string, target: string): void {
  const path = join(folder, name);
  try {
    symlinkSync(target, path);
  } catch {
    if (readlinkSync(path) === target) return;
    rmSync(path);
    symlinkSync(target, path);
  }
}

/** Fills the two folders of links. Of two attachments with one name, the later has it. */
export function stockShelves({ folders }: Setup, readable: readonly string[], catalog: Catalog): void {
  const shelves = shelvesOf(folders);
  for (const folder of Object.values(shelves)) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const isAttachment = (path: string): boolean => ![folders.blobs, dirname(shelves.tmp)].includes(dirname(path));
  for (const path of readable.filter(isAttachment)) link(shelves.uploads, basename(path), path);
  for (const [name, folder] of catalog.folders()) link(shelves.skills, name.split(':').at(-1) ?? name, folder);
  for (const name of CATEGORIES) link(shelves.skills, name, '.');
}
