import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { builtClient } from '../support/program.ts';
import { BYPASS, bash, call } from '../support/replies.ts';
import { testWorld } from '../support/test-world.ts';
import { byHand, contentsOf, momentsOf, noticesOf, storedText, turn } from './project.ts';

test('undo and redo give back bytes, modes, links and folders, in a folder that is no repository', async () => {
  const world = await testWorld();
  byHand(
    world,
    `rmdir .git; printf '* text=auto eol=lf ident\\n' > .gitattributes; printf 'a\\r\\n$Id: x $\\0\\xff' > bytes
    for name in key shared loosened script file $'caf\\xe9' $'two\\nlines' 'é *' ./-n; do echo "$name" > "$name"; done
    chmod 600 key loosened; chmod 640 shared; chmod 750 script; ln -s key link; mkdir empty
    mkdir -p private/deep folder; echo 1 > private/deep/a; echo 2 > folder/b; chmod 700 private`,
  );
  const before = contentsOf(world.cwd);
  await turn(
    world,
    `rm -r key private folder file link script ./-n $'caf\\xe9' $'two\\nlines' 'é *'; echo x | tee bytes shared folder link empty/new
    chmod 644 loosened; mkdir -p file/in made/deep; echo y > file/in/c; ln -s /nowhere made/deep/link`,
  );
  const after = contentsOf(world.cwd);
  expect((await world.run(['diff', world.session])).out).toContain('old mode 100600\nnew mode 100644');
  await world.run(['undo', world.session]);
  expect(contentsOf(world.cwd)).toEqual(before);
  await world.run(['redo', world.session]);
  expect(contentsOf(world.cwd)).toEqual(after);
  await world.run(['replay', world.session]);
});

test("the user's repository is neither touched nor obeyed, but for what it ignores and tracks", async () => {
  const world = await testWorld();
  world.write(join(world.home, '.gitconfig'), '[core]\nexcludesFile = ~/ignored\n[filter "f"]\nclean = touch ran\n');
  world.write(join(world.home, 'ignored'), '*.global\n');
  byHand(
    world,
    `git init -q; mkdir dist; echo dist > .gitignore; echo '*.local' > .git/info/exclude
    echo old | tee dist/tracked dist/built a.global a.local plain; git add -f dist/tracked
    echo '* filter=f' > .gitattributes; git config core.fsmonitor 'touch ran'; git init -q nested; truncate -s 11M large
    mkdir -p .claude/worktrees/one; echo WORKTREE > .claude/worktrees/one/file`,
  );
  const repository = contentsOf(join(world.cwd, '.git'));
  await turn(world, 'echo new | tee dist/tracked dist/built a.global a.local plain nested/file');
  const { files, left_out } = await world.json(['undo', world.session]);
  expect(files.map(({ path }) => path)).toEqual(['dist/tracked', 'plain']);
  expect(left_out).toEqual(expect.arrayContaining(['a.global', 'a.local', 'dist/built', 'large', 'nested/']));
  expect(contentsOf(join(world.cwd, '.git'))).toEqual(repository);
  expect(existsSync(join(world.cwd, 'ran'))).toBe(false);
  expect(storedText(world)).not.toContain('WORKTREE');
  await turn(world, 'touch more');
  expect(await noticesOf(world)).toEqual([expect.stringMatching(/ignored files.*10 MB \(large\).*\(nested\/\)/)]);
});

test('a file that a turn only brings into view is not removed, and one that it hides is not touched', async () => {
  const world = await testWorld();
  byHand(world, 'echo .env > .gitignore; echo 1 | tee .env notes; truncate -s 11M large; git init -q in; touch in/a');
  await turn(world, 'echo notes > .gitignore; echo small > large; rm -rf in/.git');
  expect((await world.json(['undo', world.session])).files).toEqual([{ path: '.gitignore', change: 'changed' }]);
  expect(readdirSync(world.cwd).sort()).toEqual(['.env', '.git', '.gitignore', 'in', 'large', 'notes']);
});

test('a file that is ignored by now is a conflict like any other, and redo gives it back', async () => {
  const world = await testWorld();
  world.write('local', 'first');
  await turn(world, 'rm local; echo local > .gitignore');
  world.write('local', 'mine');
  expect((await world.run(['undo', world.session], { code: 2 })).err).toContain('local');
  await world.run(['undo', world.session, '--force']);
  expect(world.read('local')).toBe('first');
  await world.run(['redo', world.session]);
  expect(world.read('local')).toBe('mine');
});

test.each([
  ['a link to a folder outside', 'rm -r folder; ln -s ../home folder'],
  ['a folder with files of its own', 'rm folder/a; mkdir folder/a; touch folder/a/mine'],
  ['a file too large to keep', 'truncate -s 11M folder/a'],
])('even --force stops at %s, with nothing touched', async (_, command) => {
  const world = await testWorld();
  world.write('folder/a', 'old');
  await turn(world, 'echo new | tee folder/a added');
  byHand(world, command);
  expect((await world.run(['undo', world.session, '--force'], { code: 2 })).err).toContain('in the way at folder');
  expect([world.read('added'), existsSync(join(world.home, 'a'))]).toEqual(['new\n', false]);
});

test('a link that took the place of a file or folder is replaced, and not written through', async () => {
  const world = await testWorld();
  byHand(world, 'mkdir folder; echo old | tee file folder/a; echo outside > ../home/a');
  await turn(world, 'rm -r file folder; ln -s ../home/a file; ln -s ../home folder');
  await world.run(['undo', world.session]);
  expect(['file', 'folder/a', '../home/a'].map((name) => world.read(name))).toEqual(['old\n', 'old\n', 'outside\n']);
});

