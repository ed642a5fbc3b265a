import { refusal } from '../../../shared/errors.ts';
import { isObject } from '../../../shared/json.ts';
import { FRAME_BYTES } from '../../../shared/limits.ts';
import { decodePieces } from '../../../shared/text.ts';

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

function promptIn(line: string, number: number): string {
  const bad = (problem: string): Error => refusal(`line ${number} of standard input ${problem}. Write ${EXAMPLE}`);
  let value: unknown;
  try {
    value = JSON.parse(line);
  } catch {
    throw bad('is not JSON');
  }
  if (!isObject(value) || value.type !== 'user' || !isObject(value.message)) throw bad('is not a user message');
  const { content, role = 'user' } = value.message;
  if (role !== 'user') throw bad('is not a user message');
  if (typeof content === 'string') return content;
  const texts = Array.isArray(content) ? content.map(textOfBlock) : [undefined];
  if (texts.includes(undefined)) throw bad('has content other than text');
  return texts.join('\n');
}

/** The prompts of `--input-format stream-json`, each as soon as its line is whole. */
export async function* promptsIn(input: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let number = 0;
  for await (const line of linesOf(input)) {
    number++;
    if (line.trim() !== '') yield promptIn(line, number);
  }
}
