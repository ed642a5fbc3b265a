import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { SkillPlan, SkillView } from '../../shared/protocol/views.ts';
import type { World } from '../support/world.ts';
import { installWorld, repository, skillText } from './publisher.ts';

const MARKETPLACE = '.claude-plugin/marketplace.json';
const hooks = (event: string, command: string) => ({ [event]: [{ hooks: [{ type: 'command', command }] }] });
const marketplace = (...plugins: object[]) => JSON.stringify({ name: 'shop', plugins });
const pluginSkills = async (world: World) =>
  (await world.json<SkillView[]>(['skills'])).filter(({ scope }) => scope === 'plugin').map(({ name }) => name);

test("a marketplace's plugin is shown and installed whole, and its hooks wait for trust", async () => {
  const { world, repo, skills, lock } = await installWorld();
  repo.write('plugins/kit/bin/kit-tool', '#!/bin/sh', 0o755);
  const server = { command: 'calc', args: ['--fast'], env: { MODE: 'x' }, disabled: true };
  const commit = repo.commit({
    [MARKETPLACE]: marketplace({ name: 'kit', source: './plugins/kit' }, { name: 'other', source: './plugins/other' }),
    'plugins/kit/skills/greet/SKILL.md': skillText(
      'greet',
      'GREET-BODY',
      `hooks: ${JSON.stringify(hooks('Stop', 'true skill'))}`,
    ),
    'plugins/kit/commands/ship.md': 'Ship !`git status`',
    'plugins/kit/agents/rev.md': skillText(
      'rev',
      'Review.',
      `<example>\nA bug\n</example>\nhooks: ${JSON.stringify(hooks('Stop', 'true agent'))}`,
    ),
    'plugins/kit/hooks/hooks.json': JSON.stringify({ hooks: hooks('UserPromptSubmit', 'touch hooked') }),
    'plugins/kit/.mcp.json': JSON.stringify({ mcpServers: { calc: server } }),
  });
  expect((await skills(['add', 'acme/tools'], 2)).out).toContain('add --plugin and its name: kit, other');
  expect((await skills(['add', 'acme/tools', '--plugin', 'other'], 2)).err).toContain('no plugin in the folder');
  const plan = await world.json<SkillPlan>(['skills', 'add', 'acme/tools', '--plugin', 'kit', '-y']);
  expect(plan.changes[0]?.grants.map(({ kind, text }) => `${kind} ${text}`)).toEqual([
    'hook UserPromptSubmit: touch hooked',
    'server plugin:kit:calc: calc --fast {"env":{"MODE":"x"},"disabled":true}',
    'bin kit-tool',
    'hook Stop: true skill',
    'command git status',
    'hook Stop: true agent',
  ]);
  expect(lock()).toEqual({ 'plugin:kit': expect.objectContaining({ source: 'acme/tools', pluginPath: '.', commit }) });

  const greet = () => world.run(['--model', 'echo', '-p', '/kit:greet']);
  const untrusted = await greet();
  expect([untrusted.out, untrusted.err]).toEqual([
    expect.stringContaining('GREET-BODY'),
    expect.stringContaining('trust'),
  ]);
  expect(existsSync(join(world.cwd, 'hooked'))).toBe(false);
  await world.run(['trust']);
  await greet();
  expect(existsSync(join(world.cwd, 'hooked'))).toBe(true);
  await world.run(['--model', 'echo', '--agent', 'kit:rev', '-p', 'hi']);

  repo.commit({ 'plugins/kit/hooks/hooks.json': JSON.stringify({ hooks: hooks('Stop', 'touch more') }) });
  expect((await skills(['update', '-y'])).out).toMatch(/NEW hook +Stop: touch more\n +server/);
  world.write('.agents/plugins/kit/bin/kit-tool', 'edited');
  expect((await skills(['check'], null)).out).toContain('the plugin kit differs from its lock');
  await skills(['remove', 'kit', '-y']);
  expect([await pluginSkills(world), lock()]).toEqual([[], {}]);
});

test('a plugin may be a whole repository, share a folder, or lie in another repository', async () => {
  const { world, repo, skills } = await installWorld();
  const solo = repository(world, 'solo');
  solo.commit({
    '.claude-plugin/plugin.json': '\uFEFF{"name": "solo",}',
    'commands/go.md': 'Go.',
    'deep/commands/dive.md': 'Dive.',
  });
  repo.commit({
    [MARKETPLACE]: marketplace(
      { name: 'docs', source: './', skills: ['./skills/pdf'], hooks: hooks('UserPromptSubmit', 'touch hooked') },
      { name: 'far', source: { source: 'git-subdir', url: 'acme/solo', path: 'deep' } },
    ),
    'skills/pdf/SKILL.md': skillText('pdf'),
    'skills/art/SKILL.md': skillText('art'),
  });
  await skills(['add', solo.url, '--plugin', 'solo', '-y']);
  const { out } = await skills(['add', 'acme/tools', '--plugin', 'docs', '--plugin', 'far', '--user', '-y']);
  expect(out).toContain('fetched from acme/solo');
  expect(await pluginSkills(world)).toEqual(['docs:pdf', 'far:dive', 'solo:go']);
  expect((await skills(['update', '--user'])).out).toContain('Up to date: docs, far');
  await world.run(['--model', 'echo', '-p', 'hi']);
  expect(existsSync(join(world.cwd, 'hooked'))).toBe(true);
});

test('a plugin that is broken, or outside its marketplace, is refused', async () => {
  const { world, repo, skills } = await installWorld();
  repo.commit({
    [MARKETPLACE]: marketplace(
      { name: 'out', source: '../out' },
      { name: 'here', source: { source: 'url', url: repo.url } },
      { name: 'packed', source: { source: 'npm', package: 'a' } },
      { name: 'broken', source: './broken' },
    ),
    'broken/hooks/hooks.json': '{',
  });
  const causes = {
    out: 'leads out',
    here: 'on this machine',
    packed: 'comes from npm',
    broken: 'broken: hooks/hooks.json:1',
    none: 'It has: out',
  };
  for (const [name, cause] of Object.entries(causes))
    expect((await skills(['add', 'acme/tools', '--plugin', name, '-y'], 2)).err).toContain(cause);
  expect(readdirSync(world.cwd)).toEqual(['.git']);
});

test('a path that leads back into the plugin only once it is installed brings nothing that was not shown', async () => {
  const { world, repo, skills } = await installWorld();
  const paths = ['../../plugins/kit/more.json', join(world.home, '.agents/plugins/kit/more.json')];
  repo.commit({
    '.claude-plugin/plugin.json': JSON.stringify({ name: 'kit', hooks: paths }),
    'more.json': JSON.stringify(hooks('UserPromptSubmit', 'touch hooked')),
  });
  expect((await skills(['add', repo.url, '--plugin', 'kit', '--user', '-y'])).out).toContain('runs nothing');
  await world.run(['--model', 'echo', '-p', 'hi']);
  expect(existsSync(join(world.cwd, 'hooked'))).toBe(false);
});

test('a plugin is not installed within its own source', async () => {
  const { world, skills } = await installWorld();
  world.write('commands/ship.md', 'Ship');
  expect((await skills(['add', '.', '--plugin', 'kit', '-y'], 2)).err).toContain('within its own source');
});
