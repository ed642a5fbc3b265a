import fc from 'fast-check';
import picomatch from 'picomatch';
import { expect, test } from 'vitest';
import { globMatcher } from '../../daemon/core/permissions/glob.ts';

const joined = (parts: string[], most: number, glue: string) =>
  fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: most }).map((list) => list.join(glue));

test('a glob matches what picomatch says that it does', () => {
  const names = [
    'a',
    'b',
    '*',
    '**',
    'a*',
    '*.b',
    '?',
    '[ab]',
    '[!a]',
    '[a-c]*',
    '{a,b}',
    '{a,b/a}',
    '*{a,.b}',
    '\\*',
    '{1..3}',
    '[[:digit:]b]',
    '[![:alpha:]]',
    '[]*]',
  ];
  const paths = joined(['a', 'b', 'c', 'ab', 'a.b', '.b', '[ab]', '*', '2'], 4, '/');
  fc.assert(
    fc.property(joined(names, 3, '/'), paths, (glob, path) => {
      // picomatch lets `a/**` match `a`, but not `*/**`.
      fc.pre(!/\*\/\*\*/.test(glob));
      return (
        globMatcher(glob, false)(path) ===
        picomatch.makeRe(glob, { dot: true, posix: true, fastpaths: false }).test(path)
      );
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test.each([
  `${'*a'.repeat(500)}*b`,
  `${'**/a*/'.repeat(300)}b`,
  `${'{a,a*,}'.repeat(500)}b`,
  `[a[:x:]${'*a'.repeat(40)}{c,d}]`,
  `[\\\\\\\\\\]${'*a'.repeat(40)}{c,d}]`,
  `${'{*,'.repeat(900)}${'}'.repeat(900)}b`,
])('a glob made to backtrack gets its answer (%#)', (glob) => {
  const paths = ['a'.repeat(250), Array(60).fill('aaa').join('/')];
  expect(paths.map(globMatcher(glob, true))).toEqual([false, false]);
});
