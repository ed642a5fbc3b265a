import * as z from 'zod/mini';
import { encodeLike } from '../../shared/text.ts';
import { type Change, type Content, inspectChange, type Original, runChange } from './change-file.ts';
import { defineTool, NonEmpty } from './tool.ts';

const Input = z.object({ file_path: NonEmpty, content: z.string() });

const isAllCrlf = (text: string): boolean => text.includes('\r\n') && !/(?<!\r)\n/.test(text);

/** Models write LF and UTF-8 whatever they read, so a file that is replaced keeps its own line ends and encoding. */
function inStyleOf(original: Original | null, content: string): Content {
  if (!original || original.text === null) return { text: content, bytes: Buffer.from(content) };
  const text = isAllCrlf(original.text) && !content.includes('\r') ? content.replaceAll('\n', '\r\n') : content;
  return { text, bytes: encodeLike(original.bytes, text) ?? Buffer.from(text) };
}

const changeOf = ({ file_path, content }: z.infer<typeof Input>): Change => ({
  file: file_path,
  texts: [content],
  apply: (original, path) => ({
    ...inStyleOf(original, content),
    report: `${original ? 'Replaced' : 'Created'} ${path}`,
  }),
});

export const write = defineTool({
  name: 'Write',
  description: 'Creates a file and its folders, or replaces a file. To change part of one, use Edit.',
  traits: { effect: 'changes' },
  takesPath: true,
  input: Input,
  inspect: (input, context) => inspectChange(changeOf(input), context),
  run: (input, context) => runChange(changeOf(input), context),
});
