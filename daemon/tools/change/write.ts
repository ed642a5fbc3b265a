import * as z from 'zod/mini';
import { MB } from '../../../shared/limits.ts';
import { decodeText, encodeText, encodingOf, markedEncoding } from '../../../shared/text.ts';
import { SAMPLE_BYTES } from '../../files/sample.ts';
import { defineTool, NonEmpty } from '../tool.ts';
import { type Change, inspectChange, type Original, runChange, wholly } from './change-file.ts';

const Input = z.object({ file_path: NonEmpty, content: z.string() });

const isAllCrlf = (text: string): boolean => text.includes('\r\n') && !/(?<!\r)\n/.test(text);

/** Models write LF and UTF-8 whatever they read, so a file that is replaced keeps its own line ends and encoding. */
function inStyleOf({ bytes, encoding, form }: Original, content: string, path: string): Buffer {
  if (form === 'binary') return Buffer.from(content);
  // Read goes by a file's start.
  const readAs = encodingOf(bytes.subarray(0, SAMPLE_BYTES), bytes.length < SAMPLE_BYTES);
  if (form === 'broken' || readAs !== encoding) {
    throw new Error(`${path} has bytes that are not valid text, which Write would lose. Convert it first.`);
  }
  const crlf = !content.includes('\r') && isAllCrlf(decodeText(bytes.subarray(0, MB), encoding));
  const mark = markedEncoding(bytes) && !content.startsWith('\uFEFF') ? '\uFEFF' : '';
  const encoded = encodeText(mark + (crlf ? content.replaceAll('\n', '\r\n') : content), encoding);
  if (encoded) return encoded;
  throw new Error(
    `${path} is not UTF-8, and content has characters that cannot be saved without re-encoding the rest. ` +
      'Convert it first, as with "iconv -f gbk -t utf-8", and Read it again.',
  );
}

const changeOf = ({ file_path, content }: z.infer<typeof Input>): Change => ({
  file: file_path,
  texts: [content],
  replaces: true,
  needsReading: true,
  apply: (original, path) =>
    original
      ? wholly(original, inStyleOf(original, content, path), `Replaced ${path}`)
      : wholly(null, Buffer.from(content), `Created ${path}`),
});

export const write = defineTool({
  name: 'Write',
  description:
    'Creates a file and its folders, or replaces a file that you have read in full. To change part of one, use Edit.',
  traits: { effect: 'changes' },
  takesPath: true,
  input: Input,
  inspect: (input, context) => inspectChange(changeOf(input), context),
  run: (input, context) => runChange(changeOf(input), context),
});
