import { isAscii, isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';

export const isUndecodable = (error) => error.code === 'ERR_ENCODING_INVALID_ENCODED_DATA';

function decoderFor(encoding, fatal) {
  try {
    return new TextDecoder(encoding, { fatal });
  } catch {
    throw new Error(`"${encoding}" is no known encoding. Use a name such as utf-8, gbk, shift_jis or windows-1251.`);
  }
}

function markedEncoding(bytes) {
  if (bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf) return 'utf-8';
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
}

/** How to decode a file that begins with `start`: first strictly, and failing that in a way that earns a caution. */
export function decodingsFor(start, label) {
  const named = label && decoderFor(label).encoding;
  const known = markedEncoding(start) ?? named;
  // A flow keeps encoding= from one file to the next, and most encodings accept any bytes.
  const lines = start.subarray(0, start.lastIndexOf('\n') + 1);
  const alsoUtf8 = Boolean(known) && !known.startsWith('utf-') && !isAscii(lines) && isUtf8(lines);
  return [
    { encoding: known || 'utf-8', decoded: 'strictly', alsoUtf8 },
    known ? { encoding: known, decoded: 'with losses', alsoUtf8 } : { encoding: 'windows-1252', decoded: 'by default' },
  ];
}

/** Yields the file's text in pieces, each with the number of bytes read so far. */
export async function* readText(path, { encoding, decoded }) {
  const decoder = decoderFor(encoding, decoded === 'strictly');
  let bytes = 0;
  for await (const chunk of createReadStream(path)) {
    bytes += chunk.length;
    // Without `stream`, Node 20 reads Windows-1252 as Latin-1, which turns € and curly quotes into control codes.
    yield { text: decoder.decode(chunk, { stream: true }), bytes };
  }
  yield { text: decoder.decode(), bytes };
}
