/** A stretch of a skill's body. `line` counts from 0. A command's `text` is without its markup. */
export type Segment = { kind: 'prose' | 'code' | 'command'; text: string; line: number };

const FENCE = /^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{3,}(?=[^`]*$)|~{3,}(?!~))(.*)/;
const INLINE_COMMAND = /(?<=^|\s)!`([^`\n]+)`/;

function closes(line: string, marker: string): boolean {
  const [, closer = '', rest = ''] = FENCE.exec(line) ?? [];
  return closer.startsWith(marker) && rest.trim() === '';
}

function findClose(lines: readonly string[], marker: string, from: number): number {
  let at = from;
  while (at < lines.length && !closes(lines[at] ?? '', marker)) at++;
  return at;
}

/** `split` puts what the pattern captured at the odd places. */
const splitProse = (text: string, line: number): Segment[] =>
  text.split(INLINE_COMMAND).map((part, index) => ({ kind: index % 2 ? 'command' : 'prose', text: part, line }));

/** Cuts a body into commands, and the lines of prose and fenced code around them. */
export function segmentsOf(body: string): Segment[] {
  const lines = body.split(/(?<=\n)/);
  const segments: Segment[][] = [];
  for (let line = 0; line < lines.length; line++) {
    const text = lines[line] ?? '';
    const [, marker, info = ''] = FENCE.exec(text) ?? [];
    if (marker === undefined) {
      segments.push(splitProse(text, line));
      continue;
    }
    const start = line;
    line = findClose(lines, marker, start + 1);
    const close = lines[line];
    const command = lines
      .slice(start + 1, line)
      .join('')
      .trim();
    if (marker.startsWith('`') && info.trim() === '!' && close !== undefined && command !== '') {
      segments.push([
        { kind: 'command', text: command, line: start + 1 },
        { kind: 'prose', text: close.endsWith('\n') ? '\n' : '', line },
      ]);
    } else {
      segments.push(lines.slice(start, line + 1).map((code, i) => ({ kind: 'code', text: code, line: start + i })));
    }
  }
  return segments.flat();
}
