import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { rename, rm, writeFile } from 'node:fs/promises';
import { codeOf, messageOf, refusal } from '../../../shared/errors.ts';
import type { Engine } from './engine.ts';

/** The file appears only once it is whole, and never in the place of another. */
export async function backup(engine: Engine, file: string): Promise<void> {
  if (existsSync(file)) throw refusal(`${file} already exists. Name a new file for the backup.`);
  const partial = `${file}.${randomBytes(4).toString('hex')}.partial`;
  await writeFile(partial, '', { flag: 'wx', mode: 0o600 }).catch((error: unknown) => {
    throw refusal(
      `cannot create ${file} (${codeOf(error) ?? messageOf(error)}). Choose a folder that you can write to.`,
    );
  });
  try {
    await engine.copyTo(partial);
    await rename(partial, file);
  } finally {
    await rm(partial, { force: true });
  }
}
