import { isatty } from 'node:tty';
import type { ParamValue } from '../../shared/events/skill.ts';
import { printRecorded, STDOUT } from './output.ts';

type Cell = ParamValue | null;

/** A spreadsheet may trim what is blank or invisible, and takes these signs in full width too. */
const FORMULA = /^[\t\r\n]|^[\s\p{Cc}\p{Cf}]*[=+\-@＝＋－＠﹦﹢﹣﹫−]/u;
const NUMBER = /^\d+(\.\d+)?(e[+-]?\d+)?$/i;
/** A spreadsheet shows no more of a number. */
const SHOWN_CHARACTERS = 11;

/** As with 007, version 1.10, or a run's id that has no letter but one e. */
const losesDigits = (text: string): boolean =>
  NUMBER.test(text) && (text.length > SHOWN_CHARACTERS || String(Number(text)) !== text);

function written(cell: Cell): string {
  if (cell === null || typeof cell === 'number') return String(cell ?? '');
  const text = String(cell);
  const inert = FORMULA.test(text) || losesDigits(text) ? `'${text}` : text;
  return /[",;\s]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

/** As RFC 4180 has it. Excel reads UTF-8 only behind a byte order mark, so one is written where that matters. */
export function printCsv(rows: readonly (readonly Cell[])[]): void {
  const onScreen = isatty(STDOUT);
  const text = rows.map((row) => row.map(written).join(',') + (onScreen ? '\n' : '\r\n')).join('');
  printRecorded(!onScreen && /\P{ASCII}/u.test(text) ? `\ufeff${text}` : text);
}
