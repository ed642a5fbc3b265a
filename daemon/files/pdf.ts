import { MB, PDF_BYTES } from '../../shared/limits.ts';
import { type Fault, PAST_LIMITS, readApart } from './apart.ts';

/** Sends the number of pages, and then each page as it is read. */
const READER = `async (bytes, { first, last, characters }, send, { getDocumentProxy }) => {
  const pdf = await getDocumentProxy(bytes, { verbosity: 0 });
  await send(pdf.numPages);
  for (let number = first, room = characters; number <= Math.min(last ?? Infinity, pdf.numPages) && room >= 0; number++) {
    const page = await pdf.getPage(number);
    const { items } = await page.getTextContent();
    const text = items.map(({ str = '', hasEOL }) => (hasEOL ? str + '\\n' : str)).join('').trim();
    await send(text.slice(0, characters + 1));
    room -= text.length;
    page.cleanup();
  }
}`;

type PdfRequest = {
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
type PdfText = { pages: string[]; total: number };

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

export const headedPages = ({ pages, total }: PdfText, first = 1): string[] =>
  pages.map((text, at) => `[Page ${first + at} of ${total}${text ? `]\n${text}` : ' has no text]'}\n`);

async function readPages(bytes: Uint8Array, request: PdfRequest): Promise<PdfText> {
  const { name, first = 1, last, characters, signal } = request;
  const reader = { source: READER, libraries: ['unpdf'], options: { first, last, characters } };
  const { found, fault } = await readApart<number | string>(bytes, reader, signal);
  const pages = found.filter((sent) => typeof sent === 'string');
  // Where some text was read, the next request starts at the page that failed, and is told why.
  if (fault && pages.every((text) => text === ''))
    throw new Error(
      `${name} ${fault === 'limits' ? `${PAST_LIMITS}. Try other pages, or pdftotext.` : explain(fault)}`,
    );
  return { pages, total: Number(found[0]) };
}

function explain({ name, message }: Fault): string {
  if (name === 'PasswordException') return 'is encrypted, and needs a password. Ask for a copy without one.';
  return `is a damaged PDF (${String(message).slice(0, 200).replace(/\.$/, '')}). Ask for another copy.`;
}
