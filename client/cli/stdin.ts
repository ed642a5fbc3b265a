import { isUtf8 } from 'node:buffer';
import { appendFileSync, fstatSync, mkdtempSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isatty } from 'node:tty';
import { codeOf, failure, messageOf, refusal } from '../../shared/errors.ts';
import { DATA_BYTES, PROMPT_BYTES } from '../../shared/limits.ts';
import { cautionsOn, decodeText } from '../../shared/text.ts';
import { STDIN, warn } from '../terminal/output.ts';

const SILENCE_SECONDS = 3;
/** Up to here, piped text travels in the request itself. */
const INLINE_BYTES = 256 * 1024;

type PipedData = { text: string } | { path: string };

type ReadOptions = { wait: boolean; limit: number; tooLarge: string };

/** Hands over each chunk. Unless told to wait, it skips a terminal, and a pipe that does not begin in time. */
function readChunks({ wait, limit, tooLarge }: ReadOptions, take: (chunk: Buffer) => void): Promise<void> {
  if (!wait && isatty(STDIN)) return Promise.resolve();
  const stats = fstatSync(STDIN);
  if (stats.isFile() && stats.size > limit) throw refusal(tooLarge);
  return new Promise((resolve, reject) => {
    let size = 0;
    const timer = wait ? undefined : setTimeout(skip, SILENCE_SECONDS * 1000);
    function skip(): void {
      warn(`standard input was silent for ${SILENCE_SECONDS} s and is skipped. Use --stdin to wait for it.`);
      process.stdin.destroy();
      resolve();
    }
    function receive(chunk: Buffer): void {
      clearTimeout(timer);
      size += chunk.length;
      try {
        if (size > limit) throw refusal(tooLarge);
        take(chunk);
      } catch (error) {
        process.stdin.destroy();
        reject(error);
      }
    }
    function finish(error?: Error): void {
      clearTimeout(timer);
      // nohup leaves a standard input that is open for writing only.
      if (error && codeOf(error) !== 'EBADF') reject(refusal(`cannot read standard input: ${error.message}`));
      else resolve();
    }
    process.stdin.on('data', receive).on('error', finish).on('end', finish);
  });
}

/** Standard input as text, less one closing newline. */
export async function readText(options: { wait: boolean; tooLarge: string }): Promise<string> {
  const chunks: Buffer[] = [];
  await readChunks({ ...options, limit: PROMPT_BYTES }, (chunk) => chunks.push(chunk));
  const bytes = Buffer.concat(chunks);
  for (const caution of cautionsOn('standard input', bytes)) warn(caution);
  return decodeText(bytes).replace(/\r?\n$/, '');
}

/** Standard input as data. All but short plain text goes to a file, which the daemon reads like an attachment. */
export async function readData(wait: boolean): Promise<PipedData | undefined> {
  const tooLarge = 'the piped data is over the limit of 100 MB. Save it to a file and attach that with --file.';
  const held: Buffer[] = [];
  let size = 0;
  let spool: Spool | undefined;
  await readChunks({ wait, limit: DATA_BYTES, tooLarge }, (chunk) => {
    held.push(chunk);
    size += chunk.length;
    if (size <= INLINE_BYTES) return;
    spool ??= new Spool();
    spool.write(held.splice(0));
  });
  if (size === 0) return undefined;
  const bytes = Buffer.concat(held);
  if (!spool && isUtf8(bytes) && !bytes.includes(0)) return { text: decodeText(bytes) };
  spool ??= new Spool();
  spool.write(held);
  return { path: spool.path };
}

/** A private temporary file, with any others beside it, that lasts as long as this process. */
export class Spool {
  readonly path: string;

  constructor() {
    const folder = orExplain(() => mkdtempSync(join(process.env.TMPDIR || '/tmp', 'annal-stdin-')));
    const remove = (): void => rmSync(folder, { recursive: true, force: true });
    this.path = join(folder, 'stdin');
    process.once('exit', remove);
    for (const signal of ['SIGHUP', 'SIGTERM', 'SIGQUIT']) {
      process.once(signal, () => {
        remove();
        process.kill(process.pid, signal);
      });
    }
  }

  write(chunks: readonly Buffer[], path = this.path): void {
    for (const chunk of chunks) orExplain(() => appendFileSync(path, chunk, { mode: 0o600 }));
  }

  /** Writes another file, and returns its path. */
  add(name: string, content: Buffer): string {
    const path = join(dirname(this.path), name);
    this.write([content], path);
    return path;
  }
}

function orExplain<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw failure(`cannot keep the piped data: ${messageOf(error)}. Set TMPDIR to a directory with room.`);
  }
}
