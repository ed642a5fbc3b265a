import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { commandIn, mistypedIn } from '../../client/tui/input/commands.ts';
import { Completion } from '../../client/tui/input/completion.ts';

const cwd = mkdtempSync(join(tmpdir(), 'annal-'));
for (const file of ['data.csv', 'my notes.md', '.env', 'src/deep/metadata.ts', 'node_modules/x/data.js']) {
  mkdirSync(dirname(join(cwd, file)), { recursive: true });
  writeFileSync(join(cwd, file), '');
}
afterAll(() => rmSync(cwd, { recursive: true }));

const skills = ['apple', 'grape', 'status', 'compact'].map((name) => ({ name, description: 'A skill.' }));
const completion = new Completion({ skills: async () => skills.slice(0, 3), cwd: () => cwd });

/** The line after each completion that is offered. */
async function completed(line: string, force = false): Promise<string[]> {
  const { signal } = new AbortController();
  const found = await completion.getSuggestions([line], 0, line.length, { signal, force });
  return (
    found?.items.flatMap((item) => completion.applyCompletion([line], 0, line.length, item, found.prefix).lines) ?? []
  );
}

test.each([
  ['/ap', ['/apple ', '/grape ']],
  ['/hel', ['/help ']],
  ['/sta', ['/status ', '/restart ']],
  ['/apple /gr', ['/apple /grape ']],
  ['/apple /hel', []],
  ['/apple 12 /gr', []],
  ['read @data', ['read @data.csv ', 'read @src/deep/metadata.ts ']],
  ['@sr', ['@src/']],
  ['@src/', ['@src/ ', '@src/deep/']],
  ['@"src/', ['@"src/" ', '@src/deep/']],
  ['@my', ['@"my notes.md" ']],
  ['@"my n', ['@"my notes.md" ']],
  ['@env', []],
  ['@.e', ['@.env ']],
  ['mail me@data', []],
  ['data', []],
])('completes %s', async (line, expected) => {
  expect(await completed(line)).toEqual(expected);
});

test("Tab completes a path in a flow's value", async () => {
  expect(await completed('/apple file=my', true)).toEqual(['/apple file="my notes.md" ']);
});

test('a list that lags behind the typing changes nothing', () => {
  const item = { value: '/apple', label: '/apple' };
  expect(completion.applyCompletion(['/exit'], 0, 5, item, '/').lines).toEqual(['/exit']);
});

test("the UI's commands yield to a skill, and the daemon's are prompts", () => {
  expect(commandIn('/status', [])).not.toBeNull();
  expect(commandIn('/status', skills)).toBeNull();
  for (const text of ['/compact', '/cancel', '/restart', '/helpful']) expect(commandIn(text, [])).toBeNull();
});

test.each([
  ['/stauts', 'Did you mean /status?'],
  ['/aple 12', 'Did you mean /apple?'],
  ['/comp', 'Did you mean /compact?'],
  ['/zzzz', '/help and /skills list them.'],
])('%s is mistyped', (text, advice) => {
  expect(mistypedIn(text, skills)).toContain(advice);
});

test.each(['/etc/hosts is broken', '/usr is full', '/a.txt', '// note', ' /stauts', '/apple 1', '/cancel'])(
  '"%s" is not mistyped',
  (text) => expect(mistypedIn(text, skills)).toBeNull(),
);
