import { readFileSync, statSync } from 'node:fs';
import { codeOf, messageOf } from '../../shared/errors.ts';
import { decodeText } from '../files/decode.ts';

/** A small file's text with `\n` line ends, or why it cannot be had; null if there is no such file. */
export function readTextFile(path: string, maxBytes: number): { text: string } | { problem: string } | null {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats === undefined) return null;
    // Reading a pipe or a device could block the daemon for ever.
    if (!stats.isFile()) return { problem: 'it is not a regular file' };
    if (stats.size > maxBytes) return { problem: `it is larger than ${maxBytes / 1024} kB` };
    return { text: decodeText(readFileSync(path)).replace(/\r\n?/g, '\n') };
  } catch (error) {
    const code = codeOf(error);
    return code === 'ENOTDIR' ? null : { problem: `it cannot be read (${code ?? messageOf(error)})` };
  }
}
