const CONTEXT_LINES = 3;
const LONGEST_DIFF = 20_000;
/** Comparing lines is quadratic at worst. Past these bounds the stretch is shown as replaced whole. */
const COMPARED_LENGTH = 1_000_000;
const COMPARING = { timeout: 50, maxEditLength: 2000 };
const BLOCK = 4096;

/** How many characters two texts share, given a way to compare one stretch of them. */
function sharedLength(most: number, agree: (from: number, to: number) => boolean): number {
  let length = 0;
  for (const step of [BLOCK, 1]) while (length + step <= most && agree(length, length + step)) length += step;
  return length;
}

function countLines(text: string): number {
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
export async function unifiedDiff(path: string, before: string, after: string): Promise<string> {
  if (before === after) return '';
  const { structuredPatch } = await import('diff');
  const { skipped, old, next } = changedStretch(before, after);
  const comparable = old.length + next.length <= COMPARED_LENGTH;
  const patch = comparable
    ? structuredPatch('', '', old, next, '', '', { context: CONTEXT_LINES, ...COMPARING })
    : undefined;
  const hunks = patch?.hunks ?? [wholeHunk(old, next)];
  const diff = `--- ${path}\n+++ ${path}\n${hunks.map((hunk) => formatHunk(hunk, skipped)).join('')}`;
  if (diff.length <= LONGEST_DIFF) return diff;
  return `${diff.slice(0, LONGEST_DIFF).toWellFormed()}\n[The rest of the diff is not shown.]\n`;
}
