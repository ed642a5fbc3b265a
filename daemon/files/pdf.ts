import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { MB } from '../../shared/limits.ts';

const PDF_BYTES = 50 * MB;
const LONGEST_SECONDS = 30;
const MEMORY_MB = 1024;

/** A small file can inflate to gigabytes. This thread keeps the limits while the reader is busy, even if the daemon dies. */
const WATCHER = `setInterval(() => {
  if (process.uptime() > ${LONGEST_SECONDS} || process.memoryUsage.rss() > ${MEMORY_MB * MB}) process.kill(process.pid, 'SIGKILL');
}, 50)`;

/** Takes the document on its standard input. Sends each page as it is read, and then how it ended. */
const READER = `
new (require('node:worker_threads').Worker)(${JSON.stringify(WATCHER)}, { eval: true });
const { library, first, last, characters } = JSON.parse(process.argv[1]);
const send = (message) => new Promise((sent) => process.send(message, sent));
async function read() {
  const bytes = new Uint8Array(await require('node:stream/consumers').arrayBuffer(process.stdin));
  const pdf = await require(library).getDocumentProxy(bytes, { verbosity: 0 });
  await send({ total: pdf.numPages });
  for (let number = first, room = characters; number <= Math.min(last ?? Infinity, pdf.numPages) && room >= 0; number++) {
    const page = await pdf.getPage(number);
    const { items } = await page.getTextContent();
    const text = items.map(({ str = '', hasEOL }) => (hasEOL ? str + '\\n' : str)).join('').trim();
    await send({ text: text.slice(0, characters + 1) });
    room -= text.length;
    page.cleanup();
  }
}
// Only a failure of what is awaited here ends the reading.
process.on('unhandledRejection', () => {});
read().then(() => null, ({ name, message }) => ({ name, message })).then((fault) => send({ fault })).then(() => process.exit());
`;

type Fault = { name: string; message: string };
type Sent = { total: number } | { text: string } | { fault: Fault | null };

export type PdfRequest = {
  /** What errors call the document: its path or URL. */
  name: string;
  /** Pages, counted from 1. By default, all. */
  first?: number;
  last?: number;
  /** Reading ends with the page that passes this many UTF-16 units. A page that does so alone is cut just past them. */
  characters: number;
  signal: AbortSignal;
};

/** The text of each page from `first` on, and how many pages the document has. */
export type PdfText = { pages: string[]; total: number };

export function requirePdfSize(name: string, size: number): void {
  if (size > PDF_BYTES)
    throw new Error(`${name} is a PDF of over ${PDF_BYTES / MB} MB. Split it, or convert it with pdftotext.`);
}

/** A PDF's text, unmasked. It is read in a process of its own, and where time runs out, the pages so far are given. */
export async function pdfText(bytes: Uint8Array, request: PdfRequest): Promise<PdfText> {
  const { name, first = 1 } = request;
  requirePdfSize(name, bytes.length);
  const { pages, total } = await readPages(bytes, request);
  if (first > total) throw new Error(`${name} has ${total} pages, so page ${first} is past its end.`);
  if (pages.some((text) => text !== '')) return { pages, total };
  const where = pages.length === total ? '' : ` on pages ${first}-${first + pages.length - 1} of ${total}`;
  throw new Error(
    `${name} has no text to extract${where}: it may be scanned. Use OCR, or make images of its pages, as with pdftoppm, and Read those.`,
  );
}

async function readPages(bytes: Uint8Array, request: PdfRequest): Promise<PdfText> {
  const { name, first = 1, last, characters, signal } = request;
  signal.throwIfAborted();
  const library = createRequire(join(PACKAGE_ROOT, 'package.json')).resolve('unpdf');
  const reader = spawn(process.execPath, ['-e', READER, JSON.stringify({ library, first, last, characters })], {
    cwd: '/',
    env: {},
    stdio: ['pipe', 'ignore', 'ignore', 'ipc'],
    signal,
    killSignal: 'SIGKILL',
  });
  const read: PdfText = { pages: [], total: 0 };
  let problem: string | null =
    `takes over ${LONGEST_SECONDS} seconds or ${MEMORY_MB} MB of memory to read. Try other pages, or pdftotext.`;
  reader.on('message', (sent: Sent) => {
    if ('total' in sent) read.total = sent.total;
    else if ('text' in sent) read.pages.push(sent.text);
    else problem = sent.fault && explain(sent.fault);
  });
  // A reader that was stopped takes no more.
  reader.stdin?.on('error', () => {}).end(bytes);
  await once(reader, 'close').finally(() => signal.throwIfAborted());
  // Where some text was read, the next request starts at the page that failed, and is told why.
  if (problem && read.pages.every((text) => text === '')) throw new Error(`${name} ${problem}`);
  return read;
}

function explain({ name, message }: Fault): string {
  if (name === 'PasswordException') return 'is encrypted, and needs a password. Ask for a copy without one.';
  return `is a damaged PDF (${String(message).slice(0, 200).replace(/\.$/, '')}). Ask for another copy.`;
}
