import { on } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { codeOf, messageOf } from '../../shared/errors.ts';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { MB } from '../../shared/limits.ts';

export const PDF_BYTES = 50 * MB;
const LONGEST_MS = 30_000;
const MEMORY_MB = 1024;

/** Posts each page as it is read, and then null. */
const READER = `
const { parentPort, workerData: { library, bytes, first, last, characters } } = require('node:worker_threads');
async function read() {
  const pdf = await require(library).getDocumentProxy(bytes, { verbosity: 0 });
  const total = pdf.numPages;
  if (first > total) parentPort.postMessage({ total });
  for (let number = first, room = characters; number <= Math.min(last, total) && room >= 0; number++) {
    const page = await pdf.getPage(number);
    const { items } = await page.getTextContent();
    const text = items.map(({ str = '', hasEOL }) => (hasEOL ? str + '\\n' : str)).join('').trim();
    parentPort.postMessage({ total, text: text.slice(0, characters + 1) });
    room -= text.length;
    page.cleanup();
  }
}
read().then(() => parentPort.postMessage(null), ({ name, message }) => parentPort.postMessage({ name, message }));
`;

type Posted = { total: number; text?: string } | { name: string; message: string } | null;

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

/** A PDF's text, unmasked. It is read in a thread of its own, and where time runs out, the pages so far are given. */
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
  const { name, first = 1, last = Infinity, characters, signal } = request;
  signal.throwIfAborted();
  const library = createRequire(join(PACKAGE_ROOT, 'package.json')).resolve('unpdf');
  const worker = new Worker(READER, {
    eval: true,
    execArgv: [],
    // PDF.js refuses a Buffer, which arrives there as a plain array of bytes.
    workerData: { library, bytes, first, last, characters },
    resourceLimits: { maxOldGenerationSizeMb: MEMORY_MB },
  });
  const stop = new AbortController();
  const [deadline, ceiling] = [performance.now() + LONGEST_MS, process.memoryUsage.rss() + MEMORY_MB * MB];
  // A thread's own limit does not count the buffers that a small file can inflate to.
  const watch = setInterval(() => {
    if (signal.aborted || performance.now() > deadline || process.memoryUsage.rss() > ceiling) stop.abort();
  }, 50);
  const read: PdfText = { pages: [], total: 0 };
  try {
    for await (const event of on(worker, 'message', { signal: stop.signal })) {
      const posted: Posted = event[0];
      if (posted === null) break;
      if ('name' in posted) throw Object.assign(new Error(), posted);
      read.total = posted.total;
      if (posted.text !== undefined) read.pages.push(posted.text);
    }
  } catch (error) {
    signal.throwIfAborted();
    // The next request starts at the page that failed, and is told why.
    if (!read.pages.some((text) => text !== '')) throw new Error(`${name} ${explain(error)}`);
  } finally {
    clearInterval(watch);
    await worker.terminate();
  }
  return read;
}

function explain(error: unknown): string {
  if (codeOf(error) === 'ABORT_ERR' || codeOf(error) === 'ERR_WORKER_OUT_OF_MEMORY')
    return `takes over ${LONGEST_MS / 1000} seconds or ${MEMORY_MB} MB of memory to read. Try other pages, or pdftotext.`;
  if (error instanceof Error && error.name === 'PasswordException')
    return 'is encrypted, and needs a password. Ask for a copy without one.';
  return `is a damaged PDF (${messageOf(error).slice(0, 200).replace(/\.$/, '')}). Ask for another copy.`;
}
