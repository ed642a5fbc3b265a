import { createHash, randomUUID } from 'node:crypto';
import { closeSync, constants, mkdirSync, openSync, type Stats, statSync } from 'node:fs';
import { access, type FileHandle, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import type { Conditions } from '../../shared/conditions.ts';
import { codeOf } from '../../shared/errors.ts';
import { withUmask } from './conditions.ts';

/** A folder that cannot be written, an owner or attributes that cannot be kept, or a file that is a mount point. */
const CANNOT_SWAP = new Set(['EACCES', 'EPERM', 'EBUSY', 'EROFS', 'ENOTSUP']);
const KEEP_ATTRIBUTES = process.platform === 'darwin' ? ['-p'] : ['--attributes-only', '--preserve=mode,xattr'];
const COPY_TIMEOUT_MS = 30_000;

type Pieces = AsyncIterable<Buffer> | Iterable<Buffer>;

/**
 * Gives the file at a real path new content, and returns its hash. Its mode, owner, ACL, extended attributes and hard
 * links are kept. A failure leaves it as it was.
 */
export async function replaceFile(path: string, content: () => Pieces, conditions: Conditions): Promise<string> {
  const old = statSync(path, { throwIfNoEntry: false });
  if (!old) {
    withUmask(conditions, () => mkdirSync(dirname(path), { recursive: true }));
    await access(dirname(path), constants.W_OK);
    return swapIn(path, content(), conditions);
  }
  // A rename would replace a read-only file too.
  await access(path, constants.W_OK);
  if (old.nlink > 1) return overwrite(path, content());
  try {
    return await swapIn(path, content(), conditions, old);
  } catch (error) {
    if (!CANNOT_SWAP.has(codeOf(error) ?? '')) throw error;
    return overwrite(path, content());
  }
}

/** Node can neither read nor write an ACL or an extended attribute. */
async function copyAttributes(from: string, to: string): Promise<void> {
  const { execFile } = await import('node:child_process');
  try {
    await promisify(execFile)('/bin/cp', [...KEEP_ATTRIBUTES, from, to], { env: {}, timeout: COPY_TIMEOUT_MS });
  } catch (cause) {
    throw Object.assign(new Error(`The attributes of ${from} cannot be copied.`, { cause }), { code: 'ENOTSUP' });
  }
}

async function swapIn(path: string, pieces: Pieces, conditions: Conditions, old?: Stats): Promise<string> {
  const draft = join(dirname(path), `.annal-${randomUUID()}`);
  withUmask(conditions, () => closeSync(openSync(draft, 'wx', old ? 0o600 : 0o666)));
  const file = await open(draft, constants.O_WRONLY | constants.O_NOFOLLOW);
  try {
    if (old) {
      await file.chown(old.uid, old.gid);
      await copyAttributes(path, draft);
    }
    const hash = await fill(file, pieces);
    if (old) {
      // Writing clears the set-id bits.
      await file.chmod(old.mode);
      await file.datasync();
    }
    await rename(draft, path);
    return hash;
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

async function overwrite(path: string, pieces: Pieces): Promise<string> {
  const file = await open(path, 'r+');
  try {
    const old = await file.readFile();
    return await fill(file, pieces).catch(async (error: unknown) => {
      await fill(file, [old]);
      throw error;
    });
  } finally {
    await file.close();
  }
}

/** Truncates last, so that on a full disk the old content still has its room to go back to. */
async function fill(file: FileHandle, pieces: Pieces): Promise<string> {
  const hash = createHash('sha256');
  let size = 0;
  for await (const piece of pieces) {
    for (let at = 0; at < piece.length; )
      at += (await file.write(piece, at, piece.length - at, size + at)).bytesWritten;
    hash.update(piece);
    size += piece.length;
  }
  await file.truncate(size);
  return hash.digest('hex');
}
