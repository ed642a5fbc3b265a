import * as z from 'zod/mini';
import { ALL_LINES, type Lines, NO_LINES } from '../../shared/events/tool.ts';
import type { Part } from '../../shared/events/values.ts';
import { DATA_BYTES, INLINE_CODE_POINTS } from '../../shared/limits.ts';
import { captureAll, type Shown } from '../files/capture.ts';
import { hashOf, type Sample, sampleFile, utf8Pieces } from '../files/sample.ts';
import { cautionsOnFile, isText, showFile } from '../files/show-file.ts';
import { inspectReading, locate, readyForReading } from './locate.ts';
import { defineTool, NonEmpty, type ToolContext, WholeNumber } from './tool.ts';

/** A larger file that is read whole is shown from where it is, rather than copied into the log. */
const COPIED_BYTES = 8 * 1024 * 1024;
const NEWLINE = 0x0a;

const textPart = (text: string): Part => ({ type: 'text', text });

/** The bytes of lines `first` to `last`, counted from 1. `onMore` is called if the file goes on after them. */
async function* linesOf(
  file: Sample,
  [first, last]: [number, number],
  onMore: () => void,
  signal: AbortSignal,
): AsyncGenerator<Buffer> {
  let line = 1;
  let lines = 0;
  for await (const piece of utf8Pieces(file)) {
    signal.throwIfAborted();
    let from = piece.length;
    let at = 0;
    while (at < piece.length && line <= last) {
      if (line >= first) from = Math.min(from, at);
      lines = line;
      const end = piece.indexOf(NEWLINE, at);
      at = end === -1 ? piece.length : end + 1;
      if (end !== -1) line++;
    }
    if (from < at) yield piece.subarray(from, at);
    if (at < piece.length) return onMore();
  }
  if (first > Math.max(lines, 1))
    throw new Error(`${file.path} has ${lines} lines, so offset ${first} is past its end.`);
}

async function show(
  file: Sample,
  offset: number,
  limit: number,
  context: ToolContext,
): Promise<Shown & { shown: Lines }> {
  const all = offset === 1 && limit === Infinity;
  if (!isText(file) || (all && (file.size <= INLINE_CODE_POINTS || file.size > COPIED_BYTES))) {
    const { part, whole } = await showFile(file, context);
    return { parts: [part], shown: whole ? ALL_LINES : NO_LINES };
  }
  const lines: Lines = { from: offset, to: null };
  const onMore = (): void => {
    lines.to = offset + limit;
  };
  const { parts, spill } = await captureAll(
    linesOf(file, [offset, offset + limit - 1], onMore, context.signal),
    context,
  );
  const from = spill ? [`From ${file.path}:\n`] : [];
  const heads = [...from, ...cautionsOnFile(file).map((caution) => `[${caution}]\n`)].map(textPart);
  return { parts: [...heads, ...parts], ...(spill ? { spill, shown: NO_LINES } : { shown: lines }) };
}

export const read = defineTool({
  name: 'Read',
  description:
    "Returns a file's exact text, with no line numbers, or shows an image. " +
    "Relative paths, in every tool but Bash, start from the session's directory.",
  traits: { effect: 'reads', before_consent: true },
  takesPath: true,
  quick: true,
  input: z.object({
    file_path: NonEmpty,
    offset: z.optional(WholeNumber).check(z.describe('First line, from 1')),
    limit: z.optional(WholeNumber).check(z.describe('Number of lines')),
  }),
  inspect: ({ file_path }, context) => inspectReading(file_path, context),
  async run({ file_path, offset, limit }, context) {
    const { given, path } = await readyForReading(file_path, context);
    const file = sampleFile(path);
    // Hashed first: a change made during the read then counts as one that the session has not seen.
    const sha256 = file.size <= DATA_BYTES && (await hashOf(file));
    const { shown, parts, ...kept } = await show(file, offset || 1, limit || Infinity, context);
    const renamed =
      given === locate(file_path, context).given ? [] : [`[Found under a name that looks the same: ${given}]\n`];
    const seen = sha256 && { file: { path, sha256 }, shown };
    return { parts: [...renamed.map(textPart), ...parts], ...kept, ...seen, error: false };
  },
});
