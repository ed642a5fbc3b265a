import type { Rules } from '../rules.ts';

/** A stretch of a skill's body, of any number of lines. A command's `text` is without its markup; `at` is where that starts. */
export type Segment = { kind: 'prose' | 'code' | 'command'; text: string; at: number };

type Reading = Pick<Rules, 'knowsCodeSpans'>;

type Fence = { marker: string; info: string; start: number; end: number };

const FENCE = /(?<![^\n])[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{3,}(?=[^`\n]*(?:\n|$))|~{3,}(?!~))(.*)[^\n]*\n?/g;

const COMMAND = /(?<=^|\s)!`([^`\n]+)`/g;
const ESCAPE = /\\[\\`]/;
const PARAGRAPH_END = /\n[ \t>]*(?:\r?\n|\||(?:[-*+]|#+|\d+[.)]) )/;
// Each length can be left unclosed once in a paragraph, so with few lengths the search is linear.
const CODE_SPAN = `(?<!\`)(\`{1,8})(?!\`)(?:(?!${PARAGRAPH_END.source})[^])*?(?<!\`)\\2(?!\`)`;
/** Whichever starts first is taken whole, so a `!` in a code span opens no command. */
const COMMAND_OR_SPAN = new RegExp(`${COMMAND.source}|${ESCAPE.source}|${CODE_SPAN}`, 'g');

/** The first line that could open or close a fence. `from` is the start of a line. */
function nextFence(body: string, from: number): Fence | null {
  FENCE.lastIndex = from;
  const match = FENCE.exec(body);
  return match && { marker: match[1] ?? '', info: match[2]?.trim() ?? '', start: match.index, end: FENCE.lastIndex };
}

function closerOf(body: string, opener: Fence): Fence | null {
  let fence = nextFence(body, opener.end);
  while (fence && !(fence.marker.startsWith(opener.marker) && fence.info === '')) fence = nextFence(body, fence.end);
  return fence;
}

function* splitProse(text: string, at: number, { knowsCodeSpans }: Reading): Generator<Segment> {
  let from = 0;
  for (const match of text.includes('!`') ? text.matchAll(knowsCodeSpans ? COMMAND_OR_SPAN : COMMAND) : []) {
    if (match[1] === undefined) continue;
    yield { kind: 'prose', text: text.slice(from, match.index), at: at + from };
    yield { kind: 'command', text: match[1], at: at + match.index + 2 };
    from = match.index + match[0].length;
  }
  yield { kind: 'prose', text: text.slice(from), at: at + from };
}

/** Cuts a body into commands, and the prose and fenced code around them. */
export function* segmentsOf(body: string, reading: Reading): Generator<Segment> {
  let from = 0;
  while (from < body.length) {
    const opener = nextFence(body, from);
    if (opener?.start !== from) yield* splitProse(body.slice(from, opener?.start), from, reading);
    if (!opener) return;
    const closer = closerOf(body, opener);
    from = closer?.end ?? body.length;
    const runs = closer && opener.marker.startsWith('`') && opener.info === '!';
    const command = runs ? body.slice(opener.end, closer.start).trim() : '';
    if (command === '') {
      yield { kind: 'code', text: body.slice(opener.start, from), at: opener.start };
    } else {
      yield { kind: 'command', text: command, at: opener.end };
      if (body[from - 1] === '\n') yield { kind: 'prose', text: '\n', at: from - 1 };
    }
  }
}
