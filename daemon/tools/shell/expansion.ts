// What the shell will make of a word, as far as that can be told before the line runs.
import type { WordPart } from 'unbash';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { type Argument, expandPart, UNKNOWN } from './words.ts';

/** `glob` is there if the word has wildcards. A bracket becomes `?`, which matches no less. */
type Expansion = { text: string; glob?: string };

const MOST_CHOICES = 64;
const MOST_PARTS = 64;
const LIST_IN_BRACES = /^\{[\w./-]*(,[\w./-]*)+\}$/;

const quoted = (text: string): string => text.replace(/[\\*?[\]{}]/g, '\\$&');

/** Whether this might mean something to Bash that the parser does not show. */
function isDoubtful(part: WordPart, word: string): boolean {
  switch (part.type) {
    case 'Literal': {
      const bare = part.text.replace(/\\./gs, '');
      return (
        /[*?`]|\$./s.test(bare) ||
        (bare.includes('[') && word.includes(']')) ||
        (bare.includes('{') && /,|\.\./.test(word))
      );
    }
    case 'Glob':
      return part.kind === 'bracket' && !/^\[[!^]?[\w.-]+\]$/.test(part.text);
    case 'AnsiCQuoted':
      return /\\[^tn]/.test(part.text);
    default:
      return part.type === 'LocaleString';
  }
}

/** The words that an argument becomes, before file names are matched. Unless `isSure`, they are a guess. */
export function expand({ word, value }: Argument, variables: Environment): { words: Expansion[]; isSure: boolean } {
  if (!word) return { words: [{ text: value }], isSure: false };
  const parts = word.parts ?? [{ type: 'Literal', pos: word.pos, end: word.end, text: word.text, value }];
  if (parts.length > MOST_PARTS) return { words: [{ text: UNKNOWN }], isSure: false };
  let choices = [{ text: '', glob: '' }];
  for (const part of parts) {
    const isList = part.type === 'BraceExpansion' && LIST_IN_BRACES.test(part.text);
    const listed = isList ? part.text.slice(1, -1).split(',') : [];
    const texts =
      isList && listed.length * choices.length <= MOST_CHOICES ? listed : [expandPart(part, variables, false)];
    choices = choices.flatMap(({ text, glob }) =>
      part.type === 'Glob'
        ? { text: text + part.text, glob: glob + (part.kind === 'star' ? '*' : '?') }
        : texts.map((next) => ({ text: text + next, glob: glob + quoted(next) })),
    );
  }
  const home = (/^~(\/|$)/.test(word.text) && variables.HOME) || UNKNOWN;
  const atHome = (text: string, as: string): string =>
    word.text.startsWith('~') ? text.replace(/^[^/]*/, () => as) : text;
  const isGlob = parts.some(({ type }) => type === 'Glob');
  const words = choices.map(({ text, glob }) => ({
    text: atHome(text, home),
    ...(isGlob && { glob: atHome(glob, quoted(home)) }),
  }));
  const isSure =
    // Bash drops an empty choice, and expands a tilde that follows one or an equals sign.
    !words.some(({ text }) => text.includes(UNKNOWN) || (words.length > 1 && /^(~|$)/.test(text))) &&
    !/^\w+\+?=.*~/s.test(word.text) &&
    !parts.some((part) => isDoubtful(part, word.text));
  return { words, isSure };
}
