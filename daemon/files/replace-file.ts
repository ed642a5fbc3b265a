import { randomUUID } from 'node:crypto';
import { constants, type Stats, statSync } from 'node:fs';
import { access, type FileHandle, mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { codeOf } from '../../shared/errors.ts';

/** A folder that cannot be written, an owner that cannot be kept, or a file that is a mount point. */
const CANNOT_SWAP = new Set(['EACCES', 'EPERM', 'EBUSY', 'EROFS']);

/** Gives the file at a real path new content, keeping its mode, owner and hard links. A failure leaves it as it was. */
export async function replaceFile(path: string, bytes: Buffer): Promise<void> {
  const old = statSync(path, { throwIfNoEntry: false });
  if (!old) {
    await mkdir(dirname(path), { recursive: true });
    await access(dirname(path), constants.W_OK);
    return swapIn(path, bytes);
  }
  // A rename would replace a read-only file too.
  await access(path, constants.W_OK);
  if (old.nlink > 1) return overwrite(path, bytes);
  try {
    await swapIn(path, bytes, old);
  } catch (error) {
    if (!CANNOT_SWAP.has(codeOf(error) ?? '')) throw error;
    await overwrite(path, bytes);
  }
}

async function swapIn(path: string, bytes: Buffer, old?: Stats): Promise<void> {
  const draft = join(dirname(path), `.annal-${randomUUID()}`);
  const file = await open(draft, 'wx', old ? 0o600 : 0o666);
  try {
    await file.writeFile(bytes);
    if (old) {
      await file.chown(old.uid, old.gid);
      await file.chmod(old.mode);
      await file.datasync();
    }
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true });
    throw error;
  } finally {
    await file.close();
  }
}

/** Truncates last, so that on a full disk the old content still has its room to go back to. */
async function overwrite(path: string, bytes: Buffer): Promise<void> {
  const file = await open(path, 'r+');
  try {
    const old = await file.readFile();
    await fill(file, bytes).catch(async (error: unknown) => {
      await fill(file, old);
      throw error;
    });
  } finally {
    await file.close();
  }
}

async function fill(file: FileHandle, bytes: Buffer): Promise<void> {
  for (let at = 0; at < bytes.length; ) at += (await file.write(bytes, at, bytes.length - at, at)).bytesWritten;
  await file.truncate(bytes.length);
}
