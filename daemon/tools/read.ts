import { readFile } from 'node:fs/promises';
import * as z from 'zod/mini';
import { ALL_LINES, type Lines, NO_LINES } from '../../shared/events/tool.ts';
import type { Part } from '../../shared/events/values.ts';
import { DATA_BYTES } from '../../shared/limits.ts';
import { REPLACED_NOTE } from '../../shared/text.ts';
import { hashOf, type Sample, sampleFile, utf8Pieces } from '../files/sample.ts';
import { cautionsOnFile, isNoise, isPdf, isText, showFile, showNuls, withNote } from '../files/show-file.ts';
import { inspectReading, locate, readyForReading } from './locate.ts';
import { defineTool, NonEmpty, type ToolContext, WholeNumber } from './tool.ts';

const MOST_LINES = 2000;
const MOST_CODE_POINTS = 100_000;
/** More than can be shown, at four bytes a code point. */
const ENOUGH_BYTES = 4 * (MOST_CODE_POINTS + 1);
const NEWLINE = 0x0a;

const Input = z.object({
  file_path: NonEmpty,
  offset: z.optional(WholeNumber).check(z.describe('First line, from 1')),
  limit: z.optional(WholeNumber).check(z.describe('Number of lines')),
  pages: z.optional(z.coerce.string()).check(z.describe('Of a PDF, as in "3" or "1-5"')),
});
type Input = z.infer<typeof Input>;

type Reading = { part: Part; shown: Lines };

const textPart = (text: string): Part => ({ type: 'text', text });

const noted = (text: string, notes: (string | false)[]): Part =>
  textPart(notes.flatMap((note) => (note ? `[${note}]` : [])).reduce(withNote, showNuls(text)));

/** How much of a text one result may hold, in UTF-16 units. */
export function fittingLength(text: string, { readBytes }: ToolContext): number {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(Math.min(readBytes, 4 * text.length)));
  if (read <= MOST_CODE_POINTS) return read;
  let length = 0;
  for (let count = 0; count < MOST_CODE_POINTS && length < read; count++) {
    length += (text.codePointAt(length) ?? 0) > 0xffff ? 2 : 1;
  }
  return length;
}

/** Lines `first` to `last`, counted from 1, or enough of them to fill a result. `more` if the file goes on. */
async function linesOf(
  file: Sample,
  [first, last]: [number, number],
  signal: AbortSignal,
): Promise<{ bytes: Buffer; more: boolean }> {
  const kept: Buffer[] = [];
  let [line, lines, size] = [1, 0, 0];
  for await (const piece of utf8Pieces(file)) {
    signal.throwIfAborted();
    let from = piece.length;
    let at = 0;
    while (at < piece.length && line <= last && size < ENOUGH_BYTES) {
      const end = piece.indexOf(NEWLINE, at);
      const next = end === -1 ? piece.length : end + 1;
      if (line >= first) [from, size] = [Math.min(from, at), size + next - at];
      [lines, at] = [line, next];
      if (end !== -1) line++;
    }
    if (from < at) kept.push(piece.subarray(from, at));
    if (at < piece.length) return { bytes: Buffer.concat(kept), more: true };
  }
  if (first > Math.max(lines, 1))
    throw new Error(`${file.path} has ${lines} lines, so offset ${first} is past its end.`);
  return { bytes: Buffer.concat(kept), more: false };
}

/** Masks what was cut from a longer text, and drops an ending that may be the start of a key. */
const maskedStart = (text: string, { masker }: ToolContext): string => masker.stream().push(text);

