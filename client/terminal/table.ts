import { isatty } from 'node:tty';
import { eastAsianWidth } from 'get-east-asian-width';
import { isPlainAscii, oneLine } from '../../shared/escape.ts';
import { shortId } from '../../shared/wording.ts';
import { STDOUT } from './output.ts';

const GAP = '  ';
/** A last column is never cut to less than this: wrapping is better than saying nothing. */
const NARROWEST = 20;
/** What a terminal draws as one: an emoji with its modifiers and joined parts, or a character with its marks. */
const GLYPH = /\p{Extended_Pictographic}(?:\u200d\p{Extended_Pictographic}|\p{Emoji_Modifier}|\p{M})*|.\p{M}*/gsu;

function glyphWidth(glyph: string): number {
  if (/^[\p{M}\p{Cf}]/u.test(glyph)) return 0;
  return glyph.includes('\ufe0f') ? 2 : eastAsianWidth(glyph.codePointAt(0) ?? 0);
}

function widthOf(text: string): number {
  if (isPlainAscii(text)) return text.length;
  return (text.match(GLYPH) ?? []).reduce((sum, glyph) => sum + glyphWidth(glyph), 0);
}

function cut(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let kept = '';
  for (const glyph of text.match(GLYPH) ?? []) {
    if (widthOf(kept + glyph) >= width) break;
    kept += glyph;
  }
  return `${kept}…`;
}

/** Rows in aligned columns, with the last one cut to fit `width`. `widths` are the least, and are widened as need be. */
export function table(rows: readonly string[][], width = Number.POSITIVE_INFINITY, widths: number[] = []): string[] {
  const cells = rows.map((row) => row.map(oneLine));
  const own = cells.map((row) => row.map(widthOf));
  for (const row of own) for (const [column, one] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, one);
  const room = Math.max(NARROWEST, width - widths.slice(0, -1).reduce((sum, one) => sum + one + GAP.length, 0));
  return cells.map((row, line) => {
    const padded = (cell: string, column: number): string =>
      column === row.length - 1
        ? cut(cell, room)
        : cell + ' '.repeat((widths[column] ?? 0) - (own[line]?.[column] ?? 0));
    return row.map(padded).join(GAP).trimEnd();
  });
}

export const screenWidth = (): number | undefined => (isatty(STDOUT) && process.stdout.columns) || undefined;

/** A table with a head that fits the terminal, or the line `none` if there are no rows. */
export function listing(head: string[], rows: readonly string[][], none: string): string[] {
  return rows.length === 0 ? [none] : table([head, ...rows], screenWidth());
}

/** A session's id in a listing: its start on a terminal, where room is short. */
export const listedId = (id: string): string => (isatty(STDOUT) ? shortId(id) : id);

/** Labelled values, without those that are empty. */
export function fields(pairs: readonly [string, string | null | undefined][]): string[] {
  return table(pairs.flatMap(([label, value]) => (value ? [[label, value]] : [])));
}

/** Indented lines under a title, or nothing if there are none. */
export function section(title: string, lines: readonly string[]): string[] {
  return lines.length === 0 ? [] : ['', title, ...lines.map((line) => `  ${line}`)];
}

/** `2026-03-01 14:05:09`, in the local zone. */
export function localTime(iso: string): string {
  const time = new Date(iso);
  const shifted = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  return Number.isNaN(shifted.getTime()) ? iso : shifted.toISOString().slice(0, 19).replace('T', ' ');
}
