import { createReadStream } from 'node:fs';
import { decodePieces } from '../../../shared/text.ts';
import type { Progress } from '../sending.ts';
import { LINE_LENGTH } from './format.ts';

const CHUNK_BYTES = 256 * 1024;

/** `text` is null for a line past the limit, which is the last one read. */
export type NumberedLine = { number: number; text: string | null };

async function* chunksOf(path: string, progress: Progress): AsyncGenerator<Buffer> {
  for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES })) {
    yield chunk;
    await progress.advance(chunk.length);
  }
}

/** The lines that are not blank. `node:readline` would hold a line of any length in memory. */
export async function* readLines(path: string, progress: Progress): AsyncGenerator<NumberedLine, undefined> {
  let number = 1;
  let text = '';
  for await (const chunk of decodePieces(chunksOf(path, progress))) {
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
  if (text.trim() !== '') yield { number, text };
}
