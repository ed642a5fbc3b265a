import * as z from 'zod/mini';
import { encodeLike } from '../../shared/text.ts';
import { type Change, inspectChange, type Original, runChange } from './change-file.ts';
import { defineTool, Flag, NonEmpty } from './tool.ts';

const Input = z.object({
  file_path: NonEmpty,
  old_string: z.string(),
  new_string: z.string(),
  replace_all: z.optional(Flag),
});
type Input = z.infer<typeof Input>;

const withLf = (text: string): string => text.replaceAll('\r\n', '\n');

/** Overlapping matches count too where only one may be replaced: which of them is meant would be a guess. */
function matchesOf(text: string, sought: string, step: number): number[] {
  const starts = [];
  for (let at = text.indexOf(sought); at !== -1; at = text.indexOf(sought, at + step)) starts.push(at);
  return starts;
}

/** Turns rising offsets in `withLf(text)` into offsets in `text`. */
function offsetsIn(text: string): (offset: number) => number {
  let dropped = 0;
  let next = text.indexOf('\r\n');
  return (offset) => {
    for (; next !== -1 && next < offset + dropped; dropped++) next = text.indexOf('\r\n', next + 2);
    return offset + dropped;
  };
}

/** How the line at `at` ends, or the line before it if it has no end. */
function lineEndAt(text: string, at: number): string {
  const ahead = text.indexOf('\n', at);
  return text[(ahead === -1 ? text.lastIndexOf('\n') : ahead) - 1] === '\r' ? '\r\n' : '\n';
}

/** Matching ignores the kind of line end. New lines end as the line that they replace did, and no other is touched. */
function replaceAt(text: string, starts: number[], length: number, replacement: string): string {
  const offsetOf = offsetsIn(text);
  const adapts = replacement.includes('\n') && text.includes('\r\n');
  let edited = '';
  let done = 0;
  for (const start of starts) {
    const from = offsetOf(start);
    edited +=
      text.slice(done, from) + (adapts ? withLf(replacement).replaceAll('\n', lineEndAt(text, from)) : replacement);
    done = offsetOf(start + length);
  }
  return edited + text.slice(done);
}

function editableText({ bytes, text }: Original, path: string): string {
  if (text === null) throw new Error(`${path} is a binary file, which Edit cannot change.`);
  if (!encodeLike(bytes, text)?.equals(bytes)) {
    throw new Error(`${path} has bytes that are not valid text, and Edit would damage them. Use Bash.`);
  }
  return text;
}

function applyEdit(input: Input, original: Original | null, path: string): ReturnType<Change['apply']> {
  const sought = withLf(input.old_string);
  if (sought === '' && !original?.bytes.length)
    return { text: input.new_string, bytes: Buffer.from(input.new_string), report: `Created ${path}` };
  if (!original) throw new Error(`${path} does not exist. Use Write to create it.`);
  if (sought === '') throw new Error(`old_string is empty, but ${path} is not. Give the text to replace.`);
  if (input.old_string === input.new_string) throw new Error('old_string and new_string are the same.');

  const text = editableText(original, path);
  const starts = matchesOf(withLf(text), sought, input.replace_all ? sought.length : 1);
  if (starts.length === 0)
    throw new Error(`old_string was not found in ${path}. It must match exactly, whitespace included.`);
  if (starts.length > 1 && !input.replace_all) {
    throw new Error(`old_string occurs ${starts.length} times in ${path}. Add surrounding text, or set replace_all.`);
  }
  const report = `Replaced ${starts.length} ${starts.length === 1 ? 'occurrence' : 'occurrences'} in ${path}`;
  const edited = replaceAt(text, starts, sought.length, input.new_string);
  const bytes = encodeLike(original.bytes, edited);
  if (bytes) return { text: edited, bytes, report };
  throw new Error(`${path} is not UTF-8, and new_string has characters that its encoding lacks. Convert it first.`);
}

const changeOf = (input: Input): Change => ({
  file: input.file_path,
  texts: [input.old_string, input.new_string],
  apply: (original, path) => applyEdit(input, original, path),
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
