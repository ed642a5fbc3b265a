import { once } from 'node:events';
import { mkdirSync, readdirSync, readlinkSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Layout } from '../../daemon/tools/sandbox/layout.ts';
import { MODEL_KEY } from '../support/model-server.ts';
import { until } from '../support/program.ts';
import { agent, bash, call, together } from '../support/replies.ts';
import { boxed } from './box.ts';

const errors = (results) => results.map(({ error }) => error);

test('a command commits as the user, keeps its own /tmp, and leaves nothing else behind', async () => {
  const { world, git, inside, made } = await boxed();
  const added = join(world.root, 'added');
  mkdirSync(added);
  const before = readdirSync(join(world.cwd, '.git'));
  const results = await inside(
    [
      `echo a > a && git add -A && git commit -qm one`,
      `echo kept > /tmp/annal-note; touch ${added}/b`,
      'cat /tmp/annal-note; ls /tmp | grep annal-sandbox; :',
    ],
    ['--add-dir', added],
  );
  expect(results).toMatchObject([{ error: false }, { error: false }, { text: 'kept\n' }]);
  expect(git('show', '--name-only', '--format=%an')).toBe('Tester\n\na\n');
  expect(made('/tmp/annal-note', `${added}/b`)).toEqual([`${added}/b`]);
  expect(readdirSync(world.cwd)).toEqual(['.git', 'a']);
  expect(readdirSync(join(world.cwd, '.git')).filter((name) => !before.includes(name))).toEqual([
    'COMMIT_EDITMSG',
    'index',
    'logs',
  ]);
  expect(
    (await world.events())
      .filter(({ type }) => type === 'tool.started')
      .map(({ data }) => [data.permit, data.sandboxed]),
  ).toEqual(Array(3).fill(['the sandbox', true]));
  await world.run(['replay', world.session]);
});

test('nothing that grants rights or runs outside can be written, made, or moved aside', async () => {
  const { world, git, inside, made } = await boxed();
  world.skill('one', 'ONE');
  git('config', 'core.hooksPath', 'tools/hooks');
  world.write('tools/hooks/pre-commit', '');
  world.write('locked/a.txt', 'as it was');
  const lines = [
    ...[
      '.mcp.json',
      '.claude/settings.local.json',
      '.claude/skills/one/SKILL.md',
      '.git/config',
      '.git/commondir',
      '.git/hooks/pre-push',
      'tools/hooks/pre-commit',
      '~/file',
      '/etc/annal-file',
      '/annal-file',
    ].map((path) => `echo x > ${path}`),
    ...['.agents/skills/x', '.annal/skills/x', 'skills/x', '.git/modules/x'].map((path) => `mkdir -p ${path}`),
    ...['.git', '.claude', 'tools'].map((path) => `node -e 'fs.renameSync("${path}", "aside")'`),
    `node -e 'fs.writeFileSync("lock" + "ed/a.txt", "x")'`,
    'touch "$ANNAL_WORK_DIR/.jobs/x"',
    'mount -o remount,rw /',
  ];
  const results = await inside(lines, ['--disallowedTools', 'Edit(locked/**)']);
  expect(lines.filter((_, index) => !results[index].error)).toEqual([]);
  expect(made('.mcp.json', '.agents', '.annal', 'skills', 'aside', '.git/commondir')).toEqual([]);
});

test('a link that stands for a protected folder is put back', async () => {
  const { world, inside } = await boxed();
  world.write('config/claude/settings.json', '{}');
  symlinkSync('config/claude', join(world.cwd, '.claude'));
  expect(errors(await inside(['echo x > config/claude/settings.json', 'rm .claude && mkdir .claude']))).toEqual([
    true,
    false,
  ]);
  expect(readlinkSync(join(world.cwd, '.claude'))).toBe('config/claude');
});

test('a worktree can commit, and cannot change its repository’s hooks or config', async () => {
  const { world, git } = await boxed();
  git('commit', '-q', '--allow-empty', '-m', 'first');
  git('worktree', 'add', '-q', '.claude/worktrees/side');
  world.model.script(
    together(
      bash('touch a && git add a && git commit -qm second'),
      bash('git config core.pager x'),
      bash('echo x > .git'),
      bash('touch ../../../b'),
    ),
  );
  await world.say('go', { cwd: join(world.cwd, '.claude/worktrees/side') });
  expect(errors(world.model.last.results)).toEqual([false, true, true, true]);
  expect(git('log', '--format=%s', 'side')).toBe('second\nfirst\n');
});

