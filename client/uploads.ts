import { randomUUID } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { annalHome } from '../shared/home.ts';
import type { Place } from './connection/address.ts';

/** Saves pasted bytes for the daemon to attach. They are kept, since a flow takes an upload by its path, perhaps turns later. */
export function keepUpload(env: Place['env'], name: string, content: Buffer): string {
  const folder = join(annalHome(env), 'uploads', randomUUID());
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}
