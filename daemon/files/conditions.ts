import { type Conditions, LIMITS, ownConditions } from '../../shared/conditions.ts';

/** Those of the client that started this daemon. They also stand for a client that tells none. */
export const INHERITED = ownConditions();

/** Whatever the daemon creates for itself is private. */
export const OWN_UMASK = 0o077;

/** `work` must be synchronous, since the mask is the whole process's. */
export function withUmask<T>({ umask }: Conditions, work: () => T): T {
  const before = process.umask(umask);
  try {
    return work();
  } finally {
    process.umask(before);
  }
}

/** The command line that runs a program with a client's limits and niceness, as far as this daemon can give them. */
export function under({ limits, nice }: Conditions, program: string, args: string[]): [string, string[]] {
  const settings = Object.entries(LIMITS).flatMap(([name, [, flag, unit]]) => {
    const limit = limits[name];
    if (!limit || String(limit) === String(INHERITED.limits[name])) return [];
    const [soft, hard] = limit.map((value) => (value === null ? 'unlimited' : Math.floor(value / unit)));
    // The soft limit can never pass the hard one, so it is set before that is lowered, and after it is raised.
    return [`ulimit -S${flag} ${soft}`, `ulimit -H${flag} ${hard}`, `ulimit -S${flag} ${soft}`];
  });
  if (nice !== INHERITED.nice) settings.push(`PATH=/usr/bin:/bin renice ${nice} -p $$`);
  if (settings.length === 0) return [program, args];
  const script = `{ ${settings.join('; ')}; } >/dev/null 2>&1; exec "$@"`;
  return ['/bin/bash', ['--norc', '-p', '-c', script, 'bash', program, ...args]];
}
