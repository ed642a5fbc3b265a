import * as z from 'zod/mini';
import type { Masker } from '../files/mask.ts';
import { inspectReading, readyForReading } from './locate.ts';
import { fileNames, runSearch, type Search } from './ripgrep.ts';
import { defineTool, Flag, NonEmpty, WholeNumber } from './tool.ts';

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

function modeFlags(input: Input): string[] {
  const { output_mode = 'files_with_matches' } = input;
  if (output_mode === 'files_with_matches') return ['--files-with-matches'];
  if (output_mode === 'count') return ['--count', '--null', '--with-filename'];
  const around = input['-C'] ?? input.context ?? 0;
  return [
    ...['--null', '--with-filename', '--no-heading', `--max-columns=${LONGEST_LINE}`, '--max-columns-preview'],
    ...[`--after-context=${input['-A'] ?? around}`, `--before-context=${input['-B'] ?? around}`],
    input['-n'] === false ? '--no-line-number' : '--line-number',
  ];
}

function flagsOf(input: Input): string[] {
  const globs = input.glob?.match(/(?:\{[^}]*\}|[^\s,])+/g) ?? [];
  return [
    ...['--sort=path', '--engine=auto', `--regexp=${input.pattern}`, ...modeFlags(input)],
    ...globs.map((glob) => `--glob=${glob.replace(/^\.\//, '/')}`),
    ...(input.type ? [`--type=${input.type}`] : []),
    ...(input['-i'] ? ['--ignore-case'] : []),
    ...(input.multiline ? ['--multiline', '--multiline-dotall'] : []),
  ];
}

/** A line that ripgrep cut short may end in part of a key, which a mask stream holds back. */
function withoutCutKey(text: string, masker: Masker): string {
  const cut = CUT_LINE.exec(text);
  return cut ? `${masker.stream().push(text.slice(0, cut.index))} [...]` : text;
}

/** The format of lines that read `file NUL text`. Not even a gap between groups may tell of a denied file. */
function matchLines(masker: Masker): Search['format'] {
  return async function* (lines, show) {
    let state: 'start' | 'group' | 'gap' = 'start';
    for await (const raw of lines) {
      const line = raw.replace(/\r$/, '');
      if (line === GAP && state === 'group') state = 'gap';
      const [, file, text = ''] = /^([^\0]*)\0(.*)$/s.exec(line) ?? /^(.*): (binary file matches) /.exec(line) ?? [];
      const name = file === undefined ? null : show(file);
      if (name === null) continue;
      if (state === 'gap') yield GAP;
      state = 'group';
      yield `${name}:${withoutCutKey(text, masker)}`;
    }
  };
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
    const byLine = input.output_mode === 'content' || input.output_mode === 'count';
    const lineFormat = byLine ? matchLines(context.masker) : fileNames;
    const format: Search['format'] = (lines, show) => page(lineFormat(lines, show), input);
    return runSearch({ place, flags: flagsOf(input), format, whenEmpty: 'No matches found.' }, context);
  },
});
