import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sha256 } from '../files/hash.ts';

// A file for each project: asking costs one system call, and two daemons cannot undo each other's change.
const markOf = (home: string, project: string): string => join(home, 'trusted', sha256(project));

export const isTrusted = (home: string, project: string): boolean => existsSync(markOf(home, project));

export function setTrust(home: string, project: string, trusted: boolean): void {
  const mark = markOf(home, project);
  if (trusted) {
    mkdirSync(dirname(mark), { recursive: true, mode: 0o700 });
    writeFileSync(mark, `${project}\n`, { mode: 0o600 });
  } else rmSync(mark, { force: true });
}
