import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { parseJson } from '../../shared/json.ts';
import { MB } from '../../shared/limits.ts';

/** Up to here, parsing takes less time than starting a thread. */
const ON_THE_LOOP_BYTES = 4 * MB;

const PARSER = `
const { parentPort, workerData } = require('node:worker_threads');
parentPort.postMessage(JSON.parse(Buffer.from(workerData).toString()));
`;

/** The JSON that these bytes spell, or undefined. A large message is parsed in a thread of its own. */
export async function parseMessage(pieces: readonly Uint8Array[]): Promise<unknown> {
  const bytes = Buffer.concat(pieces);
  if (bytes.length <= ON_THE_LOOP_BYTES) return parseJson(bytes.toString());
  const { buffer } = bytes;
  const worker = new Worker(PARSER, { eval: true, execArgv: [], workerData: buffer, transferList: [buffer] });
  const [value] = await Promise.race([once(worker, 'message'), once(worker, 'messageerror')]).catch(() => []);
  return value;
}
