import { chmodSync, lstatSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { codeOf, messageOf, refusal } from '../../shared/errors.ts';
import { annalHome, socketPath } from '../../shared/home.ts';

const STICKY = 0o1000;
const WAY_OUT = 'Set ANNAL_HOME to a folder of your own.';

export type Address = { home: string; socket: string };

/** Where a client's requests run. Its variables also say which daemon it uses. */
export type Place = { cwd: string; env: Readonly<Record<string, string | undefined>> };

export function daemonAddress(env: Place['env']): Address {
  const home = annalHome(env);
  return { home, socket: socketPath(home, env) };
}

/** Whoever owns the socket's folder would be handed this client's keys. False if there is no such folder yet. */
export function isOwnFolder(folder: string): boolean {
  const stats = withFolder(folder, () => lstatSync(folder, { throwIfNoEntry: false }));
  if (!stats) return false;
  if (!stats.isDirectory()) throw refusal(`${folder} is not a folder. ${WAY_OUT}`);
  if (stats.uid !== process.getuid?.() || stats.mode & STICKY) {
    throw refusal(`${folder} is shared with, or belongs to, another user. ${WAY_OUT}`);
  }
  return true;
}

export function createPrivateFolders({ home, socket }: Address): void {
  for (const folder of [home, dirname(socket)]) {
    if (!isOwnFolder(folder)) withFolder(folder, () => mkdirSync(folder, { recursive: true, mode: 0o700 }));
    // Checked again, since another user may have created it in between.
    if (isOwnFolder(folder)) withFolder(folder, () => chmodSync(folder, 0o700));
  }
}

function withFolder<T>(folder: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw refusal(`cannot use the folder ${folder} (${codeOf(error) ?? messageOf(error)}). ${WAY_OUT}`);
  }
}
