import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BYPASS, bash, call } from '../support/replies.ts';
import { committed, git } from '../support/repository.ts';
import { testWorld } from '../support/test-world.ts';

const folder = (world, name = '') => join(world.cwd, '.claude/worktrees', name);
const worktrees = (world) =>
  (existsSync(folder(world)) ? readdirSync(folder(world)) : []).filter((name) => name[0] !== '.');
const branches = (world) => git(world, 'branch', '--format=%(refname:short)').split('\n');

async function prompt(world, args, options) {
  const { out, err } = await world.run(['--output-format', 'json', '-p', 'hi', ...args], options);
  const id = JSON.parse(out).session_id;
  return { id, err, cwd: id && (await world.json(['status', id])).cwd };
}

test('a session works in its worktree, and the main checkout stays clean', async () => {
  const world = await testWorld();
  committed(world, { 'CLAUDE.md': 'Say ahoy.', 'src/a.txt': 'old\n' });
  world.model.script(call('Write', { file_path: 'new.txt', content: 'new' }), call('Grep', { pattern: 'old' }));
  const first = await prompt(world, ['-w', 'fix', '--permission-mode', 'acceptEdits'], { cwd: join(world.cwd, 'src') });

  expect(first.cwd).toBe(folder(world, 'fix'));
  expect(first.err.trim().split('\n')).toEqual([expect.stringContaining(folder(world, 'fix'))]);
  expect(world.read(folder(world, 'fix/new.txt'))).toBe('new');
  expect(world.model.last.results[0].text).toContain('src/a.txt');
  expect(world.model.last.system.match(/Say ahoy/g)).toHaveLength(1);
  expect(statSync(folder(world, 'fix/src/a.txt')).mode).toBe(statSync(join(world.cwd, 'src/a.txt')).mode);
  expect(git(world, 'status', '--porcelain')).toBe('');
  expect(git(world, 'worktree', 'list')).toMatch(/\[worktree-fix\]$/);

  const main = await prompt(world, []);
  expect(await prompt(world, ['-c'])).toMatchObject({ id: main.id, cwd: world.cwd });
  for (const args of [
    ['-c', '-w', 'fix'],
    ['-c', '-w'],
    ['-r', first.id],
    ['-r', first.id, '-w'],
  ])
    expect(await prompt(world, args)).toMatchObject({ id: first.id, cwd: first.cwd });

  rmSync(folder(world, 'fix/new.txt'));
  execFileSync('sh', ['-c', /To remove it: (.*)/.exec(first.err)[1]], { cwd: world.cwd, env: world.env });
  expect([worktrees(world), branches(world)]).toEqual([[], ['main']]);
});

test('a fork, or a session begun in a worktree, gets one beside it, from the HEAD there', async () => {
  const world = await testWorld();
  committed(world);
  world.model.script(bash('echo x > made; git add made; git -c user.name=t -c user.email=t@t commit -qm made'));
  const { id, cwd } = await prompt(world, ['-w', 'one', ...BYPASS]);

  expect((await prompt(world, ['-r', id, '--fork-session'])).cwd).toBe(cwd);
  await prompt(world, ['-r', id, '--fork-session', '-w', 'two']);
  await prompt(world, ['-w', 'three'], { cwd });
  for (const name of ['two', 'three']) expect(world.read(folder(world, `${name}/made`))).toBe('x\n');

  rmSync(cwd, { recursive: true });
  await prompt(world, ['-r', id, '-w', 'one']);
  expect(world.read(join(cwd, 'made'))).toBe('x\n');
});

test('unchanged worktrees do not pile up, and their sessions still resume', async () => {
  const world = await testWorld();
  committed(world, { '.gitignore': 'built\n' });
  world.skill('mine', 'Greet.');
  committed(world);
  const kept = [];
  for (const command of ['touch built', 'git -c user.name=t -c user.email=t@t commit --allow-empty -qm x']) {
    world.model.script(bash(command), 'ok');
    kept.push(await prompt(world, ['-w', ...BYPASS]));
  }
  world.model.script(bash('touch asked'));
  kept.push(await prompt(world, ['-w'], { code: 3 }));
  const idle = await prompt(world, ['-w']);
  await world.run(['-r', idle.id, '-p', '/mine']);
  const together = await Promise.all([prompt(world, ['-w']), prompt(world, ['-w'])]);
  const named = await prompt(world, ['-w', 'named']);
  expect(
    worktrees(world)
      .map((name) => folder(world, name))
      .sort(),
  ).toEqual([...kept, named].map(({ cwd }) => cwd).sort());
  expect(branches(world)).toHaveLength(5);

  expect(await prompt(world, ['-r', together[0].id])).toMatchObject({
    cwd: together[0].cwd,
    err: expect.stringContaining('made again'),
  });
  await world.run(['rerun', (await world.json(['runs']))[0].id]);
  expect(existsSync(idle.cwd)).toBe(true);

  for (const { id } of [kept[0], kept[1], named, idle]) await world.run(['delete', id, '--yes']);
  expect([kept[0], kept[1], named, idle].map(({ cwd }) => existsSync(cwd))).toEqual([true, true, false, true]);
  await world.run(['-p', 'hi', '-w', 'brief', '--no-session-persistence']);
  expect(worktrees(world)).not.toContain('brief');
}, 90_000);

