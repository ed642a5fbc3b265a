import { writeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { codeOf, messageOf } from '../../shared/errors.ts';
import { escapeControls } from '../../shared/escape.ts';

export const STDIN = 0;
export const STDOUT = 1;
export const STDERR = 2;

const RETRY_MS = 2;
const READER_GONE = ['EPIPE', 'ECONNRESET', 'EIO'];

/** Returns once all is written, so a slow reader slows us down and exiting loses nothing. */
function writeAll(fd: number, data: string | Buffer): void {
  const bytes = typeof data === 'string' ? Buffer.from(data) : data;
  for (let written = 0; written < bytes.length; ) {
    try {
      written += writeSync(fd, bytes, written);
    } catch (error) {
      // Whoever shares the pipe may have made it non-blocking.
      if (codeOf(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
    }
  }
}

/** Writes to stdout as it is. Once nobody reads, as after `| head`, the process ends quietly. */
export function print(data: string | Buffer): void {
  try {
    writeAll(STDOUT, data);
  } catch (error) {
    if (!READER_GONE.includes(codeOf(error) ?? '')) {
      warn(`cannot write the output: ${messageOf(error)}`);
      process.exitCode = 1;
    }
    process.exit();
  }
}

/** Recorded text: exact into a pipe or a file, escaped on a terminal. */
export function printRecorded(data: string | Buffer): void {
  print(isatty(STDOUT) ? escapeControls(data.toString()) : data);
}

/** Lines for people, always escaped. */
export function printLines(lines: readonly string[]): void {
  if (lines.length > 0) print(`${escapeControls(lines.join('\n'))}\n`);
}

/** One line of JSON. `JSON.stringify` leaves some characters raw that a terminal would obey. */
export function printJson(value: unknown): void {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  print(`${JSON.stringify(value).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, escaped)}\n`);
}

/** Writes to stderr as it is. A closed stderr must not cost the reply. */
export function printAside(text: string): void {
  try {
    writeAll(STDERR, text);
  } catch {}
}

/** A line of progress, on stderr. */
export function printNote(text: string): void {
  printAside(`${escapeControls(text)}\n`);
}

/** A notice or an error, on stderr. */
export function warn(text: string): void {
  printNote(`annal: ${text}`);
}