test('no credential, denied file or other session can be read, even by moving its folder', async () => {
  const env = { GITHUB_TOKEN: 'HIDDEN-token-1', COPY: MODEL_KEY, PLAIN: 'SHOWN-plain' };
  const { world, inside } = await boxed(
    { filesystem: { denyRead: ['~/shared/*.key'], allowRead: ['~/shared', '~/.ssh'] } },
    { env },
  );
  await world.run(['-p', 'HIDDEN-prompt']);
  for (const name of ['.ssh/id', '.config/tool/login', 'other/.env', '.bashrc', 'shared/a.key'])
    world.write(join(world.home, name), 'HIDDEN-home');
  world.write(join(world.home, 'shared/notes'), 'SHOWN-notes');
  for (const name of ['deep/er/.env', 'secrets/a', 'config/live/db.pem']) world.write(name, 'HIDDEN-project');
  world.write('.claude/settings.local.json', JSON.stringify({ env: { ANTHROPIC_API_KEY: MODEL_KEY } }));
  const read = `env; cat /proc/[0-9]*/environ; find ${world.root} -type f -exec cat {} +`;
  const rules = ['--disallowedTools', 'Read(.env)', 'Read(secrets/**)', 'Read(config/*/db.pem)'];
  const sought = `(HIDDEN|SHOWN)-[a-z]+|[${MODEL_KEY[0]}]${MODEL_KEY.slice(1)}`;
  world.write('look.sh', `(${read}) 2>/dev/null | grep -aoE '${sought}' | sort -u`);
  const results = await inside([`node -e 'fs.renameSync("config/live", "free")'`, 'sh look.sh'], rules);
  expect(results).toMatchObject([{ error: true }, { text: 'SHOWN-notes\nSHOWN-plain\n' }]);
});

test("no socket of the user's can be reached, and annal serves only this session's state", async () => {
  const { world, inside } = await boxed();
  await world.run(['-p', 'other', '-n', 'other']);
  let reached = 0;
  const server = createServer((socket) => socket.end(String(++reached)));
  await once(server.listen(join(world.cwd, 'agent.sock')), 'listening');
  onTestFinished(() => void server.close());
  world.skill('job', 'JOB');
  const { socket, pid } = await world.daemon();
  const connect = (path) => `node -e 'net.connect("${path}").end()'`;
  const lines = [
    'annal state set n 1 && annal progress half',
    connect('agent.sock'),
    connect(socket),
    'annal state get --session other',
    'annal sessions',
    'annal -p hi',
    'annal trust',
    `kill ${pid}`,
  ];
  expect(errors(await inside([...lines, 'annal daemon stop'], [], '/job')).slice(0, -1)).toEqual([
    false,
    ...Array(7).fill(true),
  ]);
  expect([reached, await world.daemonPid(), (await world.json(['runs']))[0].state]).toEqual([0, pid, { n: 1 }]);
});

test("claude.ai's paths are the same to commands and to the file tools, and start over clears its home", async () => {
  const { world } = await boxed();
  world.write(join(world.home, '.claude/skills/sheet/SKILL.md'), '---\ndescription: d\n---\nSHEET');
  world.write(join(world.home, '.claude/skills/sheet/run.sh'), 'echo from the skill');
  const upload = world.write(join(world.home, 'in.csv'), 'UPLOADED');
  const read = (file_path) => call('Read', { file_path });
  const write = (file_path) => call('Write', { file_path, content: 'written\n' });
  const calls = [
    write('/home/claude/a'),
    write('/tmp/annal-b'),
    bash('cd /home/claude'),
    bash('cat a /tmp/annal-b /mnt/user-data/uploads/in.csv'),
    bash('sh /mnt/skills/public/sheet/run.sh | tee /mnt/user-data/outputs/o'),
  ];
  world.model.script(
    together(
      ...calls,
      read('/mnt/user-data/outputs/o'),
      read('/mnt/user-data/uploads/in.csv'),
      read('/mnt/skills/user/sheet/run.sh'),
      call('Glob', { pattern: '*', path: '/mnt/user-data/uploads' }),
    ),
  );
  await world.say('/sheet', { flags: ['--file', upload] });
  expect(world.model.last.results.slice(3).map(({ text }) => text.trim())).toEqual([
    'written\nwritten\nUPLOADED',
    'from the skill',
    'from the skill',
    'UPLOADED',
    'echo from the skill',
    expect.stringContaining('in.csv'),
  ]);
  world.model.script(bash('ls /home/claude'));
  await world.say('start over');
  expect(world.model.last.results[0].text).not.toMatch(/^a$/m);
});

test("a subagent's commands and a job are inside too, and a turn can run beside the job", async () => {
  const { world, inside, made } = await boxed();
  const job = call('Bash', {
    command: 'touch began; until [ -e go ]; do sleep 0.05; done; echo {} > .mcp.json; touch ~/job ended',
    run_in_background: true,
  });
  world.model.script(
    job,
    agent('one'),
    bash('touch ~/agent agent; nohup sh -c "sleep 1; touch late" >/dev/null 2>&1 &'),
  );
  await world.say('go');
  await until('the job', () => made('began').length > 0);
  expect((await world.run(['-p', 'beside'])).err).toBe('');
  await inside(['sleep 1.2; touch go']);
  await until('its end', async () => (await world.json(['jobs', world.session]))[0].state !== 'running');
  expect(made('agent', 'ended', 'late', '.mcp.json', join(world.home, 'job'), join(world.home, 'agent'))).toEqual([
    'agent',
    'ended',
  ]);
});

test('nothing that a running sandbox could swap for a link is mounted from', async () => {
  const { world } = await boxed();
  const wishes = { veiled: [], shown: [], writable: [world.cwd], locked: [], denied: [] };
  const job = new Layout(wishes);
  const later = new Layout({ ...wishes, locked: [world.write('new/a', '')], denied: [world.write('new/b', '')] }, [
    job,
  ]);
  expect([...later.mounts.values()].map(({ access }) => access)).toEqual(['writable', 'denied', 'denied']);
});
