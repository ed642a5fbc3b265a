import { createReadStream } from 'node:fs';
import { type Encoding, encodingOf } from '../../files/decode.ts';
import type { Progress } from '../sending.ts';
import { LINE_LENGTH } from './format.ts';

const CHUNK_BYTES = 256 * 1024;

const LABELS: Partial<Record<Encoding, string>> = { utf16le: 'utf-16le', utf16be: 'utf-16be' };

/** `text` is null for a line past the limit, which is the last one read. */
export type NumberedLine = { number: number; text: string | null };

/** Windows PowerShell saves a command's output as UTF-16. The decoder drops a byte order mark. */
async function* decoded(path: string, progress: Progress): AsyncGenerator<string> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) {
    decoder ??= new TextDecoder(LABELS[encodingOf(chunk.subarray(0, 2))] ?? 'utf-8');
    yield decoder.decode(chunk, { stream: true });
    await progress.advance(chunk.length);
  }
  yield `${decoder?.decode() ?? ''}\n`;
}

/** The lines that are not blank. `node:readline` would hold a line of any length in memory. */
export async function* readLines(path: string, progress: Progress): AsyncGenerator<NumberedLine, undefined> {
  let number = 1;
  let text = '';
  for await (const chunk of decoded(path, progress)) {
    const [continued = '', ...begun] = chunk.split('\n');
    text += continued;
    if (text.length > LINE_LENGTH) {
      yield { number, text: null };
      return;
    }
    for (const next of begun) {
      if (text.trim() !== '') yield { number, text };
      number++;
      text = next;
    }
  }
}
