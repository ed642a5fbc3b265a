// Reads a server's messages, of any size up to the limit, without holding up the daemon's loop.

import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { parseJson } from '../../shared/json.ts';
import { MB, MCP_MESSAGE_BYTES } from '../../shared/limits.ts';
import { pacer } from '../files/pace.ts';

const NEWLINE = 0x0a;

const PARSER = `
const { parentPort, workerData } = require('node:worker_threads');
parentPort.postMessage(JSON.parse(Buffer.from(workerData).toString()));
`;

/** Below this, parsing takes less time than starting a thread. */
export const isLarge = ({ length }: { length: number }): boolean => length > 4 * MB;

/** A large one is copied in slices, into memory that a worker can read as it is. */
export async function joined(pieces: Uint8Array[]): Promise<Buffer> {
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  if (!isLarge({ length })) return Buffer.concat(pieces);
  const [whole, pause] = [Buffer.from(new SharedArrayBuffer(length)), pacer()];
  let at = 0;
  for (const piece of pieces) {
    whole.set(piece, at);
    at += piece.length;
    await pause();
  }
  return whole;
}

/** Each whole line, with its line break. It ends at one that passes the limit. */
export async function* linesOf(source: AsyncIterable<Uint8Array>, onTooLarge: () => void): AsyncGenerator<Buffer> {
  let pieces: Uint8Array[] = [];
  let length = 0;
  for await (let rest of source) {
    for (let end = rest.indexOf(NEWLINE) + 1; end > 0; end = rest.indexOf(NEWLINE) + 1) {
      const line = await joined([...pieces, rest.subarray(0, end)]);
      [pieces, length, rest] = [[], 0, rest.subarray(end)];
      yield line;
    }
    pieces.push(rest);
    length += rest.length;
    if (length > MCP_MESSAGE_BYTES) return onTooLarge();
    await setImmediate();
  }
}

/** Undefined where the bytes are not JSON. */
export async function parseMessage(json: Buffer): Promise<unknown> {
  if (!isLarge(json)) return parseJson(json.toString());
  const worker = new Worker(PARSER, { eval: true, execArgv: [], workerData: json });
  const [value] = await Promise.race([once(worker, 'message'), once(worker, 'messageerror')]).catch(() => []);
  return value;
}
