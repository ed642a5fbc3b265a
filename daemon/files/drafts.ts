import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../../shared/errors.ts';

const draftsFolder = (home: string): string => join(home, 'drafts');

/** A new path for a file or folder that lasts only as long as one piece of work. Its name ends with `label`. */
export function draftPath(home: string, label = 'file'): string {
  mkdirSync(draftsFolder(home), { recursive: true, mode: 0o700 });
  return join(draftsFolder(home), `${process.pid}-${randomUUID()}-${label}`);
}

/** What dead daemons left. Daemons of different databases share a home, so a draft is named after its owner. */
export function abandonedDrafts(home: string): string[] {
  if (!existsSync(draftsFolder(home))) return [];
  return readdirSync(draftsFolder(home))
    .filter((name) => isGone(Number.parseInt(name, 10)))
    .map((name) => join(draftsFolder(home), name));
}

function isGone(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
}
