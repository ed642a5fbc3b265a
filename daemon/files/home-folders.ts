import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { codeOf } from '../../shared/errors.ts';

export const workFolder = (home: string, session: string): string => join(home, 'work', session);

/** Holds a numbered folder for each time that start over emptied the work folder. */
export const asideFolder = (home: string, session: string): string => `${workFolder(home, session)}.aside`;

/** Holds the variables that hooks leave for later commands. */
export const envFolder = (home: string, session: string): string => `${workFolder(home, session)}.env`;

/** Holds the sandbox's `/tmp`, and its links to attachments and skills. */
export const sandboxFolder = (home: string, session: string): string => `${workFolder(home, session)}.sandbox`;

/** For a rerun: its skill's folder as the record has it. */
export const skillCopyFolder = (home: string, session: string): string => `${workFolder(home, session)}.skill`;

/** All that goes with a session when it is deleted. */
export const SESSION_FOLDERS = [workFolder, asideFolder, envFolder, sandboxFolder, skillCopyFolder];

export const isSkillCopy = (home: string, folder: string): boolean =>
  folder === skillCopyFolder(home, basename(folder, '.skill'));

/** Holds a folder for each invocation. */
export const outputsFolder = (home: string, session: string): string => join(home, 'outputs', session);

/** Holds a git directory for each project. */
export const checkpointsFolder = (home: string): string => join(home, 'checkpoints');

const temporaryFolder = (home: string): string => join(home, 'drafts');

/** A new path for a file or folder that lasts only as long as one piece of work. Its name ends with `label`. */
export function temporaryPath(home: string, label = 'file'): string {
  mkdirSync(temporaryFolder(home), { recursive: true, mode: 0o700 });
  return join(temporaryFolder(home), `${process.pid}-${randomUUID()}-${label}`);
}

/** What dead daemons left. Daemons of different databases share a home, so each path is named after its owner. */
export function abandonedPaths(home: string): string[] {
  if (!existsSync(temporaryFolder(home))) return [];
  return readdirSync(temporaryFolder(home))
    .filter((name) => isGone(Number.parseInt(name, 10)))
    .map((name) => join(temporaryFolder(home), name));
}

function isGone(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}
