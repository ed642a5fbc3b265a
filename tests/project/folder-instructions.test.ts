import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readInstructions } from '../../daemon/project/instructions.ts';
import { folderWith } from './folder.ts';

const marksIn = (text) => [...text.matchAll(/<(\w+)>/g)].map(([, mark]) => mark).join(' ');
const rule = (paths, body) => `---\ndescription: not: YAML\npaths:${paths}\nother: x\n---\n${body}`;

function turnIn(root, where = {}) {
  const project = join(root, 'app');
  const start = readInstructions({ userHome: join(root, 'home'), project, cwd: project, trusted: false, ...where });
  const touch = (file, touching = {}) => {
    const usual = { given: () => new Map(), isDenied: () => false, isGated: () => false };
    const found = start.later.covering(join(project, file), { ...usual, ...touching });
    return { ...found, marks: marksIn((found.instructions ?? []).map(({ text }) => text).join()) };
  };
  return { ...start, marks: marksIn(start.text), touch };
}

test("a rule with no paths is there from the start, the user's first, and without its frontmatter", () => {
  const root = folderWith({
    'config/rules/own.md': '<own>',
    'home/.claude/rules/unused.md': '<unused>',
    'app/CLAUDE.md': '<root>',
    'app/.claude/rules/deep/b.md': '---\ndescription: <hidden>\n---\n<b>',
    'app/.claude/rules/a.md': '<a>',
    'app/.claude/rules/notes.txt': '<notes>',
    'app/.claude/rules/scoped.md': rule(' src', '<scoped>'),
  });
  symlinkSync('..', join(root, 'app/.claude/rules/deep/loop'));
  expect(turnIn(root, { config: join(root, 'config') })).toMatchObject({ marks: 'own root a b', warnings: [] });
});

test('the folders above a file come from the top down, with their imports, less what the system prompt has', () => {
  const { touch } = turnIn(
    folderWith({
      'app/CLAUDE.md': '<root> @shared.md',
      'app/shared.md': '<shared>',
      'app/api/CLAUDE.md': '<api> @../shared.md @more.md',
      'app/api/more.md': '<more>',
      'app/api/v1/AGENTS.md': '<v1>',
      'app/api/.claude/rules/r.md': rule(' v1/*.ts', '<nested>'),
      'app/web/CLAUDE.md': '<web>',
      'beside/CLAUDE.md': '<beside>',
    }),
  );
  expect(['api/v1/a.ts', 'api/a.ts'].map((file) => touch(file).marks)).toEqual(['api more nested v1', 'api more']);
  for (const file of ['a.ts', 'plain/a.ts', '../beside/a.ts']) expect(touch(file)).toEqual({ marks: '' });
});

test.each([
  ' ["src/**/*.{ts,tsx}"]',
  ' [\n  "lib",\n  "src/**/*.ts"\n]',
  '\n  - lib/**\n  # why\n  - "**/*.ts"',
  '\n- **/*.ts # why',
  ' *.ts',
  ' lib/**, {src,test}/**/*.{ts,tsx}',
  ' {src,test}/**/*.ts',
])('paths:%s', (paths) => {
  for (const folder of ['app', 'home']) {
    const { touch, marks, warnings } = turnIn(folderWith({ [`${folder}/.claude/rules/r.md`]: rule(paths, '<r>') }));
    expect([marks, warnings, touch('src/a/b.ts').marks, touch('src/a/b.py').marks]).toEqual(['', [], 'r', '']);
  }
});

test.each([' ["src"', '\n  a: b', ` ${'x'.repeat(5000)}`])('a rule with broken paths is left out, %#', (paths) => {
  const { marks, warnings } = turnIn(folderWith({ 'app/.claude/rules/r.md': rule(paths, '<r>') }));
  expect([marks, warnings]).toEqual(['', [expect.stringMatching(/r\.md is left out.*"paths"/)]]);
});

test('no link or import leaves a project that is not trusted, and the user is told once', () => {
  const root = folderWith({
    'out/a.md': '<linked>',
    'far.md': '<far>',
    'app/.claude/rules/keep.txt': '',
    'app/api/CLAUDE.md': '<api> @../../far.md',
  });
  symlinkSync(join(root, 'out'), join(root, 'app/.claude/rules/out'));
  const [wary, trusting] = [turnIn(root), turnIn(root, { trusted: true })];
  const told = [expect.stringContaining('annal trust')];
  expect(wary).toMatchObject({ marks: '', warnings: told });
  expect(wary.touch('api/a')).toMatchObject({ marks: 'api', notices: told });
  expect(wary.touch('api/b').notices).toBeUndefined();
  expect([trusting.marks, trusting.touch('api/a').marks]).toEqual(['linked', 'api far']);
});

test.each([
  ['deny rule', { isDenied: (path) => path.endsWith('more.md') }],
  ['not confirmed', { isGated: (path) => path.endsWith('more.md') }],
  ['together they may hold', { given: () => new Map([['/earlier', 512 * 1024 - 50]]) }],
])('a file is left out: %s', (cause, touching) => {
  const { touch } = turnIn(
    folderWith({ 'app/api/CLAUDE.md': '<api> @more.md', 'app/api/more.md': '<more>'.repeat(20) }),
  );
  expect(touch('api/a', touching)).toMatchObject({ marks: 'api', notices: [expect.stringContaining(cause)] });
});
