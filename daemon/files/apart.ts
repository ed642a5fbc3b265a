import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { unbundled } from '../../shared/installation.ts';
import { MB } from '../../shared/limits.ts';

const LONGEST_SECONDS = 30;
const MEMORY_MB = 1024;

export const PAST_LIMITS = `takes over ${LONGEST_SECONDS} seconds or ${MEMORY_MB} MB of memory to read`;

/** A small file can inflate to gigabytes. This thread keeps the limits while the reader is busy, even if the daemon dies. */
const WATCHER = `setInterval(() => {
  if (process.uptime() > ${LONGEST_SECONDS} || process.memoryUsage.rss() > ${MEMORY_MB * MB}) process.kill(process.pid, 'SIGKILL');
}, 50)`;

const program = (source: string): string => `
new (require('node:worker_threads').Worker)(${JSON.stringify(WATCHER)}, { eval: true });
const { libraries, options } = JSON.parse(process.argv[1]);
const send = (message) => new Promise((sent) => process.send(message, sent));
// Only a failure of what is awaited here ends the reading.
process.on('unhandledRejection', () => {});
require('node:stream/consumers').arrayBuffer(process.stdin)
  .then((bytes) => (${source})(new Uint8Array(bytes), options, (found) => send({ found }), ...libraries.map(require)))
  .then(() => null, ({ name, message }) => ({ name, message }))
  .then((fault) => send({ fault }))
  .then(() => process.exit());
`;

export type Fault = { name: string; message: string };

type Reader = {
  /** An async function of the bytes, `options`, a `send` for what it finds, and each of `libraries`. */
  source: string;
  libraries: string[];
  options: object;
};

/** Reads a document in a process of its own, where it can neither stall the daemon nor use up its memory. */
export async function readApart<Found>(
  bytes: Uint8Array,
  { source, libraries, options }: Reader,
  signal: AbortSignal,
): Promise<{ found: Found[]; fault: Fault | 'limits' | null }> {
  signal.throwIfAborted();
  const given = JSON.stringify({ libraries: libraries.map((name) => unbundled().resolve(name)), options });
  const reader = spawn(process.execPath, ['-e', program(source), given], {
    cwd: '/',
    env: {},
    stdio: ['pipe', 'ignore', 'ignore', 'ipc'],
    signal,
    killSignal: 'SIGKILL',
  });
  const found: Found[] = [];
  let fault: Fault | 'limits' | null = 'limits';
  reader.on('message', (sent: { found: Found } | { fault: Fault | null }) => {
    if ('found' in sent) found.push(sent.found);
    else fault = sent.fault;
  });
  // A reader that was stopped takes no more.
  reader.stdin?.on('error', () => {}).end(bytes);
  await once(reader, 'close').finally(() => signal.throwIfAborted());
  return { found, fault };
}
