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

/** A part of a skill's file, and the line on which it starts. */
export type Section = { text: string; line: number };

export function lineAt({ text, line }: Section, index: number): number {
  let breaks = 0;
  for (let at = 0; at < index; at++) if (text[at] === '\n') breaks++;
  return line + breaks;
}

/** A pattern cannot be of any length. */
const LONGEST_KEY = 1000;

/** The line of the last of `keys`, each looked for after the one before it. Falls back to the last one found. */
export function lineOfKey(section: Section, ...keys: string[]): number {
  return lineAt(section, indexOfKey(section, ...keys));
}

export const sliceFrom = (section: Section, index: number): Section => ({
  text: section.text.slice(index),
  line: lineAt(section, index),
});

export const sectionFrom = (section: Section, ...keys: string[]): Section =>
  sliceFrom(section, indexOfKey(section, ...keys));

function indexOfKey(section: Section, ...keys: string[]): number {
  let from = 0;
  for (const key of keys) {
    const name = key.slice(0, LONGEST_KEY).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    const pattern = new RegExp(`(?:^|[{,])[ \\t]*(?:- +)?(?![ \\t])["']?${name}["']?[ \\t]*:`, 'gm');
    pattern.lastIndex = from;
    from = pattern.exec(section.text)?.index ?? from;
  }
  return from;
}

/** Matches a line that starts with one of `keys`, however it is indented or quoted. A mention in a sentence is none. */
export function keyLine(...keys: RegExp[]): RegExp {
  const margin = String.raw`(?<![^\n])(?:&#?\w{2,4}; ?){0,16}[\t>\p{Zs}\p{Cf}]*(?:metadata: *\{ *)?`;
  return new RegExp(
    String.raw`${margin}["']?(?:${keys.map(({ source }) => source).join('|')})["']?[\t\p{Zs}]*[:：]`,
    'iu',
  );
}
