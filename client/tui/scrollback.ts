import { stripVTControlCharacters } from 'node:util';
import { CURSOR_MARKER, visibleWidth } from '@mariozechner/pi-tui';

type Size = { columns: number; rows: number };
type Frame = { lines: readonly string[]; columns: number };

/** How many lines of earlier frames are remembered: more than a window that grows can bring back into view. */
const REMEMBERED = 500;

/** Wrapping a text anew leaves this as it was. */
const letters = (line: string): number => stripVTControlCharacters(line).replace(/[^\p{L}\p{N}]/gu, '').length;

/** Erasing from the top left corner would make some terminals copy the screen into the scrollback. */
const eraseFrom = (rowsUp: number): string => `\r${rowsUp > 0 ? `\x1b[${rowsUp}A` : ''}\x1b[2K\x1b[C\x1b[J\r`;

/**
 * Knows which of the terminal's lines are ours, so that drawing afresh erases only those that are in view, and goes on
 * from where the scrollback ends.
 */
export class Scrollback {
  #frame: Frame = { lines: [], columns: 0 };
  /** The terminal holds `#older`, left by earlier frames, and then the frame's lines from `#first` on. */
  #older: string[] = [];
  #first = 0;
  /** The first line of the frame that has been erased, until it is drawn again. */
  #erased: number | null = null;

  /** One of the lines in view has the cursor's marker. */
  drawn(frame: Frame): void {
    this.#frame = frame;
  }

  /** What to write to erase our lines. A terminal that has narrowed has wrapped them by itself. */
  erase({ columns, rows }: Size): string {
    if (this.#erased !== null) return '';
    const { lines } = this.#frame;
    const ours = this.#older.concat(lines.slice(this.#first));
    const heightOf = (line = ''): number => Math.max(1, Math.ceil(visibleWidth(line) / columns));
    const cursor = ours.findLastIndex((line) => line.includes(CURSOR_MARKER));
    let top = Math.max(0, cursor);
    let up = Math.floor(visibleWidth(ours[top]?.split(CURSOR_MARKER)[0] ?? '') / columns);
    const below = ours.slice(top).reduce((sum, line) => sum + heightOf(line), 0) - up;
    while (top > 0 && below + up + heightOf(ours[top - 1]) <= rows) up += heightOf(ours[--top]);
    this.#older = ours.slice(Math.max(0, top - REMEMBERED), top);
    this.#erased = Math.max(0, lines.length - (ours.length - top));
    return eraseFrom(up);
  }

  /** Another program has written below what was erased. */
  interrupted(): void {
    this.#older = [];
  }

  /** The first of the next frame's lines to write after erasing. Those before it are in the scrollback already. */
  resumeAt(next: Frame, rows: number): number {
    const { lines, columns } = this.#frame;
    const erased = this.#erased ?? 0;
    let first = 0;
    if (columns === next.columns) {
      while (first < erased && lines[first] === next.lines[first]) first++;
    } else if (erased > 0) {
      let owed = lines.slice(erased).reduce((sum, line) => sum + letters(line), 0);
      for (first = next.lines.length; first > 0 && owed > 0; ) owed -= letters(next.lines[--first] ?? '');
    }
    this.#erased = null;
    // pi-tui takes a whole screenful to be within its cursor's reach.
    this.#first = Math.max(0, Math.min(first, next.lines.length - rows));
    return this.#first;
  }
}
