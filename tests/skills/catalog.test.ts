import { rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { loadSkill } from '../../daemon/skills/load.ts';
import { Shelf } from './shelf.ts';

test('the first of a name wins, and shows what it hides', async () => {
  const shelf = new Shelf();
  const folders = ['sub/.annal/skills', 'sub/.agents/skills', '.claude/skills', 'sub/skills', '../home/.claude/skills'];
  const paths = [...folders.map((folder) => shelf.add(`${folder}/x`)), shelf.write('.claude/commands/x.md', 'Body')];
  const [view] = (await shelf.scan({ cwd: 'sub' })).views();
  expect([view?.path, view?.problems]).toEqual([paths[0], paths.slice(1).map((path) => `hides ${path}`)]);
});

test("an untrusted project hides none of the user's skills, aliases or commands", async () => {
  const shelf = new Shelf();
  shelf.add('../home/.agents/skills/one', 'name: two');
  shelf.write('../home/.claude/commands/three.md', 'Body');
  const names = ['one', 'two', 'three'];
  for (const name of names) shelf.add(name);
  expect(await Promise.all(names.map(async (name) => (await shelf.entry(name, false)).scope))).toEqual([
    'user',
    'user',
    'user',
  ]);
  expect(await Promise.all(names.map(async (name) => (await shelf.entry(name)).scope))).toEqual([
    'project',
    'project',
    'project',
  ]);
});

test("the user's skills stay the user's when the session is in the home folder", async () => {
  const shelf = new Shelf();
  shelf.add('../home/.claude/skills/x');
  expect((await shelf.scan({ cwd: '../home' })).installed.map(({ scope }) => scope)).toEqual(['user']);
});

test('folders nest four deep, loops end, and a file reached twice is one skill', async () => {
  const shelf = new Shelf();
  const skills = join(shelf.project, '.claude/skills');
  const real = shelf.add('.claude/skills/a/b/c/four');
  shelf.add('.claude/skills/a/b/c/d/five');
  shelf.write('.claude/skills/lower/skill.md', 'Body');
  shelf.write('.claude/commands/git/sync.md', 'Body');
  symlinkSync(skills, join(skills, 'loop'));
  symlinkSync('nowhere', join(skills, 'dangling'));
  symlinkSync(real, join(shelf.project, '.claude/commands/again.md'));
  symlinkSync(shelf.write('notes.txt', 'Not Markdown'), join(shelf.project, '.claude/commands/notes.md'));
  expect((await shelf.scan()).installed.map(({ name }) => name)).toEqual(['lower', 'four', 'git:sync']);
});

test('every scan sees the disk as it is, even after an edit of the same size', async () => {
  const shelf = new Shelf();
  for (let version = 10; version < 40; version++) {
    shelf.add('x', `description: v${version}`);
    expect((await shelf.entry('x')).summary.description).toBe(`v${version}`);
  }
  rmSync(dirname((await shelf.entry('x')).path), { recursive: true });
  expect((await shelf.scan()).find('x')).toBeUndefined();
});

test('the listing goes by scope and name, without hidden, broken or bundled skills', async () => {
  const shelf = new Shelf();
  expect((await shelf.scan()).listing().text).toBe('');
  shelf.add('../home/.claude/skills/a');
  shelf.add('z', 'description: |\n  two\n  lines');
  shelf.add('manual', 'disable-model-invocation: Yes');
  shelf.add('broken', 'a: [');
  expect((await shelf.scan()).listing().text).toBe(
    'You have access to the following skills:\n\n- z: two lines\n- a: d',
  );
});

test.each([
  [40, 'descriptions are shortened'],
  [200, 'descriptions are left out.'],
  [300, 'as are 50 names'],
])('a list of %i long skills keeps its budget: %s', async (count, cut) => {
  const shelf = new Shelf();
  for (let i = 0; i < count; i++) shelf.add(`${i}`.padEnd(60, 'n'), `description: ${'😀'.repeat(300)}`);
  const { text, warnings } = (await shelf.scan()).listing();
  expect(text.length <= 16_000 && text.isWellFormed()).toBe(true);
  expect([text, ...warnings]).toEqual([expect.stringContaining(cut), expect.stringContaining(cut)]);
});

test('the model is told why it cannot have a skill, and which are nearest', async () => {
  const shelf = new Shelf();
  shelf.add('sheets', 'description: Edits Excel files');
  shelf.add('excel-wipe', 'disable-model-invocation: "true"');
  const catalog = await shelf.scan();
  expect(catalog.forModel('office:sheets')).toMatchObject({ name: 'sheets' });
  expect(catalog.forModel('office:excel-wipe')).toEqual({ problem: expect.stringContaining('only the user') });
  expect(catalog.forModel('excel')).toEqual({ problem: expect.stringMatching(/are:\n- sheets: Edits Excel files$/) });
});

test("a skill's folder is contained, and its neighbour is not", async () => {
  const shelf = new Shelf();
  const folder = dirname(shelf.add('x'));
  const catalog = await shelf.scan();
  expect([folder, `${folder}/a`, `${folder}y`].map((path) => catalog.contains(path))).toEqual([true, true, false]);
});

test('a skill loads with its files and rules, and lacking tools are pointed out', async () => {
  const shelf = new Shelf();
  const path = shelf.add('x', 'allowed-tools: Bash(${CLAUDE_SKILL_DIR}/a.sh *), WebFetch, LS\nmodel: haiku');
  for (const file of ['scripts/a.sh', 'node_modules/b.js', 'z.md']) shelf.write(`.claude/skills/x/${file}`, '');
  const { skill, modelName } = await loadSkill(await shelf.entry('x'));
  expect(skill.files.map((file) => file.path)).toEqual(['scripts/a.sh', 'z.md']);
  expect([skill.allowed_tools[0], skill.withheld, modelName]).toEqual([`Bash(${dirname(path)}/a.sh *)`, null, 'haiku']);
  expect((await shelf.scan()).views()[0]?.problems).toEqual([
    'allowed-tools names LS, which Annal lacks (the nearest is Glob)',
  ]);
});

test.each([
  ['allowed-tools: [Bash]', 'grant nothing until'],
  ['hooks: {Stop: [{hooks: [{type: command, command: ls}]}]}', 'hooks of /x do not run'],
])('%s is withheld until the project is trusted, with a warning', async (header, warning) => {
  const shelf = new Shelf();
  shelf.add('x', header);
  const loaded = await loadSkill(await shelf.entry('x', false));
  expect(loaded).toMatchObject({ skill: { withheld: 'untrusted' }, warnings: [expect.stringContaining(warning)] });
  expect(await loadSkill(await shelf.entry('x'))).toMatchObject({ skill: { withheld: null }, warnings: [] });
});

test('allowed-tools grant nothing where a hook that might guard them cannot run', async () => {
  const shelf = new Shelf();
  shelf.add('x', 'allowed-tools: Bash\nhooks: {PreToolUse: [{hooks: [{type: agent, prompt: Safe?}]}]}');
  const { skill, warnings } = await loadSkill(await shelf.entry('x'));
  expect([skill.allowed_tools, warnings.at(-1)]).toEqual([[], expect.stringContaining('allowed-tools grant nothing')]);
});

test('a file past the limit is broken, and refused by name', async () => {
  const shelf = new Shelf();
  const path = shelf.add('x', '', 'x'.repeat(1_100_000));
  await expect(loadSkill(await shelf.entry('x'))).rejects.toThrow(`${path}:1: the file is over the limit`);
});

test('a scan is used again until a skill is edited, added or removed', async () => {
  const shelf = new Shelf();
  const path = shelf.add('.claude/skills/group/a');
  const descriptionsAfter = async (change) => {
    await vi.waitFor(async () => expect(await shelf.scan()).toBe(await shelf.scan()), 5000);
    change();
    return (await shelf.scan()).installed.map(({ summary }) => summary.description);
  };
  expect(await descriptionsAfter(() => shelf.add('.claude/skills/group/a', 'description: e'))).toEqual(['e']);
  expect(await descriptionsAfter(() => shelf.add('.claude/skills/group/b'))).toEqual(['e', 'd']);
  expect(await descriptionsAfter(() => rmSync(path))).toEqual(['d']);
});
