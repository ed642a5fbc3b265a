import { matchesWildcard, piecesOf } from './wildcard.ts';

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

/** A pattern with no wildcard may spell out a whole line, operators and redirections included. */
export const spellsOut = (pattern: string, line: string): boolean =>
  piecesOf(pattern).length === 1 && matchesWildcard(pattern, line.trim());

/** A pattern such as `curl * | sh` is about a line, since no single command has an operator in it. */
export const matchesLine = (pattern: string, line: string): boolean =>
  /[|&;<>]/.test(pattern) && matchesCommand(pattern, line.trim());
