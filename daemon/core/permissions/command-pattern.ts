/**
 * Whether `text` is the pieces in order, with anything between them. Not a regular expression: with several stars,
 * that can backtrack for minutes on a long command.
 */
function matchesPieces(pieces: readonly string[], text: string): boolean {
  const [first = '', ...middle] = pieces;
  const last = middle.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let position = first.length;
  for (const piece of middle) {
    const found = text.indexOf(piece, position);
    if (found === -1) return false;
    position = found + piece.length;
  }
  return text.length - last.length >= position && text.endsWith(last);
}

/** The literal text between a pattern's stars. A backslash makes `*`, a parenthesis or itself literal. */
function piecesOf(pattern: string): string[] {
  const pieces: string[] = [];
  let piece = '';
  for (const [token] of pattern.matchAll(/\\[\\*()]|./gs)) {
    if (token === '*') {
      pieces.push(piece);
      piece = '';
    } else piece += token.startsWith('\\') ? token.slice(-1) : token;
  }
  return [...pieces, piece];
}

export const matchesWildcard = (pattern: string, text: string): boolean => matchesPieces(piecesOf(pattern), text);

export const escapeWildcard = (text: string): string => text.replace(/[\\*()]/g, '\\$&');

const NEEDLESS_QUOTES = /(?<=^| )(["'])([\w@%+:,./-]+)\1(?= |$)/g;
const OPEN_END = /[ :]\*$/;

const plainly = (text: string): string => text.replace(NEEDLESS_QUOTES, '$2');

/** `git *` and `git:*` match `git` with any arguments or none, and never `gitk`. */
export function matchesCommand(written: string, command: string): boolean {
  // A rule copied from a web page may have no-break spaces.
  const pattern = written.replaceAll('\u00A0', ' ');
  const stem = pattern.replace(OPEN_END, '');
  const forms = stem === pattern ? [pattern] : [pattern, stem, `${stem} *`];
  const text = plainly(command);
  return forms.some((form) => matchesWildcard(plainly(form), text));
}

export const hasWildcard = (pattern: string): boolean => piecesOf(pattern).length > 1;

/** A pattern with no wildcard may spell out a whole line, operators and redirections included. */
export const spellsOut = (pattern: string, line: string): boolean =>
  !hasWildcard(pattern) && matchesWildcard(pattern, line.trim());

/** A pattern such as `curl * | sh` is about a line, since no single command has an operator in it. */
export const matchesLine = (pattern: string, line: string): boolean =>
  /[|&;<>]/.test(pattern) && matchesCommand(pattern, line.trim());
