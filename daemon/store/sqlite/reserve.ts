// Even reading a SQLite log takes a little room, and deleting from it takes more. So a file holds some back for a full disk.
import { randomBytes } from 'node:crypto';
import { appendFileSync, statfsSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { MB } from '../../../shared/limits.ts';

export const ROOM_TO_READ = MB / 8;
export const ROOM_TO_DELETE = 8 * MB;

const pathIn = (home: string): string => join(home, 'disk-reserve');
const reservedIn = (home: string): number => statSync(pathIn(home), { throwIfNoEntry: false })?.size ?? 0;

export function freeBytes(folder: string): number {
  const { bavail, bsize } = statfsSync(folder);
  return bavail * bsize;
}

/** Gives back as much of the reserve as it takes for this much to be free. */
export function makeRoom(home: string, bytes: number): void {
  const lacking = bytes - freeBytes(home);
  if (lacking > 0 && reservedIn(home) > 0) truncateSync(pathIn(home), Math.max(0, reservedIn(home) - lacking));
}

/** It takes at most half of what is free. */
export function fillReserve(home: string): void {
  try {
    const reserved = reservedIn(home);
    const lacking = Math.min(ROOM_TO_DELETE, Math.floor((freeBytes(home) + reserved) / 2)) - reserved;
    // A file system that compresses would give zeros no room.
    if (lacking > 0) appendFileSync(pathIn(home), randomBytes(lacking), { mode: 0o600 });
  } catch {
    // A smaller reserve harms no command now.
  }
}
