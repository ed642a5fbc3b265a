export type Mention = { text: string; path: string };

/** An `@` straight after a word belongs to an e-mail address, except in scripts that are written without spaces. */
const AT = /(?:(?<![\p{L}\p{N}_.+\-/\\@])|(?<=[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]))@/gu;
const QUOTED = /^(?:"([^"\n]+)"|'([^'\n]+)'|“([^”\n]+)”|‘([^’\n]+)’|«([^»\n]+)»|「([^」\n]+)」)/;
const WORD = /^(?:\\ |\S)+/;
/** Where a sentence may go on with no space after a path. */
const RUNS_ON = /[,;，。、；：！？）]|['’]s\b|(?<=\.[a-z0-9]+)[\p{sc=Han}\p{sc=Hiragana}]/iu;
const CLOSING = /[.,;:!?)\]}>"'`*”’»」…]$/;
const LONGEST_PATH = 1024;
const MOST_CLOSINGS = 6;

function readingsOf(rest: string): Mention[] {
  const quoted = QUOTED.exec(rest);
  if (quoted) return [{ text: `@${quoted[0]}`, path: quoted.slice(1).join('') }];
  const word = WORD.exec(rest)?.[0] ?? '';
  const spellings = new Set([word, word.split(RUNS_ON)[0] ?? ''].flatMap(withoutClosings));
  return [...spellings].filter(Boolean).map((text) => ({ text: `@${text}`, path: text.replaceAll('\\ ', ' ') }));
}

function withoutClosings(word: string): string[] {
  const spellings = [word];
  for (let rest = word; CLOSING.test(rest) && spellings.length <= MOST_CLOSINGS; spellings.push(rest)) {
    rest = rest.slice(0, -1);
  }
  return spellings;
}

/** For each `@` of a prompt, the ways to read it as a path, longest first. Only the disk can tell which is meant. */
export function* mentionsIn(prompt: string): Generator<Mention[]> {
  for (const { index } of prompt.matchAll(AT)) yield readingsOf(prompt.slice(index + 1, index + 1 + LONGEST_PATH));
}
