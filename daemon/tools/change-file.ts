import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { Inspection, ToolOutcome } from '../../shared/events/tool.ts';
import { DATA_BYTES } from '../../shared/limits.ts';
import { decodeText, encodingOf } from '../../shared/text.ts';
import { hashFile, sha256 } from '../files/hash.ts';
import { MASK } from '../files/mask.ts';
import { replaceFile } from '../files/replace-file.ts';
import { regularFileSize } from '../files/sample.ts';
import { isBinary } from '../files/show-file.ts';
import { unifiedDiff } from './diff.ts';
import { type Located, locate } from './locate.ts';
import { type ToolContext, textOutcome } from './tool.ts';

export type Content = { text: string; bytes: Buffer };
/** A file as it is now. `text` is null if it is binary. */
export type Original = { bytes: Buffer; text: string | null };

/** What Write and Edit have in common: each says only how new content follows from the old, or from none. */
export type Change = {
  file: string;
  /** The model's own text in this call. */
  texts: string[];
  apply(original: Original | null, path: string): Content & { report: string };
};

/** The last change begun, which the next waits for: sessions run side by side, and may edit the same file. */
const lastChange = new Map<string, Promise<unknown>>();

function placeOf(change: Change, context: ToolContext): Located {
  if (change.texts.some((text) => text.includes(MASK))) {
    throw new Error(
      `The text holds ${MASK}, which stands for a key that you were not shown, and would overwrite it. ` +
        'Use Edit on the text around it.',
    );
  }
  return locate(change.file, context);
}

async function readOriginal(path: string, context: ToolContext): Promise<Original | null> {
  if (!existsSync(path)) return null;
  if (regularFileSize(path) > DATA_BYTES) throw new Error(`${path} is too large to change this way. Use Bash.`);
  const bytes = await readFile(path);
  const seen = context.seen(path);
  if (seen !== undefined && seen !== sha256(bytes)) {
    throw new Error(`${path} has changed since this session read it. Read it again, and then make the change.`);
  }
  const encoding = encodingOf(bytes);
  return { bytes, text: isBinary({ head: bytes, encoding }) ? null : decodeText(bytes, encoding) };
}

async function plan(
  change: Change,
  { given, path }: Located,
  context: ToolContext,
): Promise<Content & { report: string; diff?: string }> {
  const original = await readOriginal(path, context);
  const next = change.apply(original, path);
  // A diff is stored and shown, so it must not quote a file that may not be read.
  if (original && (context.isDenied(given) || context.isDenied(path))) return next;
  const { masker } = context;
  const diff = await unifiedDiff(given, masker.text(original?.text ?? ''), masker.text(next.text));
  return diff ? { ...next, diff } : next;
}

export async function inspectChange(change: Change, context: ToolContext): Promise<Inspection> {
  const place = placeOf(change, context);
  // Why a change cannot be made tells of the file's content, so the model hears it only once the call is permitted.
  const planned = await plan(change, place, context).catch(() => undefined);
  const targets = [{ name: place.path, version: await hashFile(place.path).catch(() => null) }];
  return { access: { kind: 'write', ...place }, targets, ...(planned?.diff && { diff: planned.diff }) };
}

async function makeChange(change: Change, place: Located, context: ToolContext): Promise<ToolOutcome> {
  const { bytes, report, diff } = await plan(change, place, context);
  await replaceFile(place.path, bytes);
  return { ...textOutcome(report), ...(diff && { diff }), file: { path: place.path, sha256: sha256(bytes) } };
}

export async function runChange(change: Change, context: ToolContext): Promise<ToolOutcome> {
  const place = placeOf(change, context);
  const make = (): Promise<ToolOutcome> => makeChange(change, place, context);
  const outcome = lastChange.get(place.path)?.then(make, make) ?? make();
  lastChange.set(place.path, outcome);
  try {
    return await outcome;
  } finally {
    if (lastChange.get(place.path) === outcome) lastChange.delete(place.path);
  }
}
