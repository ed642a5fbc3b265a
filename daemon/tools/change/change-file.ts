import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { messageOf } from '../../../shared/errors.ts';
import { ALL_LINES, type Inspection, NO_LINES, type ToolOutcome } from '../../../shared/events/tool.ts';
import { DATA_BYTES, MB } from '../../../shared/limits.ts';
import { type Encoding, encodingOf, isUtf16, markedEncoding } from '../../../shared/text.ts';
import { hashFile, hashPieces } from '../../files/hash.ts';
import { pathFinder } from '../../files/look-alike.ts';
import { MASK } from '../../files/mask.ts';
import { type Pause, pacer } from '../../files/pace.ts';
import { isInside, realPath } from '../../files/real-path.ts';
import { replaceFile } from '../../files/replace-file.ts';
import { regularFileSize } from '../../files/sample.ts';
import { isBinary } from '../../files/show-file.ts';
import { Queues } from '../../queues.ts';
import { type Located, locate, locateExisting } from '../locate.ts';
import { type ToolContext, textOutcome } from '../tool.ts';
import { diffOf, type Stretch } from './diff.ts';

/** A file as it is now. It is `broken` if it breaks the encoding that it declares, and `denied` if it may not be read. */
export type Original = { bytes: Buffer; encoding: Encoding; form: 'text' | 'binary' | 'broken'; denied: boolean };

/** The new content comes in pieces, so that it is never held beside the old. */
export type Rewrite = { report: string; pieces(): Iterable<Buffer>; stretch: Stretch };

/** What Write and Edit have in common: each says only how new content follows from the old, or from none. */
export type Change = {
  file: string;
  /** The model's own text in this call. */
  texts: string[];
  /** It gives all of the content, and so may create the file. */
  replaces: boolean;
  needsReading?: true;
  apply(original: Original | null, path: string, pause: Pause): Rewrite | Promise<Rewrite>;
};

export const wholly = (original: Original | null, next: Buffer, report: string): Rewrite => ({
  report,
  pieces: () => [next],
  stretch: { from: 0, to: original?.bytes.length ?? 0, next, more: false },
});

/** The change would lose, or rest on, what the model has not seen. */
class UnseenError extends Error {}

/** Sessions run side by side, and may edit the same file. */
const changes = new Queues();

async function placeOf(change: Change, context: ToolContext): Promise<Located> {
  if (change.texts.some((text) => text.includes(MASK))) {
    throw new Error(
      `The text holds ${MASK}, which stands for a key that you were not shown, and would overwrite it. ` +
        'Use Edit on the text around it.',
    );
  }
  // A new file may be meant as a plainly named copy of its look-alike.
  return change.replaces ? locate(change.file, context) : locateExisting(change.file, context);
}

const isDenied = ({ given, path }: Located, context: ToolContext): boolean =>
  context.isDenied(given) || context.isDenied(path);

async function* paced(pieces: Iterable<Buffer>, pause: Pause): AsyncGenerator<Buffer> {
  for (const piece of pieces) {
    for (let at = 0; at < piece.length; at += MB) {
      yield piece.subarray(at, at + MB);
      await pause();
    }
    await pause();
  }
}

function formOf(bytes: Buffer, encoding: Encoding): Original['form'] {
  if (isBinary({ head: bytes, encoding })) return 'binary';
  const isValid = isUtf16(encoding) ? bytes.length % 2 === 0 : !markedEncoding(bytes) || isUtf8(bytes);
  return isValid ? 'text' : 'broken';
}

function requireRead(path: string, { form }: Original, context: ToolContext): void {
  const seen = context.seen(path);
  const [gap] = seen?.unread ?? [ALL_LINES];
  if (!gap) return;
  if (form === 'binary')
    throw new UnseenError(`${path} is a binary file that you have not seen. To replace it, remove it first.`);
  const lines = `lines ${gap.from} to ${gap.to === null ? 'the end' : gap.to - 1}`;
  throw new UnseenError(
    seen
      ? `You have not read all of ${path}, so Write would lose the rest. Read ${lines}, with offset and limit if it is long, or use Edit.`
      : `${path} exists, and you have not read it, so Write would lose its content. Read it first, or use Edit.`,
  );
}

async function readOriginal(change: Change, place: Located, context: ToolContext): Promise<Original | null> {
  const { path } = place;
  if (!existsSync(path)) return null;
  if (regularFileSize(path) > DATA_BYTES) throw new Error(`${path} is too large to change this way. Use Bash.`);
  const bytes = await readFile(path);
  const seen = context.seen(path);
  if (seen && seen.sha256 !== (await hashPieces(paced([bytes], pacer(context.signal))))) {
    throw new UnseenError(`${path} has changed since this session read it. Read it again, and then make the change.`);
  }
  const encoding = encodingOf(bytes);
  const original = { bytes, encoding, form: formOf(bytes, encoding), denied: isDenied(place, context) };
  if (change.needsReading && bytes.length > 0) requireRead(path, original, context);
  return original;
}

async function plan(change: Change, place: Located, context: ToolContext): Promise<Rewrite & { diff?: string }> {
  const original = await readOriginal(change, place, context);
  const pause = pacer(context.signal);
  const rewrite = await change.apply(original, place.path, pause);
  // A diff is stored and shown, so it must not quote a file that may not be read.
  if (original?.denied) return rewrite;
  const old = original && original.form !== 'binary' ? original : null;
  return { ...rewrite, diff: await diffOf(place.given, old, rewrite.stretch, context.masker, pause) };
}

/** Whether the model knows of the file, or could list it without asking. */
function isInView(place: Located, context: ToolContext): boolean {
  const isNear = [context.cwd, ...context.addedDirs].some((folder) => isInside(place.path, realPath(folder)));
  return !isDenied(place, context) && (isNear || context.seen(place.path) !== undefined);
}

export async function inspectChange(change: Change, context: ToolContext): Promise<Inspection> {
  const place = await placeOf(change, context);
  const found = await plan(change, place, context).then(
    ({ diff }) => (diff ? { diff } : {}),
    (error: unknown) => {
      // Any other reason tells of the file's content, so unless the model has read that, it must wait for permission.
      const mayHear =
        error instanceof UnseenError ? change.needsReading : context.seen(place.path)?.unread.length === 0;
      return mayHear && isInView(place, context) ? { refusal: context.masker.text(messageOf(error)) } : {};
    },
  );
  const targets = [{ name: place.path, version: await hashFile(place.path).catch(() => null) }];
  return { access: { kind: 'write', ...place }, targets, ...found };
}

async function makeChange(change: Change, place: Located, context: ToolContext): Promise<ToolOutcome> {
  const { path, given } = place;
  const { pieces, report, diff } = await plan(change, place, context);
  const twin = (await pathFinder()(given)) ?? given;
  const note = twin === given || context.isDenied(twin) ? '' : `\n[${twin} looks the same, but is another file.]`;
  const sha256 = await replaceFile(path, () => paced(pieces(), pacer()), context.conditions);
  const shown = change.replaces || context.seen(path)?.unread.length === 0 ? ALL_LINES : NO_LINES;
  return { ...textOutcome(report + note), ...(diff && { diff }), file: { path, sha256 }, shown };
}

export async function runChange(change: Change, context: ToolContext): Promise<ToolOutcome> {
  const place = await placeOf(change, context);
  return changes.run(place.path, () => makeChange(change, place, context));
}
