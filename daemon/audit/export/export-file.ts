import { access, constants, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { codeOf, messageOf, refusal } from '../../../shared/errors.ts';
import type { Caller } from '../../caller.ts';
import { Progress } from '../progress.ts';
import { ExportPass } from './export-pass.ts';
import { readLines } from './lines.ts';

export type ExportFile = {
  session: string;
  /** Reads the file from its start, with `use` taking over after the header. */
  read<T>(use: (pass: ExportPass) => Promise<T>): Promise<T>;
};

async function sizeOf(name: string, path: string): Promise<number> {
  const stats = await access(path, constants.R_OK)
    .then(() => stat(path))
    .catch((error: unknown) => {
      throw refusal(`Cannot read ${name}: ${codeOf(error) === 'ENOENT' ? 'there is no such file' : messageOf(error)}.`);
    });
  if (!stats.isFile()) throw refusal(`${name} is not a regular file. Save the export to a file, and name that.`);
  return stats.size;
}

/** `passes` is how often the caller expects to read it, which scales the progress that is shown. */
export async function openExport(name: string, caller: Caller, passes: number): Promise<ExportFile> {
  const path = resolve(caller.cwd, name);
  const progress = new Progress(caller, passes * (await sizeOf(name, path)));
  async function read<T>(use: (pass: ExportPass, session: string) => Promise<T>): Promise<T> {
    const lines = readLines(path, progress);
    try {
      const pass = new ExportPass(name, lines);
      return await use(pass, (await pass.header()).session);
    } finally {
      await lines.return(undefined);
    }
  }
  return { session: await read(async (_pass, session) => session), read };
}
