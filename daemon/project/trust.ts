import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sha256 } from '../files/hash.ts';
import { repositoryOf } from './root.ts';

// A file for each project: asking costs one system call, and two daemons cannot undo each other's change.
const markOf = (home: string, project: string): string => join(home, 'trusted', sha256(project));

export const isTrusted = (home: string, project: string): boolean =>
  [project, repositoryOf(project)].some((one) => existsSync(markOf(home, one)));

export function setTrust(home: string, project: string, trusted: boolean): void {
  const repository = repositoryOf(project);
  const mark = markOf(home, repository);
  if (trusted) {
    mkdirSync(dirname(mark), { recursive: true, mode: 0o700 });
    writeFileSync(mark, `${repository}\n`, { mode: 0o600 });
  } else for (const one of [mark, markOf(home, project)]) rmSync(one, { force: true });
}
