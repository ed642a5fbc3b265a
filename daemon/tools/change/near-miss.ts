// Says why an Edit's text was not found, where the file has text that only looks the same.
import { MB } from '../../../shared/limits.ts';
import { decodeText } from '../../../shared/text.ts';
import { plainSpelling } from '../../files/look-alike.ts';
import type { Pause } from '../../files/pace.ts';
import type { Original } from './change-file.ts';
import { countLines } from './diff.ts';
import { haystackOf, matchEnds } from './matches.ts';

const SEARCHED_BYTES = 8 * MB;
/** Small, because normalising a run of accents takes the square of its length. */
const PIECE_LENGTH = 4096;
const COMPARED_LENGTH = 100_000;
const NAMED_CHARACTERS = 6;

const KINDS: [RegExp, string][] = [
  [/\t/, 'a tab'],
  [/[\u00a0\u2007\u202f]/, 'a no-break space'],
  [/\p{Zs}/u, 'a special space'],
  [/\p{Cf}/u, 'an invisible character'],
  [/[‘’‚ʼ“”„]/, 'a curly quote'],
  [/\p{M}/u, 'a combining accent'],
];

const loosely = (text: string): string => plainSpelling(text.normalize('NFKD')).replace(/[ \t\r]/g, '');

/** Line feeds are kept, so a line's number is the same in both. */
async function loosened(text: string, pause: Pause): Promise<Buffer> {
  const pieces = [];
  for (const [piece] of text.matchAll(new RegExp(`.{1,${PIECE_LENGTH}}`, 'gsu'))) {
    pieces.push(Buffer.from(loosely(piece)));
    await pause();
  }
  return Buffer.concat(pieces);
}

function nameOf(character: string): string {
  const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
  return `U+${code} (${KINDS.find(([kind]) => kind.test(character))?.[1] ?? character})`;
}

/** The characters with a look-alike that one text has, and the other lacks. */
function oddOnes(text: string, other: string): string {
  const odd = [...new Set(text.slice(0, COMPARED_LENGTH))].filter(
    (one) => /[^ \r]/.test(one) && (loosely(one) !== one || /\p{M}/u.test(one)),
  );
  const shared = new Set(other.slice(0, COMPARED_LENGTH));
  const named = odd.filter((one) => !shared.has(one)).slice(0, NAMED_CHARACTERS);
  return named.map(nameOf).join(', ');
}

function skipLines(text: string, count: number, from = 0): number {
  let at = from;
  for (let line = 0; line < count; line++) at = text.indexOf('\n', at) + 1 || text.length;
  return at;
}

export async function nearMiss({ bytes, encoding }: Original, sought: string, pause: Pause): Promise<string | null> {
  if (bytes.length > SEARCHED_BYTES) return null;
  const text = decodeText(bytes, encoding);
  const [loose, wanted] = [await loosened(text, pause), await loosened(sought, pause)];
  if (wanted.length === 0) return null;
  for (const [end] of matchEnds(haystackOf(loose, 'utf-8'), wanted)) {
    await pause();
    if (end === undefined) continue;
    const before = countLines(loose.toString('latin1', 0, end - wanted.length));
    await pause();
    const start = skipLines(text, before);
    const lines = text.slice(start, skipLines(text, countLines(sought.trimEnd()) + 1, start));
    const [theirs, ours] = [oddOnes(lines, sought), oddOnes(sought, lines)];
    const differences = [theirs && `the file has ${theirs}`, ours && `old_string has ${ours}`].filter(Boolean);
    const difference = differences.join(', and ') || 'its spacing or punctuation differs';
    return `Nearly the same text is at line ${before + 1}, but ${difference}. Read it, and copy it exactly.`;
  }
  return null;
}
