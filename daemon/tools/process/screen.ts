// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are what a terminal acts on.
import { isUtf8 } from 'node:buffer';
import { isNoise } from '../../files/show-file.ts';

/** How far back a program can redraw. A longer line wraps, so that its start is out of reach. */
const ROWS = 200;
const COLUMNS = 4096;
const LONGEST_MOVE = 300;
const PLAIN_BYTES = 16 * 1024;

const CONTROL = /[\x1b\b]|\r(?!\n)/;
const UNFINISHED =
  /(?:\r|\x1b(?:\[[0-?]{0,64}[ -/]?|[\]PX^_][^\x07\x1b\n]{0,4096}\x1b?|[ -/])?|[\xc2-\xf4][\x80-\xbf]{0,2})$/;
/** A sequence with parameters; a title or a link; any other escape; a line end; a character in UTF-8, or a byte. */
const TOKEN =
  /\x1b\[([0-?]*)[ -/]*([@-~])|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]?|\r\n|[\xc2-\xf4][\x80-\xbf]{1,3}|./gs;

type Row = { cells: (string | undefined)[]; end: string };

/**
 * Passes on what a terminal would be left showing: no colours, and only the last state of a line that was redrawn.
 * Bytes are held as Latin-1, so that text with no such controls comes out exactly as it went in. So does binary data.
 */
export class Screen {
  readonly #emit: (bytes: Buffer) => void;
  #current: Row = { cells: [], end: '' };
  #rows = [this.#current];
  #column = 0;
  #saved: { row: Row; column: number } | undefined;
  /** Text that follows the rows. It is drawn only if a control comes after it, which for most output is never. */
  #plain = '';
  #unfinished = '';
  #scrolled = '';
  #isBinary = false;
  #hasPassed = false;

  constructor(emit: (bytes: Buffer) => void) {
    this.#emit = emit;
  }

  write(bytes: Buffer): void {
    if (!this.#isBinary && bytes.includes(0) && (isNoise(bytes) || !isUtf8(bytes))) {
      this.#plain += this.#unfinished;
      this.#unfinished = '';
      this.end();
      this.#isBinary = true;
    }
    if (this.#isBinary) this.#emit(bytes);
    else {
      const text = this.#unfinished + bytes.toString('latin1');
      this.#unfinished = UNFINISHED.exec(text)?.[0] ?? '';
      this.#take(text.slice(0, text.length - this.#unfinished.length));
      this.#pass();
    }
  }

  /** What has not been passed on yet, which is the end of the output. */
  get shown(): string {
    const rows = this.#rows.map(({ cells, end }) => Array.from(cells, (cell) => cell ?? ' ').join('') + end);
    const text = Buffer.from(rows.join('') + this.#plain, 'latin1').toString();
    // The first line may have lost its start, and with it that of a key.
    return this.#hasPassed ? text.slice(text.indexOf('\n') + 1 || text.length) : text;
  }

  end(): void {
    this.#take(this.#unfinished);
    this.#unfinished = '';
    this.#scrollAll(this.#plain.length);
    this.#pass();
  }

  #take(text: string): void {
    const isAtEnd = this.#current === this.#rows.at(-1) && this.#column === this.#current.cells.length;
    this.#plain += text;
    if (isAtEnd && !CONTROL.test(text)) {
      if (this.#plain.length > 2 * PLAIN_BYTES) this.#scrollAll(this.#plain.length - PLAIN_BYTES);
      return;
    }
    for (const [token, parameters, command] of this.#plain.matchAll(TOKEN)) {
      if (command) this.#obey(command, Number.parseInt(parameters ?? '', 10) || 0);
      else this.#draw(token);
    }
    this.#plain = '';
  }

  #draw(token: string): void {
    if (token === '\n' || token === '\r\n') this.#nextRow(token);
    else if (token === '\r') this.#column = 0;
    else if (token === '\b') this.#obey('D', 1);
    else if (token === '\x1b7' || token === '\x1b8') this.#obey(token === '\x1b7' ? 's' : 'u', 0);
    else if (token[0] !== '\x1b') {
      if (this.#column >= COLUMNS) this.#nextRow('');
      this.#current.cells[this.#column++] = token;
    }
  }

  /** Clearing the whole screen is not obeyed: what it held would still be there to scroll back to. */
  #obey(command: string, parameter: number): void {
    const count = Math.min(parameter || 1, LONGEST_MOVE);
    const { cells } = this.#current;
    if ('AF'.includes(command)) this.#moveBy(-count);
    if ('BE'.includes(command)) this.#moveBy(count);
    if ('EF'.includes(command)) this.#column = 0;
    if (command === 'G') this.#column = count - 1;
    if (command === 'C') this.#column += count;
    if (command === 'D') this.#column = Math.max(0, this.#column - count);
    if (command === 'K' && parameter === 1) cells.fill(undefined, 0, this.#column + 1);
    if (command === 'K' && parameter === 2) cells.length = 0;
    if ('JK'.includes(command) && parameter === 0) cells.length = Math.min(cells.length, this.#column);
    if (command === 'J' && parameter === 0) {
      this.#rows.length = this.#rows.lastIndexOf(this.#current) + 1;
      this.#current.end = '';
    }
    if (command === 's') this.#saved = { row: this.#current, column: this.#column };
    if (command === 'u' && this.#saved && this.#rows.includes(this.#saved.row)) {
      this.#current = this.#saved.row;
      this.#column = this.#saved.column;
    }
  }

  #moveBy(rows: number): void {
    const index = Math.min(this.#rows.lastIndexOf(this.#current) + rows, this.#rows.length - 1);
    this.#current = this.#rows[Math.max(0, index)] ?? this.#current;
  }

  #nextRow(end: string): void {
    this.#current.end = end;
    if (this.#current === this.#rows.at(-1)) this.#rows.push({ cells: [], end: '' });
    this.#moveBy(1);
    this.#column = 0;
    if (this.#rows.length > ROWS) this.#scroll(1);
  }

  #scroll(count: number): void {
    for (const { cells, end } of this.#rows.splice(0, count)) {
      for (const cell of cells) this.#scrolled += cell ?? ' ';
      this.#scrolled += end;
    }
  }

  /** Every row, and this much of the plain text after them. */
  #scrollAll(length: number): void {
    this.#scroll(this.#rows.length);
    this.#scrolled += this.#plain.slice(0, length);
    this.#plain = this.#plain.slice(length);
    this.#current = { cells: [], end: '' };
    this.#rows = [this.#current];
    this.#column = 0;
  }

  #pass(): void {
    this.#hasPassed ||= this.#scrolled !== '';
    if (this.#scrolled !== '') this.#emit(Buffer.from(this.#scrolled, 'latin1'));
    this.#scrolled = '';
  }
}