test('a turn that only reads, or writes to its own folders, takes no checkpoint', async () => {
  const world = await testWorld();
  await world.say('hello');
  const file_path = join(world.annalHome, 'work', world.session, 'notes');
  world.model.script(bash('ls | wc -l 2>/dev/null'), call('Write', { file_path, content: 'x' }), 'done');
  await world.say('go', { flags: BYPASS });
  expect([await momentsOf(world), existsSync(join(world.annalHome, 'checkpoints'))]).toEqual([[], false]);
  expect((await world.run(['diff', world.session])).out).toBe('');
  expect((await world.run(['undo', world.session], { code: 2 })).err).toContain('no changes');
});

test('ANNAL_HOME inside the project is in no checkpoint', async () => {
  const world = await testWorld();
  world.env.ANNAL_HOME = join(world.cwd, 'data [1]');
  await turn(world, 'touch a');
  expect((await world.json(['undo', world.session])).files).toEqual([{ path: 'a', change: 'removed' }]);
});

test.each([
  ['a home', 'whole home', (world) => Object.assign(world.env, { HOME: world.cwd })],
  ['a large tree', '500 MB', (world) => byHand(world, 'truncate -s 9M {1..60}')],
  [
    "a PATH whose only git is the project's",
    'no git',
    (world) => {
      world.write('bin/git', '#!/bin/sh\n: > ran\n', 0o755);
      byHand(world, 'mkdir ../bin; ln -s "$(command -v bash)" ../project/bin/git ../bin');
      world.env.PATH = `${world.cwd}/bin:bin:${world.root}/bin`;
    },
  ],
])('%s gets one notice and no checkpoints, and its turns go on', async (_, cause, arrange) => {
  const world = await testWorld();
  arrange(world);
  const options = { program: process.execPath };
  const annal = (...args) => world.run([builtClient(), ...args], { ...options, code: null });
  for (const flags of [[], ['-c']]) {
    world.model.script(bash('echo 1 >> count'), 'done');
    expect((await annal('-p', 'go', ...BYPASS, ...flags)).err.includes(cause)).toBe(flags.length === 0);
  }
  expect([world.read('count'), existsSync(join(world.cwd, 'ran'))]).toEqual(['1\n1\n', false]);
  const [{ id }] = JSON.parse((await annal('sessions', '--json')).out);
  expect(await annal('undo', id)).toMatchObject({ code: 2, err: expect.stringContaining(cause) });
});

test('what is ignored and tracked is followed as it changes between turns', async () => {
  const world = await testWorld();
  byHand(world, 'git init -q; echo "*.out" > .git/info/exclude; echo 0 | tee a.out b.txt');
  const changedBy = async (number: number) => {
    await turn(world, `echo ${number} | tee a.out b.txt c`);
    return (await world.json(['diff', world.session])).files.map(({ path }) => path);
  };
  expect(await changedBy(1)).toEqual(['b.txt', 'c']);
  byHand(world, 'git add -f a.out');
  expect(await changedBy(2)).toEqual(['a.out', 'b.txt', 'c']);
  await turn(world, 'rm a.out');
  expect(await changedBy(3)).toEqual(['a.out', 'b.txt', 'c']);
  byHand(world, 'echo "*.txt" > .gitignore');
  expect(await changedBy(4)).toEqual(['a.out', 'c']);
});

test('undo takes back what a sandboxed command did', async () => {
  const world = await testWorld();
  world.write('a', 'old');
  const before = contentsOf(world.cwd);
  await turn(world, 'echo new | tee a b', ['--sandbox']);
  expect((await world.json(['undo', world.session])).files.map(({ path }) => path)).toEqual(['a', 'b']);
  expect(contentsOf(world.cwd)).toEqual(before);
});

test('an undo that brings too much into view is recorded, and can be redone', async () => {
  const world = await testWorld();
  await turn(world, 'echo data > .gitignore; mkdir data; cd data; truncate -s 9M {1..60}');
  expect((await world.json(['undo', world.session])).files).toEqual([{ path: '.gitignore', change: 'removed' }]);
  await world.run(['redo', world.session]);
  expect(world.read('.gitignore')).toBe('data\n');
});

test('redo removes a file again from a folder that is ignored by now', async () => {
  const world = await testWorld();
  world.write('folder/a', 'old');
  await turn(world, 'rm folder/a; touch folder/b; mkdir .git/info; echo folder > .git/info/exclude');
  await world.run(['undo', world.session]);
  expect(world.read('folder/a')).toBe('old');
  await world.run(['redo', world.session]);
  expect(readdirSync(join(world.cwd, 'folder'))).toEqual(['b']);
});

test('undo stops at the only copy of a file that was moved in, and not at a rename', async () => {
  const world = await testWorld();
  byHand(world, 'echo .env > .gitignore; for name in .env ../report a b c; do echo $name > $name; done');
  await turn(world, 'mv a renamed; mv b edited; echo more >> edited; ln c linked');
  await world.run(['undo', world.session]);
  await turn(world, 'mv .env env.bak; mv ../report .; mv a renamed; touch new');
  expect((await world.run(['undo', world.session], { code: 2 })).err).toContain('remove env.bak, report, which');
  await world.run(['undo', world.session, '--force']);
  expect(readdirSync(world.cwd).sort()).toEqual(['.git', '.gitignore', 'a', 'b', 'c']);
  await world.run(['redo', world.session]);
  expect(world.read('env.bak')).toBe('.env\n');
});
