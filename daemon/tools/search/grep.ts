import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import type { Masker } from '../../files/mask.ts';
import { sampleFile, utf8Stretch } from '../../files/sample.ts';
import { inspectReading, readyForReading } from '../locate.ts';
import { defineTool, Flag, NonEmpty, WholeNumber } from '../tool.ts';
import { globFlags, readingsOf } from './glob-readings.ts';
import { linksUnder, noteOnLinks, ownFiles } from './links.ts';
import { listFiles, runSearch, type Searcher } from './ripgrep.ts';

const Input = z.object({
  pattern: NonEmpty,
  path: z.optional(z.string()),
  glob: z.optional(z.string()),
  type: z.optional(z.string()),
  output_mode: z.optional(z.enum(['files_with_matches', 'content', 'count'])),
  '-i': z.optional(Flag),
  '-n': z.optional(Flag),
  '-A': z.optional(WholeNumber),
  '-B': z.optional(WholeNumber),
  '-C': z.optional(WholeNumber),
  context: z.optional(WholeNumber),
  multiline: z.optional(Flag),
  head_limit: z.optional(WholeNumber),
  offset: z.optional(WholeNumber),
});
type Input = z.infer<typeof Input>;

const LONGEST_LINE = 2000;
const CUT_LINE = / \[\.\.\. (?:omitted end of long line|\d+ more match(?:es)?)\]\r?$/;
const GAP = '--';
const NO_MATCHES = 'No matches found.';
/** A line's number, and then the column of its first match if it has one, and its offset, both in bytes. */
const POSITION = /^(\d+)(?::(\d+):(\d+):|-\d+-)/;
/** A match this far into a long line is shown with the bytes around it, instead of the line's start. */
const FAR_COLUMN = 1500;
/** Room for a key or a character that the start of that stretch cuts in two. It is never shown. */
const EDGE_BYTES = 1000;

function modeFlags(input: Input): string[] {
  const { output_mode = 'files_with_matches' } = input;
  if (output_mode === 'files_with_matches') return ['--files-with-matches'];
  if (output_mode === 'count') return ['--count', '--null', '--with-filename'];
  const around = input['-C'] ?? input.context ?? 0;
  return [
    ...['--null', '--with-filename', '--no-heading', `--max-columns=${LONGEST_LINE}`, '--max-columns-preview'],
    ...[`--after-context=${input['-A'] ?? around}`, `--before-context=${input['-B'] ?? around}`],
    ...['--line-number', '--column', '--byte-offset'],
  ];
}

function flagsOf(input: Input): string[] {
  return [
    ...['--sort=path', '--engine=auto', `--regexp=${input.pattern}`, ...modeFlags(input)],
    ...(input.type ? [`--type=${input.type}`] : []),
    ...(input['-i'] ? ['--ignore-case'] : []),
    ...(input.multiline ? ['--multiline', '--multiline-dotall'] : []),
  ];
}

