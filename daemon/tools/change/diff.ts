import { MB } from '../../../shared/limits.ts';
import { decodeText, type Encoding } from '../../../shared/text.ts';
import type { Masker } from '../../files/mask.ts';
import type { Pause } from '../../files/pace.ts';

const CONTEXT_LINES = 3;
const LONGEST_DIFF = 20_000;
/** Comparing lines is quadratic at worst. Past these bounds the stretch is shown as replaced whole. */
const COMPARED_LENGTH = 1_000_000;
const COMPARED_LINES = 50_000;
const COMPARING = { timeout: 50, maxEditLength: 2000 };
const BLOCK = 4096;
/** Of a large file, only this much around a change is decoded. */
const MARGIN_BYTES = 6000;
/** Room for a key or a character that the margin's edge cuts in two. It is never shown. */
const EDGE_LENGTH = 1000;
const CUT_NOTE = '[The rest of the diff is not shown.]\n';

/** How many characters two texts share, given a way to compare one stretch of them. */
function sharedLength(most: number, agree: (from: number, to: number) => boolean): number {
  let length = 0;
  for (const step of [BLOCK, 1]) while (length + step <= most && agree(length, length + step)) length += step;
  return length;
}

export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** The lines that differ and their context, so that a small edit to a large file is cheap to compare. */
function changedStretch(before: string, after: string): { skipped: number; old: string; next: string } {
  const shorter = Math.min(before.length, after.length);
  const fromEnd = (text: string, from: number, to: number): string => text.slice(text.length - to, text.length - from);
  let start = sharedLength(shorter, (from, to) => before.slice(from, to) === after.slice(from, to));
  let end =
    before.length - sharedLength(shorter - start, (from, to) => fromEnd(before, from, to) === fromEnd(after, from, to));
  for (let line = 0; line <= CONTEXT_LINES; line++) {
    start = start < 2 ? 0 : before.lastIndexOf('\n', start - 2) + 1;
    end = before.indexOf('\n', end) + 1 || before.length;
  }
  const next = after.slice(start, after.length - (before.length - end));
  return { skipped: countLines(before.slice(0, start)), old: before.slice(start, end), next };
}

type Hunk = { oldStart: number; oldLines: number; newStart: number; newLines: number; lines: string[] };

function wholeHunk(old: string, next: string): Hunk {
  const marked = (mark: string, text: string): string[] =>
    (text.slice(0, LONGEST_DIFF).match(/[^\n]*\n|[^\n]+/g) ?? []).map((line) => mark + line.replace('\n', ''));
  const size = (text: string): number => countLines(text) + (text === '' || text.endsWith('\n') ? 0 : 1);
  const lines = [...marked('-', old), ...marked('+', next)];
  return { oldStart: 1, oldLines: size(old), newStart: 1, newLines: size(next), lines };
}

function formatHunk({ oldStart, oldLines, newStart, newLines, lines }: Hunk, skipped: number): string {
  const range = (start: number, count: number): string => `${start + skipped - (count === 0 ? 1 : 0)},${count}`;
  return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@\n${lines.join('\n')}\n`;
}

/** A unified diff for people to read, bounded in time and in size. */
export async function unifiedDiff(path: string, before: string, after: string, linesAbove = 0): Promise<string> {
  if (before === after) return '';
  const { structuredPatch } = await import('diff');
  const { skipped, old, next } = changedStretch(before, after);
  const comparable = old.length + next.length <= COMPARED_LENGTH && countLines(old + next) <= COMPARED_LINES;
  const patch = comparable
    ? structuredPatch('', '', old, next, '', '', { context: CONTEXT_LINES, ...COMPARING })
    : undefined;
  const hunks = patch?.hunks ?? [wholeHunk(old, next)];
  const diff = `--- ${path}\n+++ ${path}\n${hunks.map((hunk) => formatHunk(hunk, linesAbove + skipped)).join('')}`;
  if (diff.length <= LONGEST_DIFF) return diff;
  return `${diff.slice(0, LONGEST_DIFF).toWellFormed()}\n${CUT_NOTE}`;
}

/** The bytes `from` one offset `to` another become `next`. With `more`, other changes follow. */
export type Stretch = { from: number; to: number; next: Buffer; more: boolean };

/** The masked diff of a change to a file, or to none. */
export async function diffOf(
  path: string,
  original: { bytes: Buffer; encoding: Encoding } | null,
  { from, to, next, more }: Stretch,
  masker: Masker,
  pause: Pause,
): Promise<string> {
  const { bytes, encoding } = original ?? { bytes: Buffer.alloc(0), encoding: 'utf-8' };
  const [start, end] = [Math.max(0, from - MARGIN_BYTES), to + MARGIN_BYTES];
  const [old, isLong] = [bytes.subarray(from, to), Math.max(to - from, next.length) > 2 * MB];
  const textWith = (middle: Buffer): string => {
    const window = Buffer.concat([bytes.subarray(start, from), middle.subarray(0, 2 * MB), bytes.subarray(to, end)]);
    const text = masker.text(decodeText(window, encoding));
    return end < bytes.length || middle.length > 2 * MB ? text.slice(0, -EDGE_LENGTH) : text;
  };
  const [before, after] = [textWith(old), textWith(next)];
  const edge = start > 0 ? EDGE_LENGTH : 0;
  let linesAbove = countLines(before.slice(0, edge));
  for (let at = 0; at < start; at += MB) {
    linesAbove += countLines(decodeText(bytes.subarray(at, Math.min(at + MB, start)), encoding));
    await pause();
  }
  await pause();
  const diff = (await unifiedDiff(path, before.slice(edge), after.slice(edge), linesAbove)).toWellFormed();
  return (more || isLong) && !diff.endsWith(CUT_NOTE) ? diff + CUT_NOTE : diff;
}
