import { resolve } from 'node:path';
import { messageOf } from '../../shared/errors.ts';
import type { Finding } from '../../shared/protocol/views.ts';
import type { Caller } from '../caller.ts';
import { realPath } from '../files/real-path.ts';
import { folderOf, lockedIn, readInstalled, readLock, type Target, targetOf } from './lock.ts';
import { isUnder } from './tree.ts';

async function differences(target: Target, only: string | undefined, { cwd, signal }: Caller): Promise<Finding[]> {
  const findings: Finding[] = [];
  const asked = only && realPath(resolve(cwd, only));
  for (const locked of lockedIn(await readLock(target))) {
    const { kind, name, entry } = locked;
    const path = folderOf(target, locked);
    if (asked && only?.replace(/^\//, '') !== name && !isUnder(path, asked) && !isUnder(asked, path)) continue;
    const installed = await readInstalled(path, signal);
    if (installed?.hash === entry.computedHash) continue;
    const message = `the ${kind} ${name} ${installed ? 'differs from its lock' : 'is missing, but is in the lock'}, ${target.lock}`;
    const update = `annal skills update ${name}${target.scope === 'user' ? ' --user' : ''}`;
    findings.push({
      path,
      line: 1,
      level: 'warning',
      message,
      fix: `To compare it with its source, and take that: ${update}`,
    });
  }
  return findings;
}

/** What differs from the project's lock or the user's. `only` is a name or a path, as `skills check` takes it. */
export async function checkLocks(only: string | undefined, caller: Caller): Promise<Finding[]> {
  const [project, user] = [targetOf(caller), targetOf(caller, true)];
  const findings = (project.scope === 'user' ? [user] : [project, user]).map((target) =>
    differences(target, only, caller).catch((error: unknown): Finding[] => {
      const message = 'nothing can be checked against this lock';
      return [{ path: target.lock, line: 1, level: only ? 'warning' : 'error', message, fix: messageOf(error) }];
    }),
  );
  return (await Promise.all(findings)).flat();
}
