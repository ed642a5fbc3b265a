import { refusal } from '../../../shared/errors.ts';
import { isObject, parseJson } from '../../../shared/json.ts';
import { FRAME_BYTES } from '../../../shared/limits.ts';
import { decodePieces } from '../../../shared/text.ts';
import type { PromptParams } from './turn.ts';

const EXAMPLE = '{"type":"user","message":{"role":"user","content":"…"}}';

async function* linesOf(input: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let partial = '';
  for await (const text of decodePieces(input)) {
    const [first = '', ...others] = text.split('\n');
    const lines = [partial + first, ...others];
    partial = lines.pop() ?? '';
    yield* lines;
    if (partial.length > FRAME_BYTES) throw refusal('a line of standard input holds more than a prompt may: 1 MB.');
  }
  yield partial;
}

function textOfBlock(block: unknown): string | undefined {
  return isObject(block) && block.type === 'text' && typeof block.text === 'string' ? block.text : undefined;
}

export type InputLine = { number: number; value: unknown };

const badLine = (number: number, problem: string): Error =>
  refusal(`line ${number} of standard input ${problem}. Write ${EXAMPLE}`);

/** The text of a user message. Blocks that `takes` has a use for are left out of it. */
export function promptIn({ number, value }: InputLine, takes = (_block: unknown): boolean => false): string {
  if (!isObject(value) || value.type !== 'user' || !isObject(value.message))
    throw badLine(number, 'is not a user message');
  const { content, role = 'user' } = value.message;
  if (role !== 'user') throw badLine(number, 'is not a user message');
  if (typeof content === 'string') return content;
  const texts = Array.isArray(content) ? content.filter((block) => !takes(block)).map(textOfBlock) : [undefined];
  if (texts.includes(undefined)) throw badLine(number, 'has content other than text');
  return texts.join('\n');
}

/** The lines of `--input-format stream-json`, each as soon as it is whole. */
export async function* inputLines(input: AsyncIterable<Buffer>): AsyncGenerator<InputLine> {
  let number = 0;
  for await (const line of linesOf(input)) {
    number++;
    if (line.trim() === '') continue;
    const value = parseJson(line);
    if (value === undefined) throw badLine(number, 'is not JSON');
    yield { number, value };
  }
}

/** The request for a line's prompt. `session` is the one that earlier lines went to. */
export function nextPrompt(first: PromptParams, session: string | null): PromptParams {
  const stays = !first.options?.ephemeral;
  if (session && !stays)
    throw refusal('with --no-session-persistence, a session has one turn. Send one line, or leave the flag out.');
  return { ...first, ...(session && { target: { resume: session }, files: [] }), options: { ...first.options, stays } };
}
