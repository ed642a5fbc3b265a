import { distance } from 'fastest-levenshtein';

const sortLetters = (word: string): string => [...word].sort().join('');

/** Two letters in each other's place are one slip of the hand, though they take two edits. */
function slips(typed: string, meant: string): number {
  const edits = distance(typed, meant);
  return edits === 2 && sortLetters(typed) === sortLetters(meant) ? 1 : edits;
}

/** The candidate that `word` is most likely a slip for, if any is close enough to suggest. */
export function nearest(word: string, candidates: Iterable<string>): string | undefined {
  const typed = word.toLowerCase();
  let tolerated = Math.min(3, Math.floor(typed.length / 3));
  let best: string | undefined;
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - typed.length) > tolerated) continue;
    const count = slips(typed, candidate.toLowerCase());
    if (count > tolerated) continue;
    best = candidate;
    tolerated = count - 1;
  }
  return best;
}
