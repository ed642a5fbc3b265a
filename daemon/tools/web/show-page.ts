import type { ToolOutcome } from '../../../shared/events/tool.ts';
import { INLINE_CODE_POINTS, PAGE_BYTES } from '../../../shared/limits.ts';
import { decodeText, encodingOf, markedEncoding } from '../../../shared/text.ts';
import { Capture } from '../../files/capture.ts';
import { htmlAsMarkdown } from '../../files/html.ts';
import { headedPages, pdfText } from '../../files/pdf.ts';
import { describeBinary, imagePart, imageType, isBinary, isPdf, showNuls, withNote } from '../../files/show-file.ts';
import { fittingLength } from '../read.ts';
import { type ToolContext, textOutcome } from '../tool.ts';
import type { Page } from './download.ts';

/** How far into a page it may name its own charset. */
const PRESCAN_BYTES = 8192;
const OWN_CHARSET = /<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w:-]+)/i;
/** Of an error page, whose start may say what is wrong. */
const ERROR_LENGTH = 2000;

const startOf = ({ bytes }: Page): string => bytes.toString('latin1', 0, PRESCAN_BYTES);

const isHtml = (page: Page): boolean =>
  page.type ? /^\s*(text\/html|application\/xhtml)/i.test(page.type) : /^\W*<(!doctype html|html)/i.test(startOf(page));

function knownCharset(label: string | undefined): string | undefined {
  try {
    return label && new TextDecoder(label).encoding;
  } catch {
    return undefined;
  }
}

function charsetOf(page: Page): string {
  const stated = knownCharset(/charset\s*=\s*["']?([\w:-]+)/i.exec(page.type)?.[1]);
  const isMarkup = isHtml(page) || /xml/i.test(page.type);
  // What could be read as ASCII is not UTF-16, whatever it says.
  const own = knownCharset(isMarkup ? OWN_CHARSET.exec(startOf(page))?.[1]?.replace(/^utf-16.*/i, 'utf-8') : undefined);
  return markedEncoding(page.bytes) ?? stated ?? own ?? encodingOf(page.bytes);
}

async function textOf(page: Page, signal: AbortSignal): Promise<string> {
  const { url, bytes } = page;
  if (isPdf({ head: bytes })) {
    const read = await pdfText(bytes, { name: url, characters: PAGE_BYTES, signal });
    const rest = `[The pages after ${read.pages.length} are past the limits. Download it with Bash, and Read those.]`;
    return headedPages(read).join('') + (read.pages.length < read.total ? rest : '');
  }
  const text = decodeText(bytes, charsetOf(page));
  // A stray NUL does not make a page binary.
  if (isBinary({ head: Buffer.from(text.slice(0, PRESCAN_BYTES).replace('\0', '')), encoding: 'utf-8' }))
    throw new Error(describeBinary({ path: url, size: bytes.length, head: bytes }));
  return isHtml(page) ? htmlAsMarkdown(text, url, signal) : text;
}

/** From `offset`, as much as goes inline. A longer text is also kept whole, where Read and Grep can get at it. */
async function stretchOf(text: string, offset: number, context: ToolContext): Promise<ToolOutcome> {
  if (offset > 0 && offset >= text.length)
    throw new Error(`The page has ${text.length} characters, so offset ${offset} is past its end.`);
  const most = text.slice(offset, offset + INLINE_CODE_POINTS).replace(/\p{Surrogate}$/u, '');
  const fitting = most.slice(0, fittingLength(most, context));
  if (offset + fitting.length === text.length) return textOutcome(showNuls(fitting).toWellFormed());
  const lineEnd = fitting.lastIndexOf('\n') + 1;
  const shown = lineEnd > fitting.length / 2 ? fitting.slice(0, lineEnd) : fitting;
  const end = offset + shown.length;
  const spill = await Capture.during(context, (capture) => {
    capture.write(Buffer.from(text));
    return capture.spill();
  });
  const note = `[Characters ${offset} to ${end} of ${text.length}. To go on, WebFetch with offset ${end}. All of it is in ${spill.path}, to Grep or Read.]`;
  return { ...textOutcome(withNote(showNuls(shown).toWellFormed(), note)), spill };
}

export async function showPage(page: Page, offset: number, context: ToolContext): Promise<ToolOutcome> {
  const { url, status, bytes } = page;
  const { masker, signal, blobs } = context;
  if (status >= 300) {
    const said = masker.text(await textOf(page, signal).catch(() => ''));
    throw new Error(`${url} answered with HTTP ${status}.\n${showNuls(said.slice(0, ERROR_LENGTH))}`.trimEnd());
  }
  if (imageType(bytes)) return { parts: [await imagePart(bytes, masker.text(url), blobs)], error: false };
  const text = masker.text(await textOf(page, signal));
  if (/\S/.test(text)) return stretchOf(text, offset, context);
  return textOutcome(isHtml(page) ? '[The page has no text. Its scripts are not run.]' : '[The answer is empty.]');
}
