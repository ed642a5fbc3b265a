import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from '@mariozechner/pi-tui';
import { escapeControls } from '../../../shared/escape.ts';
import { plain, type Style } from './style.ts';

/** Measuring a line takes quadratic time, so a very long one is broken first, after a space if it has one. */
const PIECE = /.{1,2000}$|.{1000,2000} |.{1,2000}/gu;

/** The folders by which paths are shortened. */
export type PathRoots = { cwd: string; home: string };

/** Recorded text that a terminal shows and does not obey, and whose width can be measured. */
export function shown(text: string): string {
  const safe = escapeControls(text.toWellFormed().replaceAll('\r\n', '\n')).replaceAll('\t', '    ');
  return safe.replace(/^.{4000,}/gm, (line) => line.match(PIECE)?.join('\n') ?? line);
}

/** pi-tui stops the program at a line that is too wide. */
export function fit(line: string, width: number): string {
  return visibleWidth(line) <= width ? line : truncateToWidth(line, width, '…');
}

/** Wraps drawn text after `mark`, and indents the lines that follow by as much. */
export function hang(mark: string, text: string, width: number): string[] {
  const indent = ' '.repeat(visibleWidth(mark));
  const lines = wrapTextWithAnsi(text, Math.max(2, width - indent.length));
  return lines.map((line, i) => (i === 0 ? mark : indent) + line);
}

/** Recorded text, wrapped after `mark`. Its own indented lines keep their indent. */
export function paragraph(mark: string, text: string, width: number, style: Style = plain): string[] {
  const margin = ' '.repeat(visibleWidth(mark));
  return shown(text)
    .split('\n')
    .flatMap((line, i) => {
      const indent = /^ {0,16}/.exec(line)?.[0] ?? '';
      return hang((i === 0 ? mark : margin) + indent, style(line.slice(indent.length)), width);
    });
}

/** Writes the paths in a text as people would type them. */
export function shortenPaths(text: string, { cwd, home }: PathRoots): string {
  return text.replace(/(?<=^|[\s=(])\/[^\n]*?(?=[\s=(]\/|$)/gm, (rest) => {
    if (rest.startsWith(`${cwd}/`)) return rest.slice(cwd.length + 1);
    return rest.startsWith(`${home}/`) ? `~${rest.slice(home.length)}` : rest;
  });
}

const BAR_CELLS = 30;

export const bar = (share: number): string =>
  '█'.repeat(Math.min(BAR_CELLS, Math.ceil(BAR_CELLS * share))).padEnd(BAR_CELLS, '░');
