import * as z from 'zod/mini';
import { DATA_BYTES, MB } from '../../../shared/limits.ts';
import { encodeText } from '../../../shared/text.ts';
import type { Pause } from '../../files/pace.ts';
import { defineTool, Flag, NonEmpty } from '../tool.ts';
import { type Change, inspectChange, type Original, type Rewrite, runChange, wholly } from './change-file.ts';
import { haystackOf, matchEnds, matchStart, type Replacement, replaced, unitsOf } from './matches.ts';

const Input = z.object({
  file_path: NonEmpty,
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.optional(Flag),
});
type Input = z.infer<typeof Input>;

/** A diff is made of the first matches only: it is cut short anyway. */
const SHOWN_MATCHES = 2000;
const SHOWN_UNITS = 400_000;

const withLf = (text: string): string => text.replaceAll('\r\n', '\n');

async function tally(slices: Iterable<Uint32Array>, pause: Pause): Promise<{ count: number; leading: number[] }> {
  const leading: number[] = [];
  let count = 0;
  for (const ends of slices) {
    leading.push(...ends.slice(0, SHOWN_MATCHES - leading.length));
    count += ends.length;
    await pause();
  }
  return { count, leading };
}

/** New lines end as the line that they replace did, in a file that has any CRLF. */
function replacementOf(given: string, length: number, { bytes, encoding }: Original, path: string): Replacement {
  const encode = (text: string): Buffer => {
    const encoded = encodeText(text, encoding);
    if (encoded) return encoded;
    throw new Error(`${path} is not UTF-8, and new_string has characters that its encoding lacks. Convert it first.`);
  };
  const adapts = given.includes('\n') && bytes.includes(encode('\r')) && bytes.includes(encode('\r\n'));
  const text = unitsOf(encode(adapts ? withLf(given) : given), encoding);
  return { length, text, crlf: adapts ? unitsOf(encode(withLf(given).replaceAll('\n', '\r\n')), encoding) : text };
}

async function notFound(original: Original, sought: string, path: string, pause: Pause): Promise<Error> {
  const { nearMiss } = await import('./near-miss.ts');
  const hint = original.denied ? null : await nearMiss(original, sought, pause);
  return new Error(`old_string was not found in ${path}. ${hint ?? 'It must match exactly, whitespace included.'}`);
}

async function applyEdit(input: Input, original: Original | null, path: string, pause: Pause): Promise<Rewrite> {
  if (input.old_string === '' && !original?.bytes.length)
    return wholly(original, Buffer.from(input.new_string), `Created ${path}`);
  if (!original) throw new Error(`${path} does not exist. Use Write to create it.`);
  if (input.old_string === '') throw new Error(`old_string is empty, but ${path} is not. Give the text to replace.`);
  if (input.old_string === input.new_string) throw new Error('old_string and new_string are the same.');
  if (original.form === 'binary') throw new Error(`${path} is a binary file, which Edit cannot change.`);
  if (original.form === 'broken') throw new Error(`${path} has bytes that are not valid text. Use Bash.`);

  const { bytes, encoding } = original;
  const encoded = encodeText(withLf(input.old_string), encoding);
  if (!encoded) throw await notFound(original, input.old_string, path, pause);
  const [haystack, sought] = [haystackOf(bytes, encoding), unitsOf(encoded, encoding)];
  // Overlapping matches count too where only one may be replaced: which of them is meant would be a guess.
  const { count, leading } = await tally(matchEnds(haystack, sought, !input.replace_all), pause);
  const [first] = leading;
  if (first === undefined) throw await notFound(original, input.old_string, path, pause);
  if (count > 1 && !input.replace_all) {
    throw new Error(`old_string occurs ${count} times in ${path}. Add surrounding text, or set replace_all.`);
  }
  const replacement = replacementOf(input.new_string, sought.length, original, path);
  const width = sought.BYTES_PER_ELEMENT;
  if (bytes.length + count * (replacement.text.length - sought.length) * width > DATA_BYTES) {
    throw new Error(`This would make ${path} larger than the limit of ${DATA_BYTES / MB} MB. Use Bash.`);
  }

  const shown = leading.filter((end, index) => end - first + index * replacement.text.length <= SHOWN_UNITS);
  const [from, to] = [matchStart(haystack, first, sought.length), shown.at(-1) ?? first];
  const next = Buffer.concat([...replaced(haystack, [shown], replacement, { from, to })]);
  return {
    report: `Replaced ${count} ${count === 1 ? 'occurrence' : 'occurrences'} in ${path}`,
    pieces: () => replaced(haystack, count === 1 ? [leading] : matchEnds(haystack, sought), replacement),
    stretch: { from: from * width, to: to * width, next, more: shown.length < count },
  };
}

const changeOf = (input: Input): Change => ({
  file: input.file_path,
  texts: [input.old_string, input.new_string],
  replaces: input.old_string === '',
  apply: (original, path, pause) => applyEdit(input, original, path, pause),
});

export const edit = defineTool({
  name: 'Edit',
  description: 'Replaces exact text in a file. old_string must occur once, unless replace_all is set.',
  traits: { effect: 'changes' },
  takesPath: true,
  input: Input,
  inspect: (input, context) => inspectChange(changeOf(input), context),
  run: (input, context) => runChange(changeOf(input), context),
});
