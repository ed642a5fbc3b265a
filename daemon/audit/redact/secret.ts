const MARK = '[redacted]';
/** For a text that is itself part of `MARK`. */
const OTHER_MARK = '█████';

/** Each level of escaping doubles the backslashes, so at the last a single quote takes 2,048 characters. */
const ESCAPE_LEVELS = 11;
/** A text with many quotes reaches this sooner, and would take too much memory past it. */
const LONGEST_SPELLING = 256 * 1024;

const jsonEscaped = (text: string): string => JSON.stringify(text).slice(1, -1);

const hexOf = (unit: string): string => unit.charCodeAt(0).toString(16).padStart(4, '0');

/** What JSON encoders make of a text: JavaScript's, Python's, PHP's, Go's and .NET's. */
function jsonSpellings(text: string): string[] {
  const plain = jsonEscaped(text);
  const ascii = plain.replace(/[^ -~]/g, (unit) => `\\u${hexOf(unit)}`);
  return [
    plain,
    ascii,
    ascii.replaceAll('/', '\\/'),
    plain.replace(/[<>&]/g, (unit) => `\\u${hexOf(unit)}`),
    plain.replace(/\\"|[^ -~]|[<>&'+`]/g, (unit) => `\\u${hexOf(unit.slice(-1)).toUpperCase()}`),
  ];
}

/** A text of several lines also appears with other line ends, and in diffs. */
function lineSpellings(text: string): string[] {
  const ends = ['\n', '\r\n'].flatMap((end) => ['', '+', '-', ' '].map((sign) => end + sign));
  return [text, ...ends.map((end) => text.replace(/\r?\n/g, end))];
}

/** Longest first, since one spelling can lie inside another. */
function spellingsOf(text: string): string[] {
  const spellings = new Set(lineSpellings(text));
  for (const escaped of [...spellings].flatMap(jsonSpellings)) {
    let spelling = escaped;
    for (let level = 0; level < ESCAPE_LEVELS && spelling.length < LONGEST_SPELLING; level++) {
      spellings.add(spelling);
      spelling = jsonEscaped(spelling);
    }
  }
  return [...spellings].sort((a, b) => b.length - a.length);
}

type Swap = { from: string; to: string };

function swapAll(text: string, swaps: readonly Swap[]): string {
  return swaps.reduce((result, { from, to }) => result.replaceAll(from, to), text);
}

/** Bytes are searched as Latin-1 text, which maps them one to one. */
const ENCODINGS = [
  (text: string): string => Buffer.from(text).toString('latin1'),
  (text: string): string => Buffer.from(text, 'utf16le').toString('latin1'),
  (text: string): string => Buffer.from(text, 'utf16le').swap16().toString('latin1'),
];

/** The text to be scrubbed, in every spelling that it may have been stored in. */
export class Secret {
  readonly #inText: Swap[];
  readonly #inBytes: Swap[];
  /** For binary data, in which all that follows must stay where it is. */
  readonly #inPlace: Swap[];
  readonly #longest: number;

  constructor(text: string) {
    const to = MARK.includes(text) ? OTHER_MARK : MARK;
    this.#inText = spellingsOf(text).map((from) => ({ from, to }));
    this.#inBytes = ENCODINGS.flatMap((encode) =>
      this.#inText.map(({ from }) => ({ from: encode(from), to: encode(to) })),
    );
    const filler = text.includes('*') ? '#' : '*';
    this.#inPlace = ENCODINGS.flatMap((encode) =>
      this.#inText.map(({ from }) => ({ from: encode(from), to: ''.padEnd(encode(from).length, encode(filler)) })),
    );
    this.#longest = Math.max(...this.#inBytes.map(({ from }) => from.length));
  }

  isIn(text: string): boolean {
    return this.#inText.some(({ from }) => text.includes(from));
  }

  scrub(text: string): string {
    return swapAll(text, this.#inText);
  }

  async isInPieces(pieces: AsyncIterable<Buffer>): Promise<boolean> {
    let window = '';
    for await (const piece of pieces) {
      window = window.slice(-this.#longest) + piece.toString('latin1');
      if (this.#inBytes.some(({ from }) => window.includes(from))) return true;
    }
    return false;
  }

  /** The end of each piece is held back, since it may be the start of the text. */
  async *scrubPieces(pieces: AsyncIterable<Buffer>, inPlace = false): AsyncGenerator<Buffer> {
    let held = '';
    for await (const piece of pieces) {
      const scrubbed = swapAll(held + piece.toString('latin1'), inPlace ? this.#inPlace : this.#inBytes);
      held = scrubbed.slice(-this.#longest);
      if (scrubbed.length > held.length) yield Buffer.from(scrubbed.slice(0, -held.length), 'latin1');
    }
    if (held) yield Buffer.from(held, 'latin1');
  }
}
