import { unbundled } from '../../../shared/installation.ts';

/** Throws if the pattern is none. RE2 takes linear time, where JavaScript's own could hold up every session for good. */
export function matchesWhole(pattern: string, text: string): boolean {
  const { RE2JS }: typeof import('re2js') = unbundled()('re2js');
  return RE2JS.compile(pattern).matches(text);
}
