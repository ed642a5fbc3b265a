import { expect, test } from 'vitest';
import { checkSkills } from '../../daemon/skills/check.ts';
import { scaffoldSkill } from '../../daemon/skills/scaffold.ts';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { Shelf } from './shelf.ts';

const check = async (shelf: Shelf, path?: string) =>
  checkSkills({ cwd: shelf.project, path, catalog: await shelf.scan() });
const CLEAN = 'name: x\ndescription: d';

test('a new skill and the bundled ones have no findings', async () => {
  const shelf = new Shelf();
  scaffoldSkill(shelf.project, 'fresh');
  expect(await check(shelf)).toEqual({ checked: 1, findings: [] });
  expect(await check(shelf, `${PACKAGE_ROOT}/skills`)).toEqual({ checked: 3, findings: [] });
});

test.each(['../up', 'Two Words', '', 'cancel', 'taken'])('a new skill cannot be named %j', (name) => {
  const shelf = new Shelf();
  shelf.add('taken');
  expect(() => scaffoldSkill(shelf.project, name)).toThrow(expect.objectContaining({ code: 'refused' }));
});

test.each([
  ['name: My_Skill\ndescription: d', 'Body', 2, 'error', 'not a valid name'],
  ['name: y\ndescription: d', 'Body', 2, 'warning', 'only an alias'],
  [`name: x\ndescription: ${'d'.repeat(1025)}`, 'Body', 3, 'error', '1025 characters'],
  ['name: x\ndescription: a: b', 'Body', 3, 'warning', 'for other clients'],
  ['name: x\ndescription: a #b', 'Body', 3, 'warning', 'cut the description'],
  [`${CLEAN}\nallowed_tools: Read`, 'Body', 4, 'warning', '"allowed_tools" is ignored'],
  [`${CLEAN}\nmetadata:\n  annal.flow: |\n    parms: {}`, 'Body', 6, 'error', 'unknown key "parms"'],
  [CLEAN, '[a](SKILL.md#top) [b](https://example.com/b.md) `[c](c.md)`\n[d](docs/d%20e.md)', 6, 'error', 'docs/d e.md'],
  [CLEAN, 'Pay $1.50 or \\$2\nor $5 a month', 6, 'warning', '$5 will be replaced'],
  [`${CLEAN}\narguments: version`, 'Ship $version\nas $verison', 7, 'warning', '$verison is no placeholder'],
  [
    `${CLEAN}\narguments: file`,
    'Read ${file}, then: for files in a; do cat $files; done',
    6,
    'warning',
    '${file} is no',
  ],
  [CLEAN, 'Run $CLAUDE_SKILL_DIR/x in $ANNAL_WORK_DIR', 5, 'warning', '$CLAUDE_SKILL_DIR is no placeholder'],
  [`${CLEAN}\nargument-hint: "[ticket]"`, 'Review $1', 6, 'warning', '$1 will be replaced'],
  ['name: x\nmetadata:\n  annal.flow: |\n    confirm: Sure?', 'Body', 2, 'warning', 'sees only the name'],
  [CLEAN, 'Fix $ARGUMENT', 5, 'warning', '$ARGUMENT is no placeholder'],
  [CLEAN, '!`sh -c "ls $ARGUMENTS"`', 5, 'warning', 'as code'],
])('%j with %j has one finding', async (header, body, line, level, message) => {
  const shelf = new Shelf();
  const path = shelf.add('x', header, body);
  expect((await check(shelf)).findings).toMatchObject([
    { path, line, level, message: expect.stringContaining(message) },
  ]);
});

test("a path may be a file, a folder, a project or a skill's name", async () => {
  const shelf = new Shelf();
  shelf.add('x', CLEAN);
  for (const path of ['.claude/skills/x/SKILL.md', '.claude/skills/x/', '.', 'x']) {
    expect(await check(shelf, path)).toEqual({ checked: 1, findings: [] });
  }
  await expect(check(shelf, 'nowhere')).rejects.toThrow('There is no skill at nowhere');
});

test('$1 is no surprise where the first word is taken too', async () => {
  const shelf = new Shelf();
  shelf.add('x', `${CLEAN}\nargument-hint: "[a] [b]"`, 'Move to $1\nfrom $0');
  expect((await check(shelf)).findings).toEqual([]);
});

test('findings of one kind stop at a hundred, and say so', async () => {
  const shelf = new Shelf();
  shelf.add('x', CLEAN, '$1 '.repeat(300_000));
  const { findings } = await check(shelf);
  expect([findings.length, findings.at(-1)?.message]).toEqual([100, expect.stringContaining('no more of this kind')]);
});
