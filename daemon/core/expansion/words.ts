const CLOSERS: Record<string, string> = { '"': '"', "'": "'", '“': '”', '‘': '’', '«': '»', '「': '」' };

const isSpace = (character: string): boolean => /\s/.test(character);
const isLetter = (character: string): boolean => /[\p{L}\p{N}]/u.test(character);
const isApostrophe = (character: string): boolean => character === "'" || character === '’';

/** Where the quote ends, or -1. An apostrophe before a letter belongs to its word and ends nothing. */
function findCloser(text: string, closer: string, from: number): number {
  let at = text.indexOf(closer, from);
  while (at !== -1 && isApostrophe(closer) && isLetter(text.charAt(at + 1))) at = text.indexOf(closer, at + 1);
  return at;
}

/** Quotes group words and are dropped. A quote inside a word, an unclosed one and a backslash are plain text. */
export function splitWords(text: string): string[] {
  const words: string[] = [];
  // Remembered so that a text of nothing but unclosed quotes is still read in one pass.
  const absent = new Set<string>();
  let word: string | null = null;
  for (let at = 0; at < text.length; at++) {
    const character = text.charAt(at);
    if (isSpace(character)) {
      if (word !== null) words.push(word);
      word = null;
      continue;
    }
    word ??= '';
    const closer = CLOSERS[character];
    if (closer && !absent.has(closer) && !isLetter(text.charAt(at - 1))) {
      const end = findCloser(text, closer, at + 1);
      if (end !== -1) {
        word += text.slice(at + 1, end);
        at = end;
        continue;
      }
      absent.add(closer);
    }
    word += character;
  }
  return word === null ? words : [...words, word];
}
