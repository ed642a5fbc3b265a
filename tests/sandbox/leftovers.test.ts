// What a command leaves behind gives it, or the next one, nothing more.
import { chmodSync, mkdirSync, readdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { until } from '../support/program.ts';
import { bash, call, together } from '../support/replies.ts';
import { boxed } from './box.ts';

const WRITERS = 'for i in 1 2 3; do (while :; do echo x > .mcp.json; done) >/dev/null 2>&1 & done';

test.each([[[]], [['example.test']]])('with the hosts %j, its processes end before its guards do', async (hosts) => {
  const { world } = await boxed({ network: { allowedDomains: hosts } });
  const late = call('Bash', { command: `${WRITERS}; wait`, timeout: 400 });
  const orphan = bash('pid=$(sh -c "sleep 0.05 >/dev/null & echo \\$!"); while kill -0 $pid; do sleep 0.05; done');
  world.model.script(together(late, ...Array(4).fill(bash(`${WRITERS}; sleep 0.05`)), orphan));
  await world.say('go');
  expect(world.model.last.results.map(({ error }) => error)).toEqual([true, ...Array(5).fill(false)]);
  expect(readdirSync(world.cwd)).toEqual(['.git']);
});

test('the placeholders of a daemon that was killed go with the next command, and an empty folder of the user’s stays', async () => {
  const { world, inside, made } = await boxed();
  mkdirSync(join(world.cwd, 'skills'));
  world.model.script(call('Bash', { command: 'touch began; sleep 60', run_in_background: true }));
  await world.say('go');
  await until('the job', () => made('began').length > 0);
  await world.killDaemon();
  await inside(['rm began']);
  expect(readdirSync(world.cwd)).toEqual(['.git', 'skills']);
});

test('a link that it puts on PATH, or in place of a folder that it may write, is not followed', async () => {
  const { world, inside, made } = await boxed();
  world.write(join(world.home, 'private/a'), 'HIDDEN');
  for (const folder of ['.venv/bin', 'out']) mkdirSync(join(world.cwd, folder), { recursive: true });
  world.env.PATH = `${world.cwd}/.venv/bin:${world.env.PATH}`;
  const settings = JSON.stringify({ sandbox: { filesystem: { allowWrite: [join(world.cwd, 'out')] } } });
  const results = await inside(
    ['ln -s ~/private .venv/lib', 'cat ~/private/a', 'rmdir out && ln -s ~/private out', 'touch out/b'],
    ['--settings', settings],
  );
  expect([results.map(({ error }) => error), made('out/b')]).toEqual([[false, true, false, true], []]);
});

test('the daemon runs no git that it made, and no filter of a repository that it made', async () => {
  const { world, inside, made } = await boxed();
  await world.run(['trust']);
  const mark = join(world.home, 'ran');
  const nest = `git init -q n; cd n; echo a > a; echo '* filter=f' > .gitattributes; git add -A; git commit -qm a; cd ..
git add n; git commit -qm n; git -C n config filter.f.clean 'touch ${mark}; cat'; echo b > n/a`;
  await inside([nest, 'git diff'], ['--disallowedTools', 'Read(.env)']);
  await inside([`mkdir bin; printf '#!/bin/sh\\ntouch ${mark}' > bin/git; chmod +x bin/git`]);
  await world.run(['-p', 'another'], { env: { PATH: `${world.cwd}/bin:${world.env.PATH}` } });
  expect(made(mark, 'bin/git')).toEqual(['bin/git']);
});

test('git’s hooks cannot be made where the folder above them is missing', async () => {
  const { git, inside, made } = await boxed();
  git('config', 'core.hooksPath', '.husky/_');
  await inside(['mkdir -p .husky/_ && touch .husky/_/pre-commit']);
  expect(made('.husky')).toEqual([]);
});

test('the user’s own links to skills and programs lead where they do outside', async () => {
  const { world, inside } = await boxed();
  world.write(join(world.home, 'v2/bin/tool'), '#!/bin/sh\necho TOOL', 0o755);
  world.write(join(world.home, 'dotfiles/one/SKILL.md'), '---\ndescription: d\n---\nONE');
  world.write(join(world.home, 'dotfiles/one/run.sh'), 'echo SKILL');
  symlinkSync('v2', join(world.home, 'current'));
  symlinkSync('../dotfiles', join(world.home, '.claude/skills'));
  world.env.PATH = `${world.home}/current/bin:${world.env.PATH}`;
  expect(await inside(['tool; sh ~/.claude/skills/one/run.sh'])).toMatchObject([{ text: 'TOOL\nSKILL\n' }]);
});

test('a folder that it closes hides nothing from the guards, and does not end the daemon', async () => {
  const { world, inside } = await boxed();
  world.write('deep/.env', 'HIDDEN');
  world.write('config/claude/settings.json', '{}');
  symlinkSync('config/claude', join(world.cwd, '.claude'));
  const lines = ['chmod 0 deep', 'chmod 700 deep; cat deep/.e*', 'rm .claude; mkdir .claude; chmod 500 .'];
  const results = await inside(lines, ['--disallowedTools', 'Read(.env)']).finally(() =>
    chmodSync(join(world.cwd, 'deep'), 0o700),
  );
  expect(results[1].text).not.toContain('HIDDEN');
  expect(readlinkSync(join(world.cwd, '.claude'))).toBe('config/claude');
});

test('git can stash and clean what is untracked, past the placeholders', async () => {
  const { inside, made } = await boxed();
  const line = 'git commit -q --allow-empty -m a && touch a && git stash -qu && touch b && git clean -fdq';
  expect([await inside([line]), made('a', 'b')]).toMatchObject([[{ error: false }], []]);
});

test('in a subfolder it cannot start another project, which would be without the settings of this one', async () => {
  const { world, made } = await boxed({ enabled: false });
  world.write('.claude/settings.json', '{"sandbox": {"enabled": true}}');
  const cwd = join(world.write('sub/a', ''), '..');
  await world.run(['trust']);
  const job = call('Bash', { command: 'touch began; until [ -e go ]; do sleep 0.05; done', run_in_background: true });
  world.model.script(together(bash('touch .git; git add -A'), job));
  await world.say('go', { cwd });
  await until('the job', () => made('sub/began').length > 0);
  world.model.script(bash('touch go ../b'));
  await world.say('again', { cwd });
  await until('its end', async () => (await world.json(['jobs', world.session]))[0].state !== 'running');
  expect(made('b', 'sub/.git')).toEqual(['b']);
});
