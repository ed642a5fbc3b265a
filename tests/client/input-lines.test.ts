import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { inputLines, promptIn } from '../../client/cli/print/input-lines.ts';

const line = (content: unknown): string => JSON.stringify({ type: 'user', message: { role: 'user', content } });

/** Three bytes at a time, so that lines and characters are cut anywhere. */
async function read(bytes: Buffer): Promise<string[]> {
  const chunks = Array.from({ length: Math.ceil(bytes.length / 3) }, (_, i) => bytes.subarray(i * 3, i * 3 + 3));
  const prompts: string[] = [];
  for await (const one of inputLines(Readable.from(chunks))) prompts.push(promptIn(one));
  return prompts;
}

test.each(['utf8', 'utf16le'] as const)(
  '%s with a BOM, CRLF, blank lines and no last newline is read',
  async (encoding) => {
    const text = `\ufeff${line('数据 🙂')}\r\n\r\n${line([{ type: 'text', text: 'two' }])}`;
    expect(await read(Buffer.from(text, encoding))).toEqual(['数据 🙂', 'two']);
  },
);

test.each([
  ['{oops', 'is not JSON'],
  ['null', 'is not a user message'],
  ['{"type":"assistant","message":{"content":"x"}}', 'is not a user message'],
  [line([{ type: 'image' }]), 'has content other than text'],
])('%s is refused by its line number', async (bad, problem) => {
  await expect(read(Buffer.from(`${line('one')}\n\n${bad}\n`))).rejects.toThrow(`line 3 of standard input ${problem}`);
});
