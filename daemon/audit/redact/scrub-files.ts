import { randomUUID } from 'node:crypto';
import { createReadStream, existsSync } from 'node:fs';
import { chmod, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf, messageOf } from '../../../shared/errors.ts';
import { hashFile, hashPieces } from '../../files/hash.ts';
import { asideFolder, outputsFolder, workFolder } from '../../files/home-folders.ts';
import type { EventStore } from '../../store/event-store.ts';
import type { Secret } from './secret.ts';

/** Stores a scrubbed copy of each blob that holds the text. Returns their old hashes, with the new. */
export async function scrubBlobs(
  store: EventStore,
  blobs: Iterable<string>,
  secret: Secret,
): Promise<Map<string, string>> {
  const rehashed = new Map<string, string>();
  for (const blob of blobs) {
    if (!(await secret.isInPieces(store.readBlob(blob)))) continue;
    const scrubbed = (): AsyncIterable<Buffer> => secret.scrubPieces(store.readBlob(blob));
    const hash = await hashPieces(scrubbed());
    if (!(await store.hasBlob(hash))) await store.putBlob(hash, scrubbed());
    rehashed.set(blob, hash);
  }
  return rehashed;
}

/** `problems` names what could not be read or rewritten. */
export type ScrubbedFiles = { paths: string[]; rehashed: Map<string, string>; problems: string[] };

/** Replaces the file rather than writing into it, so that a hard link to a file elsewhere leaves that one alone. */
async function rewrite(path: string, secret: Secret): Promise<void> {
  const draft = join(dirname(path), `.${randomUUID()}`);
  try {
    await writeFile(draft, secret.scrubPieces(createReadStream(path)), { mode: 0o600, flush: true });
    await chmod(draft, (await stat(path)).mode);
    await rename(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
}

async function scrubContents(path: string, secret: Secret, found: ScrubbedFiles): Promise<boolean> {
  if (!(await secret.isInPieces(createReadStream(path)))) return false;
  const before = await hashFile(path);
  await rewrite(path, secret);
  found.rehashed.set(before, await hashFile(path));
  return true;
}

async function scrubName(folder: string, name: string, secret: Secret): Promise<string> {
  if (!secret.isIn(name)) return join(folder, name);
  let path = join(folder, secret.scrub(name));
  while (existsSync(path)) path += '_';
  await rename(join(folder, name), path);
  return path;
}

/** Symlinks are not followed: what they point to is not the session's. `ownNames`: Annal named the subfolders. */
async function scrubFolder(folder: string, ownNames: boolean, secret: Secret, found: ScrubbedFiles): Promise<void> {
  const note = (error: unknown): never[] => {
    if (codeOf(error) !== 'ENOENT') found.problems.push(messageOf(error));
    return [];
  };
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(note)) {
    try {
      const named = join(folder, entry.name);
      const path = ownNames && entry.isDirectory() ? named : await scrubName(folder, entry.name, secret);
      if (entry.isDirectory()) await scrubFolder(path, false, secret, found);
      const rewritten = entry.isFile() && (await scrubContents(path, secret, found));
      if (rewritten || path !== named) found.paths.push(path);
    } catch (error) {
      note(error);
    }
  }
}

/** Scrubs the contents and names of a session's work files, set-aside files and outputs. */
export async function scrubFiles(home: string, session: string, secret: Secret): Promise<ScrubbedFiles> {
  const found: ScrubbedFiles = { paths: [], rehashed: new Map(), problems: [] };
  await scrubFolder(workFolder(home, session), false, secret, found);
  await scrubFolder(asideFolder(home, session), true, secret, found);
  await scrubFolder(outputsFolder(home, session), true, secret, found);
  return found;
}
