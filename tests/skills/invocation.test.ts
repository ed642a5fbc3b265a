import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Catalog } from '../../daemon/skills/catalog.ts';
import { parseInvocation } from '../../daemon/skills/invocation.ts';
import { Shelf } from './shelf.ts';

function stocked(): Promise<Catalog> {
  const shelf = new Shelf();
  shelf.add('aside', 'context: fork');
  shelf.add('inner', 'user-invocable: no');
  shelf.add('broken', 'a: [');
  shelf.add('cancel');
  return shelf.scan();
}

test.each([
  ['/grape /aside 1', ['grape'], '/aside 1', 'runs alone'],
  ['/aside /grape 1', ['aside'], '/grape 1', 'runs alone'],
  ['/grape /inner /apple', ['grape'], '/inner /apple', 'user-invocable'],
  ['/apple /garpe 1', ['apple'], '/garpe 1', 'Did you mean /grape?'],
  ['/Grape', [], '/Grape', 'Did you mean /grape?'],
])('%s ends the run with a notice', async (prompt, names, rest, notice) => {
  const { skills, ...invocation } = parseInvocation(prompt, await stocked());
  expect(skills.map(({ name }) => name)).toEqual(names);
  expect(invocation).toMatchObject({ arguments: rest, notices: [expect.stringContaining(notice)] });
});

test.each(['/cancel', '/etc/hosts is what?', '/tmp', '/', 'say /apple'])('%s is plain text', async (prompt) => {
  expect(parseInvocation(prompt, await stocked())).toMatchObject({ skills: [], notices: [] });
});

test.each([
  ['/inner', 'cannot be typed'],
  ['/apple /broken', 'broken/SKILL.md:2: the frontmatter is not valid YAML'],
  ['/apple '.repeat(65), 'more than 64 skills'],
])('%s is refused', async (prompt, cause) => {
  const catalog = await stocked();
  expect(() => parseInvocation(prompt, catalog)).toThrow(cause);
});

test('any stack, spaced in any way, shares all that follows it', async () => {
  const catalog = await stocked();
  const space = fc.constantFrom(' ', '\t', '\r\n', '\u3000', '\u00a0  ');
  const stack = fc.array(fc.tuple(fc.constantFrom('apple', 'grape'), space), { maxLength: 64 });
  const tail = fc.array(fc.oneof(space, fc.constant('/apple'), fc.string({ unit: 'grapheme' })));
  const property = fc.property(
    space,
    stack,
    fc.constantFrom('x', '/pear', '/apple,'),
    tail,
    (lead, tokens, stop, more) => {
      const rest = stop + more.join('');
      const parsed = parseInvocation(lead + tokens.map(([name, gap]) => `/${name}${gap}`).join('') + rest, catalog);
      expect(parsed.skills.map(({ name }) => name)).toEqual(tokens.map(([name]) => name));
      expect(parsed.arguments).toBe(rest.trim());
    },
  );
  fc.assert(property, { seed: 5 });
});
