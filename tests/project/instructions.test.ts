import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readInstructions } from '../../daemon/project/instructions.ts';
import { folderWith } from './folder.ts';

/** `marks` are the `<name>` words of the instructions, in order. */
function instructionsIn(root: string, trusted = false): { text: string; marks: string; warnings: string[] } {
  const where = { userHome: join(root, 'home'), project: join(root, 'app'), cwd: join(root, 'app/sub'), trusted };
  const { text, warnings } = readInstructions(where);
  return { text, warnings, marks: [...text.matchAll(/<(\w+)>/g)].map(([, mark]) => mark).join(' ') };
}

test('with no files there are no instructions', () => {
  expect(instructionsIn(folderWith({ 'app/CLAUDE.md': ' \n' }))).toMatchObject({ text: '', warnings: [] });
});

test("the user's come first, then the project's from its root down", () => {
  const root = folderWith({
    'app/sub/AGENTS.md': Buffer.from('\uFEFF<sub>\r\n', 'utf16le'),
    'app/AGENTS.md': '<agents>',
    'app/CLAUDE.md': '<claude>',
    'home/.claude/CLAUDE.md': '<user>',
    'CLAUDE.md': '<above>',
    'app/other/CLAUDE.md': '<aside>',
  });
  expect(instructionsIn(root).marks).toBe('user claude agents sub');
});

test('imports start from the importing file, and a cycle ends', () => {
  const root = folderWith({
    'app/CLAUDE.md': '<root> See @docs/a.md, and (@my\\ notes.md#top).',
    'app/docs/a.md': '<a> @b.md',
    'app/docs/b.md': '<b> @../CLAUDE.md',
    'app/my notes.md': '<notes>',
  });
  expect(instructionsIn(root)).toMatchObject({ marks: 'root a b notes', warnings: [] });
});

test('code, addresses and words that name no file are not imports', () => {
  const text = `\`see @a.md \` me@a.md @ada @sub @${'x'.repeat(5000)}\n\`\`\`\`\n\`\`\`\n@a.md\n\`\`\`\`\n~~~\n@a.md\n~~~\n@b.md`;
  const root = folderWith({ 'app/CLAUDE.md': text, 'app/a.md': '<a>', 'app/b.md': '<b>', 'app/sub/c': '' });
  expect(instructionsIn(root)).toMatchObject({ marks: 'b', warnings: [] });
});

test('AGENTS.md comes once, though it is linked to and imported', () => {
  const root = folderWith({ 'app/AGENTS.md': '<agents>', 'app/sub/CLAUDE.md': '@../AGENTS.md' });
  symlinkSync('AGENTS.md', join(root, 'app/CLAUDE.md'));
  expect(instructionsIn(root).marks).toBe('agents');
});

test('neither an import nor a link leaves a project until it is trusted', () => {
  const root = folderWith({
    'home/.claude/CLAUDE.md': '@~/mine.md',
    'home/mine.md': '<mine>',
    'app/CLAUDE.md': '@~/a @../b @link',
    ...Object.fromEntries(['home/a', 'b', 'c', 'd'].map((name) => [name, `<${name.at(-1)}>`])),
  });
  symlinkSync('../c', join(root, 'app/link'));
  symlinkSync('../d', join(root, 'app/AGENTS.md'));
  const warnings = Array(4).fill(expect.stringContaining('annal trust'));
  expect(instructionsIn(root)).toMatchObject({ marks: 'mine', warnings });
  expect(instructionsIn(root, true)).toMatchObject({ marks: 'mine a b c d', warnings: [] });
});

test('imports stop five deep, with a warning', () => {
  const chain = Object.fromEntries([1, 2, 3, 4, 5, 6].map((n) => [`app/${n}`, `<${n}> @${n + 1}`]));
  const found = instructionsIn(folderWith({ 'app/CLAUDE.md': '@1', ...chain }));
  expect(found).toMatchObject({ marks: '1 2 3 4 5', warnings: [expect.stringContaining('app/6 is left out')] });
});

test('what is too large or not text is left out by name', () => {
  const large = Object.fromEntries(['a', 'b', 'c'].map((name) => [`app/${name}`, `<${name}>`.padEnd(200_000, '.')]));
  const files = { 'app/CLAUDE.md': '@huge @png @a @b @c', 'app/huge': 'x'.repeat(300_000), 'app/png': '\0', ...large };
  const warnings = [/huge .* larger than/, /png .* not text/, /c .* together/].map((text) =>
    expect.stringMatching(text),
  );
  expect(instructionsIn(folderWith(files))).toMatchObject({ marks: 'a b', warnings });
});

test('an import that names no file is pointed out, but not a handle, a package or a decorator', () => {
  const root = folderWith({ 'app/CLAUDE.md': 'See @docs/gone.md. Ask @ada of @types/node and @app.route.\n@NOTES' });
  const warnings = ['docs/gone.md', 'NOTES'].map((name) => expect.stringContaining(`no file ${root}/app/${name}.`));
  expect(instructionsIn(root).warnings).toEqual(warnings);
});

test('a file above the project is named until it is imported', () => {
  const files = { 'CLAUDE.md': '<above>', 'app/CLAUDE.md': '<app>' };
  const root = folderWith(files);
  const warnings = [expect.stringContaining(`${root}/CLAUDE.md is left out`)];
  expect(instructionsIn(root, true)).toMatchObject({ marks: 'app', warnings });
  const importing = folderWith({ ...files, 'app/CLAUDE.local.md': '@../CLAUDE.md' });
  expect(instructionsIn(importing, true)).toMatchObject({ marks: 'app above', warnings: [] });
});

test('look-ups and warnings are bounded, and say so', () => {
  const mentions = (ending: string) => Array.from({ length: 2001 }, (_, n) => `a @m${n}${ending}`).join('\n');
  const warningsOf = (text: string) => instructionsIn(folderWith({ 'app/CLAUDE.md': text })).warnings;
  expect(warningsOf(mentions(''))).toEqual([expect.stringContaining('only the first 2000')]);
  expect(warningsOf(mentions('.md')).slice(20)).toEqual([expect.stringContaining('more problems')]);
});