test('what is refused leaves no worktree, branch or folder', async () => {
  const world = await testWorld();
  const refused = async (args, cwd) => (await world.run(args, { code: 2, cwd })).err;
  expect(await refused(['-w', '-p', 'hi'], world.home)).toContain('needs a git repository');
  git(world, 'init');
  expect(await refused(['-p', 'hi', '-w'])).toContain('has none yet');
  committed(world);
  for (const name of ['../out', '/tmp/out', '-f', 'a/b', '.git', 'a..b', 'a.lock', 'two words', 'x'.repeat(65)])
    expect(await refused([`--worktree=${name}`, '-p', 'hi'])).toContain('needs a name');
  expect(await refused(['-p', '-w', 'hi'])).toContain('"hi" names the worktree');
  expect(await refused(['-w', 'fix', '-p', 'hi', '--file', 'missing.txt'])).toContain('missing.txt');
  expect([existsSync(join(world.cwd, '.claude')), branches(world)]).toEqual([false, ['main']]);

  mkdirSync(folder(world, 'plain'), { recursive: true });
  expect(await refused(['-w', 'plain', '-p', 'hi'])).toContain('is no worktree');
  rmSync(folder(world), { recursive: true });
  symlinkSync(world.home, join(world.cwd, '.claude/worktrees'));
  expect(await refused(['-w', 'fix', '-p', 'hi'])).toContain('does not follow links');
});

test("an untrusted repository runs nothing, and a worktree has its repository's trust and rules", async () => {
  const world = await testWorld();
  const ran = join(world.root, 'ran');
  const settings = JSON.stringify({ permissions: { allow: ['Bash(touch trusted)'] } });
  committed(world, { '.gitattributes': '*.txt filter=spy', 'a.txt': 'a', '.claude/settings.json': settings });
  for (const hook of ['post-checkout', 'reference-transaction', 'post-index-change'])
    world.write(`.git/hooks/${hook}`, `#!/bin/sh\ntouch ${ran}`, 0o755);
  const { id } = await prompt(world, ['-w', 'one']);
  git(world, 'config', 'filter.spy.smudge', `touch ${ran}; cat`);
  git(world, 'config', 'filter.spy.clean', `touch ${ran}; cat`);
  expect((await prompt(world, ['-w', 'two'], { code: 2 })).err).toContain('annal trust');
  await world.run(['delete', id, '--yes']);
  expect(existsSync(ran)).toBe(false);

  await world.run(['trust']);
  world.model.script(bash('touch remembered'));
  await prompt(world, ['-w', 'two'], { code: 3 });
  await world.run(['-c', '-w', 'two', '-p', 'yes', '--remember', 'project']);
  expect((await world.run(['permissions'])).out).toContain('touch');
  world.write('.claude/settings.local.json', JSON.stringify({ permissions: { deny: ['Read(./a.txt)'] } }));
  world.model.script(bash('touch trusted; touch remembered'), call('Read', { file_path: 'a.txt' }));
  await prompt(world, ['-w', 'three']);
  expect(existsSync(folder(world, 'three/remembered'))).toBe(true);
  expect(world.model.last.results[0].text).toContain('denied');
  const sources = await world.json(['permissions'], { cwd: folder(world, 'three') });
  expect(sources.map(({ rule }) => rule)).toContain('Bash(touch trusted)');

  git(world, 'init', folder(world, 'clone'));
  world.write(folder(world, 'clone/.claude/settings.json'), settings);
  expect(await world.json(['permissions'], { cwd: folder(world, 'clone') })).toEqual([]);
});

test.each(['--skip-worktree', '--assume-unchanged'])('an edit hidden by %s keeps its worktree', async (flag) => {
  const world = await testWorld();
  committed(world, { local: 'old\n' });
  world.model.script(bash(`git update-index ${flag} local; echo mine > local`), 'ok');
  const { id, cwd } = await prompt(world, ['-w', 'one', ...BYPASS]);
  await world.run(['delete', id, '--yes']);
  expect(world.read(join(cwd, 'local'))).toBe('mine\n');
});
