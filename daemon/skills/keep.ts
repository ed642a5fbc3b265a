// Stores the files of a skill's folder, so that the record has the scripts that ran.
import { statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { KeptFile } from '../../shared/events/skill.ts';
import type { HashedFile } from '../../shared/events/values.ts';
import { sha256 } from '../files/hash.ts';
import type { Keeping } from '../files/show-file.ts';

/** An export is handed to other people. */
const CREDENTIAL_FILE =
  /(^|\/)(\.env(\..*)?|\.netrc|\.npmrc|id_(rsa|ecdsa|ed25519)|credentials(\.json)?|[^/]*\.(pem|key|p12))$/i;

type Bounds = { bytes: number; isDenied(path: string): boolean };

/** The smallest first, so that data does not crowd out the scripts. */
function chosen(
  folder: string,
  files: readonly HashedFile[],
  { bytes, isDenied }: Bounds,
): (HashedFile & { mode: number })[] {
  const sized = files.flatMap((file) => {
    const path = join(folder, file.path);
    const stats = !CREDENTIAL_FILE.test(file.path) && !isDenied(path) && statSync(path, { throwIfNoEntry: false });
    return stats ? { ...file, size: stats.size, mode: stats.mode } : [];
  });
  let room = bytes;
  return sized
    .sort((a, b) => a.size - b.size)
    .filter(({ size }) => {
      room -= size;
      return room >= 0;
    });
}

/** `files` have paths from `folder`. One that has changed since it was hashed is left out. */
export async function keepFiles(
  folder: string,
  files: readonly HashedFile[],
  bounds: Bounds,
  { blobs, masker }: Keeping,
): Promise<KeptFile[]> {
  const wanted = chosen(folder, files, bounds);
  if (wanted.length === 0) return [];
  const stored = await blobs.claim(wanted.map((file) => file.sha256));
  const store = async (file: HashedFile): Promise<string | null> => {
    const bytes = await readFile(join(folder, file.path)).catch(() => null);
    return bytes && sha256(bytes) === file.sha256 ? blobs.keep(masker.bytes(bytes)) : null;
  };
  const kept: KeptFile[] = [];
  for (const file of wanted) {
    const blob = stored.has(file.sha256) ? file.sha256 : await store(file);
    if (blob) kept.push({ path: file.path, blob, ...((file.mode & 0o100) !== 0 && { executable: true }) });
  }
  return kept;
}
