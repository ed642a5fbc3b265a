// Stores the files of a skill's folder, so that the record has the scripts that ran.
import { type Stats, statSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { KeptFile } from '../../shared/events/skill.ts';
import type { HashedFile } from '../../shared/events/values.ts';
import { sha256 } from '../files/hash.ts';
import { realPath } from '../files/real-path.ts';
import type { Keeping } from '../files/show-file.ts';

/** An export is handed to other people. */
const CREDENTIAL_FILE =
  /(^|\/)(\.env(\..*)?|\.netrc|\.npmrc|id_(rsa|ecdsa|ed25519)|credentials(\.json)?|[^/]*\.(pem|key|p12))$/i;

type Bounds = { bytes: number; isDenied(path: string): boolean };

export const isExecutable = ({ mode }: Stats): boolean => (mode & 0o100) !== 0;

/** The smallest first, so that data does not crowd out the scripts. */
function chosen(
  folder: string,
  files: readonly HashedFile[],
  { bytes, isDenied }: Bounds,
): (HashedFile & { stats: Stats })[] {
  const realFolder = files.length > 0 ? realPath(folder) : folder;
  const sized = files.flatMap((file) => {
    const path = `${folder}/${file.path}`;
    const real = realPath(path);
    // A link in a cloned skill may lead to any folder of the user's.
    const isOwn = real.startsWith(`${realFolder}/`) && !CREDENTIAL_FILE.test(file.path);
    const stats =
      isOwn && !isDenied(path) && (real === path || !isDenied(real)) && statSync(real, { throwIfNoEntry: false });
    return stats ? { ...file, stats } : [];
  });
  let room = bytes;
  return sized
    .sort((a, b) => a.stats.size - b.stats.size)
    .filter(({ stats }) => {
      room -= stats.size;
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
    if (blob) kept.push({ path: file.path, blob, ...(isExecutable(file.stats) && { executable: true }) });
  }
  return kept;
}