async function readText(file: Sample, { offset, limit }: Input, context: ToolContext): Promise<Reading> {
  const first = offset || 1;
  const { bytes, more } = await linesOf(file, [first, first + (limit || MOST_LINES) - 1], context.signal);
  if (isNoise(bytes)) throw new Error(`${file.path} holds binary data from line ${first} on, so it is not shown.`);
  const text = bytes.toString();
  const fitting = fittingLength(text, context);
  const end = fitting === text.length ? fitting : text.slice(0, fitting).lastIndexOf('\n') + 1;
  const lines = text.slice(0, end);
  const cautions = cautionsOnFile(file);
  if (end === 0 && text !== '') {
    const note = `Line ${first} is too long, so this is only its start. Use Grep or Bash for the rest of it, and offset ${first + 1} for any lines after it.`;
    return { part: noted(maskedStart(text.slice(0, fitting), context), [...cautions, note]), shown: NO_LINES };
  }
  const count = lines.split('\n').length - 1;
  const next = more || end < text.length ? first + count : null;
  // Where no byte was replaced, the text encodes to the very bytes that it came from.
  const isDamaged = !Buffer.from(lines).equals(bytes.subarray(0, Buffer.byteLength(lines)));
  const goOn =
    next !== null &&
    count !== limit &&
    `Lines ${first} to ${next - 1} of a file of ${file.size} bytes. To go on, Read with offset ${next}.`;
  return {
    part: noted(context.masker.text(lines), [...cautions, isDamaged && REPLACED_NOTE, goOn]),
    shown: { from: first, to: next },
  };
}

function pageRange(pages: string): [first: number, last: number] {
  const [, from, dash, to] = /^(\d{1,9})(?: ?([-–]) ?(\d{1,9})?)?$/.exec(pages.trim() || '1-') ?? [];
  const [first, last] = [Number(from), Number(dash ? (to ?? Infinity) : from)];
  if (first >= 1 && last >= first) return [first, last];
  throw new Error('pages must be one page or one range, counted from 1, as in "3", "1-5" or "6-".');
}

async function readPdf({ path, size }: Sample, input: Input, context: ToolContext): Promise<Reading> {
  const [first, last] = pageRange(input.pages ?? '');
  const { headedPages, pdfText, requirePdfSize } = await import('../files/pdf.ts');
  requirePdfSize(path, size);
  const request = { name: path, first, last, characters: 2 * MOST_CODE_POINTS, signal: context.signal };
  const { pages, total } = await pdfText(await readFile(path), request);
  const headed = headedPages({ pages, total }, first);
  const text = headed.join('');
  const fitting = fittingLength(text, context);
  let [count, end] = [0, 0];
  for (const page of headed) {
    if (end + page.length > fitting) break;
    [count, end] = [count + 1, end + page.length];
  }
  const next = first + Math.max(count, 1);
  const notes = [
    count === 0 && `Page ${first} is too long, so this is only its start.`,
    next <= Math.min(last, total) && `To go on, Read with pages "${next}-${Math.min(last, total)}".`,
  ];
  const shown = count === 0 ? maskedStart(text.slice(0, fitting), context) : context.masker.text(text.slice(0, end));
  return { part: noted(shown, notes), shown: NO_LINES };
}

async function show(file: Sample, input: Input, context: ToolContext): Promise<Reading> {
  if (isPdf(file)) return readPdf(file, input, context);
  if (isText(file)) return readText(file, input, context);
  const { part, whole } = await showFile(file, context);
  return { part, shown: whole ? ALL_LINES : NO_LINES };
}

export const read = defineTool({
  name: 'Read',
  description:
    "Returns a file's exact text, with no line numbers, 2000 lines at a time; a PDF's text; or an image. " +
    "Relative paths, in every tool but Bash, start from the session's directory.",
  traits: { effect: 'reads', before_consent: true },
  takesPath: true,
  quick: ({ file_path }) => !/\.pdf$/i.test(String(file_path)),
  input: Input,
  inspect: ({ file_path }, context) => inspectReading(file_path, context),
  async run(input, context) {
    const { given, path } = await readyForReading(input.file_path, context);
    const file = sampleFile(path);
    // Hashed first: a change made during the read then counts as one that the session has not seen.
    const sha256 = file.size <= DATA_BYTES && (await hashOf(file));
    const { part, shown } = await show(file, input, context);
    const isRenamed = given !== locate(input.file_path, context).given;
    const renamed = isRenamed ? [textPart(`[Found under a name that looks the same: ${given}]\n`)] : [];
    return { parts: [...renamed, part], ...(sha256 && { file: { path, sha256 }, shown }), error: false };
  },
});
