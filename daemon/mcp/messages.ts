// Reads a server's messages, of any size up to the limit, without holding up the daemon's loop.
import { once } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { parseJson } from '../../shared/json.ts';
import { MB, MCP_MESSAGE_BYTES } from '../../shared/limits.ts';

const NEWLINE = 0x0a;

const PARSER = `
const { parentPort, workerData } = require('node:worker_threads');
parentPort.postMessage(JSON.parse(Buffer.from(workerData).toString()));
`;

/** Each whole line, with its line break. It ends at one that passes the limit. */
export async function* linesOf(source: AsyncIterable<Uint8Array>, onTooLarge: () => void): AsyncGenerator<Buffer> {
  let pieces: Uint8Array[] = [];
  let length = 0;
  for await (let rest of source) {
    for (let end = rest.indexOf(NEWLINE) + 1; end > 0; end = rest.indexOf(NEWLINE) + 1) {
      const line = Buffer.concat([...pieces, rest.subarray(0, end)]);
      [pieces, length, rest] = [[], 0, rest.subarray(end)];
      yield line;
    }
    pieces.push(rest);
    length += rest.length;
    if (length > MCP_MESSAGE_BYTES) return onTooLarge();
    await setImmediate();
  }
}

/** Below this, parsing takes less time than starting a thread. */
export const isLarge = (json: Buffer): boolean => json.length > 4 * MB;

/** Undefined where the bytes are not JSON. */
export async function parseMessage(json: Buffer): Promise<unknown> {
  if (!isLarge(json)) return parseJson(json.toString());
  await setImmediate();
  const { buffer } = new Uint8Array(json);
  const worker = new Worker(PARSER, { eval: true, execArgv: [], workerData: buffer, transferList: [buffer] });
  const [value] = await Promise.race([once(worker, 'message'), once(worker, 'messageerror')]).catch(() => []);
  return value;
}
