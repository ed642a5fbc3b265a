import { readFileSync } from 'node:fs';
import { getPriority } from 'node:os';

/** Each limit's line in /proc, its flag in bash's `ulimit`, and how many bytes that counts as one. */
export const LIMITS = {
  cpu: ['cpu time', 't', 1],
  fsize: ['file size', 'f', 1024],
  data: ['data size', 'd', 1024],
  stack: ['stack size', 's', 1024],
  core: ['core file size', 'c', 1024],
  nproc: ['processes', 'u', 1],
  nofile: ['open files', 'n', 1],
  memlock: ['locked memory', 'l', 1024],
  as: ['address space', 'v', 1024],
} as const;

/** Soft and hard. Null is no limit. */
type Limit = [number | null, number | null];

/** What a process passes on to those it starts, besides its variables. Limits can be read only on Linux. */
export type Conditions = { umask: number; nice: number; limits: Record<string, Limit> };

export function ownConditions(): Conditions {
  const table = process.platform === 'linux' ? readFileSync('/proc/self/limits', 'latin1') : '';
  const value = (word?: string): number | null => (word === 'unlimited' ? null : Number(word));
  const limits = Object.entries(LIMITS).flatMap(([name, [label]]): [string, Limit][] => {
    const [line, soft, hard] = new RegExp(`^Max ${label} +(\\w+) +(\\w+)`, 'm').exec(table) ?? [];
    return line ? [[name, [value(soft), value(hard)]]] : [];
  });
  return { umask: process.umask(), nice: getPriority(), limits: Object.fromEntries(limits) };
}

/** These bind the daemon's own work, too. Any other soft limit it can raise for a command. */
const BINDING = ['cpu', 'fsize', 'data', 'as'];

/** What a daemon under `daemon` cannot give a client, since no process may take back what it has given up. */
export function withheld(daemon: Conditions, client: Conditions): string[] {
  const lower = Object.entries(LIMITS).filter(([name]) => {
    const [ours, theirs] = [daemon.limits[name], client.limits[name]];
    const isLower = (side: 0 | 1): boolean => (ours?.[side] ?? Infinity) < (theirs?.[side] ?? Infinity);
    return theirs && (isLower(1) || (BINDING.includes(name) && isLower(0)));
  });
  return [...(daemon.nice > client.nice ? ['priority'] : []), ...lower.map(([, [, flag]]) => `ulimit -${flag}`)];
}
