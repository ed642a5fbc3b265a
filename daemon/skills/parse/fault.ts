import { nearest } from '../../../shared/nearest.ts';

/** What makes a skill broken. `line` counts from 1 in its file; `fix` is a sentence. */
export class SkillFault extends Error {
  readonly line: number;
  readonly fix: string;

  constructor(line: number, message: string, fix: string) {
    super(message);
    this.line = line;
    this.fix = fix;
  }

  describe(path: string): string {
    return `${path}:${this.line}: ${this.message}. ${this.fix}`;
  }
}

/** The fix for a word that should have been one of `known`. */
export function suggest(word: string, known: readonly string[]): string {
  const meant = nearest(word, known);
  return meant === undefined ? `Use one of: ${known.join(', ')}.` : `Did you mean "${meant}"?`;
}
