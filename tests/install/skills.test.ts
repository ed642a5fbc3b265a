import { existsSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { planAdd } from '../../daemon/install/add.ts';
import { applyPlan } from '../../daemon/install/apply.ts';
import { ownConditions } from '../../shared/conditions.ts';
import type { SkillPlan } from '../../shared/protocol/views.ts';
import type { World } from '../support/world.ts';
import { installWorld, skillText } from './publisher.ts';

const TIDY = 'skills/tidy/SKILL.md';
const INSTALLED = '.agents/skills/tidy/SKILL.md';

const installerIn = (world: World) => ({
  cwd: world.cwd,
  home: world.annalHome,
  env: { HOME: world.home, PATH: process.env.PATH ?? '' },
  conditions: ownConditions(),
  signal: new AbortController().signal,
  send: async () => {},
});

test('add shows what would be granted or run, writes nothing without a yes, and pins what it installs', async () => {
  const { world, repo, skills, lock } = await installWorld();
  const long = `echo ${'x'.repeat(300)} END`;
  const steps = 'metadata:\n  annal.flow: |\n    steps:\n      - {name: build, run: make all, check: test -f out}';
  repo.write('skills/tidy/run.sh', 'true', 0o755);
  const commit = repo.commit({
    [TIDY]: skillText('tidy', `TIDY-BODY\n\n\`\`\`!\n${long}\necho \x1b[2K\n\`\`\``, 'allowed-tools: Bash(rm *)'),
    'skills/ship/SKILL.md': skillText('ship', 'Ship.', steps),
    'skills/broken/SKILL.md': skillText('broken', '', 'user-invocable: maybe'),
  });
  const { out, err } = await skills(['add', 'acme/tools'], 2);
  for (const text of [
    'Bash(rm *)',
    `${long}\\necho \\x1b[2K`,
    'build: make all',
    'test -f out',
    'A broken skill is left out',
  ])
    expect(out).toContain(text);
  expect(err).toContain('--yes');
  const byTool = await world.run(['skills', 'add', 'acme/tools', '--yes'], { env: { ANNAL_SESSION: 's' }, code: 2 });
  expect(byTool.err).toContain("a session's tool cannot");
  expect(readdirSync(world.cwd)).toEqual(['.git']);

  expect((await skills(['add', 'acme/tools', '--yes'])).err).toContain('annal trust');
  expect(Object.keys(lock())).toEqual(['ship', 'tidy']);
  const computedHash = expect.stringMatching(/^[\da-f]{64}$/);
  expect(lock().tidy).toEqual({ source: 'acme/tools', sourceType: 'github', skillPath: TIDY, computedHash, commit });
  expect(
    ['run.sh', 'SKILL.md'].map((name) => statSync(join(world.cwd, '.agents/skills/tidy', name)).mode & 0o100),
  ).toEqual([0o100, 0]);
  expect(readdirSync(join(world.cwd, '.agents'))).toEqual(['skills']);
  expect((await skills(['add', 'acme/tools@tidy'])).out).toContain('Up to date: tidy');
  expect((await skills(['add', 'acme/tools', '--skill', 'tdiy'], 2)).err).toContain('Did you mean "tidy"?');
});

test('a ref is followed, and --user installs for every project', async () => {
  const { world, repo, skills } = await installWorld();
  const first = repo.commit({ [TIDY]: skillText('tidy', 'ONE') });
  repo.git('tag', '-am', 'one', 'v1');
  repo.commit({ [TIDY]: skillText('tidy', 'TWO') });
  for (const ref of ['v1', first]) {
    await skills(['add', `${repo.url}#${ref}`, '--user', '-y']);
    expect(JSON.parse(world.read(join(world.home, '.agents/skills-lock.json'))).skills.tidy).toMatchObject({
      ref,
      commit: first,
    });
    expect((await skills(['update', '--user'])).out).toContain('Up to date');
  }
  expect((await world.run(['--model', 'echo', '-p', '/tidy'])).out).toContain('ONE');
  expect((await skills(['remove', 'tidy', '-y'], 2)).err).toContain('add --user');
  expect(readdirSync(world.cwd)).toEqual(['.git']);
});

test('update shows the diff and new grants first, and goes on past a source that is gone', async () => {
  const { world, repo, skills, lock } = await installWorld();
  repo.commit({ [TIDY]: skillText('tidy', 'ONE', 'allowed-tools: Read'), 'skills/tidy/old.txt': 'old' });
  world.write('../local/SKILL.md', skillText('mine'));
  await skills(['add', repo.url, '-y']);
  await skills(['add', '../local', '-y']);
  expect(lock().mine).toMatchObject({ source: '../local', sourceType: 'local' });
  rmSync(join(world.root, 'local'), { recursive: true });
  rmSync(join(repo.folder, 'skills'), { recursive: true });
  const commit = repo.commit({ 'moved/tidy/SKILL.md': skillText('tidy', 'TWO', 'allowed-tools: Read Bash(curl *)') });
  const { out } = await skills(['update'], 2);
  expect(out).toMatch(/-ONE\n\+TWO\n[\s\S]*old.txt is removed[\s\S]*\n {2}tool +Read\n {2}NEW tool +Bash\(curl \*\)/);
  expect(world.read(INSTALLED)).toContain('ONE');
  expect((await skills(['update', '-y'], 1)).err).toContain('mine: there is no folder');
  expect(world.read(INSTALLED)).toContain('TWO');
  expect(readdirSync(join(world.cwd, '.agents/skills/tidy'))).toEqual(['SKILL.md']);
  expect(lock().tidy).toMatchObject({ commit, skillPath: 'moved/tidy/SKILL.md' });
});

test("edits are noticed and kept, and a skill of the user's own is never replaced or removed", async () => {
  const { world, repo, skills, lock } = await installWorld();
  repo.commit({ [TIDY]: skillText('tidy'), 'skills/own/SKILL.md': skillText('own') });
  world.write('.agents/skills/own/SKILL.md', skillText('own', 'MINE'));
  expect((await skills(['add', repo.url, '-y'], 2)).err).toContain('is not in the lock');
  await skills(['add', repo.url, '--skill', 'tidy', '-y']);
  world.write('.agents/skills/tidy/__pycache__/a.pyc', 'made by a run');
  expect((await skills(['check'])).out).not.toContain('lock');

  world.write(INSTALLED, skillText('tidy', 'EDITED'));
  for (const args of [[], ['tidy'], [INSTALLED]])
    expect((await skills(['check', ...args])).out).toContain('tidy differs from its lock');
  expect((await skills(['check', 'own'])).out).not.toContain('lock');
  await skills(['update', '-y']);
  expect(world.read(INSTALLED)).toContain('EDITED');
  const { out, err } = await skills(['update', 'tidy', '-y']);
  expect(out).toContain('has been edited here');
  expect(world.read(INSTALLED)).toContain('BODY');
  expect(world.read(`${/kept in (.*)/.exec(err)?.[1]}/SKILL.md`)).toContain('EDITED');

  await skills(['remove', 'own', '-y'], 2);
  await skills(['remove', 'tidy'], 2);
  await skills(['remove', 'tidy', '-y']);
  expect([readdirSync(join(world.cwd, '.agents/skills')), lock()]).toEqual([['own'], {}]);
});

test("another program's fields are kept, and a broken lock is left as it is", async () => {
  const { world, repo, skills } = await installWorld();
  repo.commit({ [TIDY]: skillText('tidy') });
  const other = { source: 'a-package', sourceType: 'node_modules', computedHash: '0', version: '1.0.0' };
  const tidy = { source: repo.url, sourceType: 'git', computedHash: '0', subagents: ['a'] };
  world.write('skills-lock.json', `\uFEFF${JSON.stringify({ version: 1, more: true, skills: { other, tidy } })}\r\n`);
  expect((await skills(['check'])).out).toContain('tidy is missing');
  expect((await skills(['update', 'tidy', '-y'])).out).toContain('not what the lock pins');
  expect(JSON.parse(world.read('skills-lock.json'))).toMatchObject({
    more: true,
    skills: { other, tidy: { subagents: ['a'] } },
  });

  for (const [text, cause] of [
    ['{\n<<<<<<< HEAD', 'skills-lock.json:2: not valid JSON'],
    ['{"version":2,"skills":{}}', 'its version is not 1'],
    ['{"version":1,"skills":{"a":{}}}', 'skills.a.source is missing'],
    ['null', 'its content'],
    ['', 'is empty'],
  ] as const) {
    world.write('skills-lock.json', text);
    expect((await skills(['add', repo.url, '-y'], 2)).err).toContain(cause);
    expect((await skills(['check'], 1)).out).toContain(cause);
    expect(world.read('skills-lock.json')).toBe(text);
  }
});

test('no filter, link, submodule or unsafe name of a repository has any effect', async () => {
  const { world, repo, skills, config } = await installWorld();
  symlinkSync(world.write('../private.txt', 'PRIVATE'), join(repo.folder, 'link.txt'));
  const first = repo.commit({ 'SKILL.md': skillText('../../x'), '.gitattributes': '* filter=mark eol=crlf' });
  const listing = repo.git('ls-tree', 'HEAD');
  const inner = repo.git('rev-parse', 'HEAD^{tree}');
  const more = ['..', '.GIT'].map((name) => `040000 tree ${inner}\t${name}\n`).join('');
  const tree = repo.pipe(`${listing}\n${more}160000 commit ${first}\tmodule\n`, 'mktree');
  repo.git('update-ref', 'HEAD', repo.git('commit-tree', '-m', 'odd', tree));
  world.write(join(world.home, '.gitconfig'), `${config}[filter "mark"]\nsmudge = touch ${world.root}/ran\n`);
  const { out } = await skills(['add', repo.url, '-y']);
  for (const text of ['link.txt is left out: it is a symbolic link', 'a submodule', 'an unsafe name'])
    expect(out).toContain(text);
  expect(readdirSync(join(world.cwd, '.agents/skills'), { recursive: true }).sort()).toEqual([
    'x',
    'x/.gitattributes',
    'x/SKILL.md',
  ]);
  expect(world.read('.agents/skills/x/SKILL.md')).toBe(skillText('../../x'));
  expect(existsSync(join(world.root, 'ran'))).toBe(false);
});

test('a link at the target is not written through', async () => {
  const { world, repo, skills } = await installWorld();
  repo.commit({ [TIDY]: skillText('tidy') });
  const outside = join(world.root, 'outside');
  mkdirSync(outside);
  for (const path of ['skills-lock.json', '.agents', '.agents/skills', '.agents/skills/tidy']) {
    mkdirSync(join(world.cwd, path, '..'), { recursive: true });
    symlinkSync(path.endsWith('json') ? join(outside, 'lock') : outside, join(world.cwd, path));
    expect((await skills(['add', repo.url, '-y'], 2)).err).toContain(path);
    rmSync(join(world.cwd, path));
  }
  expect(readdirSync(outside)).toEqual([]);
  await skills(['add', repo.url, '-y']);
  rmSync(join(world.cwd, '.agents/skills/tidy'), { recursive: true });
  symlinkSync(outside, join(world.cwd, '.agents/skills/tidy'));
  world.write(join(outside, 'SKILL.md'), 'MINE');
  await skills(['remove', 'tidy', '-y']);
  expect([readdirSync(outside), readdirSync(join(world.cwd, '.agents/skills'))]).toEqual([['SKILL.md'], []]);
});

test('a credential is neither shown nor stored, and a server that wants one gets no prompt', async () => {
  const { world, repo, skills, config } = await installWorld();
  repo.commit({ [TIDY]: skillText('tidy') });
  const server = createServer((_, response) =>
    response.writeHead(401, { 'www-authenticate': 'Basic realm="a"' }).end(),
  );
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = { GIT_ASKPASS: world.write('../ask.sh', `#!/bin/sh\ntouch ${world.root}/asked`, 0o755) };
  for (const url of [`${host}/a`, `hunter2@${host}/a`, `me:hunter2@${host}/a`, `${host}/a?key=hunter2`]) {
    const { err } = await world.run(['skills', 'add', `http://${url}`], { env, code: 1 });
    expect(err).toContain(`cannot fetch http://${host}/a`);
    expect(err).not.toContain('hunter2');
  }
  expect(existsSync(join(world.root, 'asked'))).toBe(false);
  const url = `http://me:hunter2@${host}/a`;
  world.write(join(world.home, '.gitconfig'), `${config}[url "${repo.url}"]\ninsteadOf = ${url}\n`);
  const { out } = await skills(['add', url, '-y', '--json']);
  expect((JSON.parse(out) as SkillPlan).changes[0]?.source).toBe(`http://${host}/a`);
  expect(out + world.read('skills-lock.json')).not.toContain('hunter2');
});

test('a source over the limit is refused', async () => {
  const { world, skills } = await installWorld();
  world.write('../large/SKILL.md', skillText('large'));
  truncateSync(world.write('../large/data', ''), 101 * 1024 * 1024);
  expect((await skills(['add', '../large', '-y'], 2)).err).toContain('limit of 100 MB');
});

test('what is installed is what was shown, unless the target has changed since', async () => {
  const { world, repo } = await installWorld();
  const installer = installerIn(world);
  repo.commit({ [TIDY]: skillText('tidy', 'ONE') });
  const first = await planAdd({ source: repo.folder }, installer);
  repo.commit({ [TIDY]: skillText('tidy', 'TWO') });
  await applyPlan(first, installer);
  expect(world.read(INSTALLED)).toContain('ONE');
  const second = await planAdd({ source: repo.folder }, installer);
  world.write(INSTALLED, 'EDITED');
  await expect(applyPlan(second, installer)).rejects.toThrow('has changed since it was shown');
  expect(world.read(INSTALLED)).toBe('EDITED');
});

test('a write that fails after the folders were swapped puts them back', async () => {
  const { world, repo } = await installWorld();
  const installer = installerIn(world);
  repo.commit({ [TIDY]: skillText('tidy', 'ONE') });
  await applyPlan(await planAdd({ source: repo.folder }, installer), installer);
  const before = world.read('skills-lock.json');
  repo.commit({ [TIDY]: skillText('tidy', 'TWO'), 'skills/more/SKILL.md': skillText('more') });
  const plan = await planAdd({ source: repo.folder }, installer);
  // The lock is written last, and JSON cannot hold this.
  for (const { next } of plan.changes) if (next) next.entry.unwritable = 1n;
  await expect(applyPlan(plan, installer)).rejects.toThrow('nothing was changed');
  expect(readdirSync(join(world.cwd, '.agents'), { recursive: true }).sort()).toEqual([
    'skills',
    'skills/tidy',
    'skills/tidy/SKILL.md',
  ]);
  expect([world.read(INSTALLED), world.read('skills-lock.json')]).toEqual([skillText('tidy', 'ONE'), before]);
});