/** Several globs are parted by spaces or commas, but a space may be in a name too. */
function globsOf({ glob = '' }: Input): string[][] {
  const parted = glob.match(/(?:\{[^{}]*\}|[^\s,])+/g) ?? [];
  const mayBeOne = parted.length > 1 && !glob.includes('!');
  return [...(mayBeOne ? [[glob]] : []), parted].flatMap((globs) =>
    readingsOf(globs.map((one) => one.replace(/^\.\//, '/'))),
  );
}

/**
 * ripgrep's --glob outranks what git ignores, so it only lists the files that may be shown. The search itself is
 * narrowed by an ignore file, which ranks lowest, and is for speed alone.
 */
async function narrowed(input: Input, searcher: Searcher): Promise<{ flags: string[]; show: Searcher['show'] }> {
  if (!input.glob?.trim() || !searcher.isFolder) return { flags: [], show: searcher.show };
  for (const globs of globsOf(input)) {
    const files = await listFiles(searcher.lines(['--files', ...globFlags(globs)]));
    if (files.size === 0) continue;
    const wanted = globs.filter((glob) => !glob.startsWith('!')).map((glob) => `!${glob}`);
    const filter = join(searcher.scratch, 'filter');
    writeFileSync(filter, wanted.length > 0 ? ['*', '!*/', ...wanted].join('\n') : '');
    return { flags: [`--ignore-file=${filter}`], show: (file) => (files.has(file) ? searcher.show(file) : null) };
  }
  // It still runs, so that a bad pattern is reported.
  return { flags: ['--max-depth=0'], show: () => null };
}

/** A line that is cut short may end in part of a key, which a mask stream holds back. */
const cutShort = (text: string, masker: Masker): string => `${masker.stream().push(text)} [...]`;

async function aroundMatch(path: string, at: number, masker: Masker): Promise<string> {
  const bytes = await utf8Stretch(sampleFile(path), at - FAR_COLUMN, 2 * FAR_COLUMN);
  const end = bytes.indexOf('\n', FAR_COLUMN);
  const text = bytes.toString('utf8', 0, end === -1 ? undefined : end).replace(/[\r\uFFFD]$/, '');
  const masked = end === -1 && bytes.length === 2 * FAR_COLUMN ? cutShort(text, masker) : masker.text(text);
  return `[...] ${masked.slice(bytes.toString('utf8', 0, EDGE_BYTES).length).replace(/^\p{Surrogate}/u, '')}`;
}

function lineWriter(input: Input, folder: string, masker: Masker): (file: string, text: string) => Promise<string> {
  let continuation = '';
  return async (file, found) => {
    const [position, number, column, offset] = POSITION.exec(found) ?? [];
    if (!position) return found;
    // Each line of a match that spans several is given the column of the first.
    const continues = input.multiline && continuation === [file, number, column].join();
    continuation = [file, Number(number) + 1, column].join();
    const label = input['-n'] === false ? '' : `${number}${column ? ':' : '-'}`;
    const text = found.slice(position.length);
    const cut = CUT_LINE.exec(text);
    if (!cut) return label + text;
    if (continues || !(Number(column) > FAR_COLUMN)) return label + cutShort(text.slice(0, cut.index), masker);
    return label + (await aroundMatch(join(folder, file), Number(offset) + Number(column) - 1, masker));
  };
}

/** Most lines read `file NUL text`. Not even a gap between groups may tell of a denied file. */
async function* matches(input: Input, searcher: Searcher, masker: Masker): AsyncGenerator<string> {
  const { flags, show } = await narrowed(input, searcher);
  const byLine = input.output_mode === 'content' || input.output_mode === 'count';
  const written = lineWriter(input, searcher.folder, masker);
  let state: 'start' | 'group' | 'gap' = 'start';
  for await (const raw of searcher.lines([...flagsOf(input), ...flags])) {
    const line = raw.replace(/\r$/, '');
    if (line === GAP && state === 'group') state = 'gap';
    const [, file, text = ''] = byLine
      ? (/^([^\0]*)\0(.*)$/s.exec(line) ?? /^(.*): (binary file matches) /.exec(line) ?? [])
      : [raw, raw];
    const name = file && show(file);
    if (!file || !name) continue;
    if (state === 'gap') yield GAP;
    state = 'group';
    yield byLine ? `${name}:${await written(file, text)}` : name;
  }
  const links = state === 'start' && searcher.isFolder ? await linksUnder(searcher, await ownFiles(searcher)) : [];
  if (links.length > 0) yield [NO_MATCHES, ...noteOnLinks(links, searcher)].join('\n');
}

async function* page(lines: AsyncIterable<string>, { offset = 0, head_limit }: Input): AsyncGenerator<string> {
  const end = offset + (head_limit || Infinity);
  let index = 0;
  for await (const line of lines) {
    if (index === end) return yield `[There is more: go on with offset ${end}.]`;
    if (index++ >= offset) yield line;
  }
}

export const grep = defineTool({
  name: 'Grep',
  description:
    'Searches the files under path for a ripgrep regular expression, skipping what git ignores. ' +
    'It lists the matching files, or with output_mode content their lines. glob and type filter the files; ' +
    'the flags are those of ripgrep; head_limit and offset page the result.',
  traits: { effect: 'reads', before_consent: true },
  takesPath: true,
  input: Input,
  inspect: ({ path = '' }, context) => inspectReading(path, context),
  async run(input, context) {
    const place = await readyForReading(input.path ?? '', context);
    return runSearch(place, (searcher) => page(matches(input, searcher, context.masker), input), NO_MATCHES, context);
  },
});
