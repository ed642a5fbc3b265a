// Bytes that a client was handed, saved for the daemon to attach. They are kept, since a flow takes an upload by its
// path, perhaps turns later.
import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { annalHome } from '../shared/home.ts';
import type { Place } from './connection/address.ts';

/** A path in a new folder of its own. */
export function uploadPath(env: Place['env'], name: string): string {
  const folder = join(annalHome(env), 'uploads', randomUUID());
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const plain = basename(name).replace(/\p{Cc}/gu, '_');
  return join(folder, /^\.*$/.test(plain) ? 'upload' : plain);
}

export function keepUpload(env: Place['env'], name: string, content: Buffer): string {
  const path = uploadPath(env, name);
  writeFileSync(path, content);
  return path;
}
