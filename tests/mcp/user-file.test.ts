import { join } from 'node:path';
import { expect, test } from 'vitest';
import { INHERITED } from '../../daemon/files/conditions.ts';
import { readServers } from '../../daemon/mcp/config.ts';
import { readUserFile } from '../../daemon/mcp/user-file.ts';
import { MB } from '../../shared/limits.ts';
import { testWorld } from '../support/test-world.ts';

const probe = { command: process.execPath, args: [join(import.meta.dirname, 'probe-server.mjs')] };
const named = (command: string, ...names: string[]) => Object.fromEntries(names.map((name) => [name, { command }]));

test.for([0, 5 * MB])(
  'the nearer scope wins, and disabled servers stay off, beside %i bytes of history',
  async (size) => {
    const world = await testWorld();
    const { cwd, home } = world;
    const here = {
      history: 'x'.repeat(size),
      mcpServers: named('local', 'c', 'd'),
      disabledMcpServers: ['off'],
      disabledMcpjsonServers: ['rejected'],
    };
    const projects = { [cwd]: here, '/elsewhere': { mcpServers: named('other', 'e') }, '/odd': null };
    world.write(
      join(home, '.claude.json'),
      JSON.stringify({ mcpServers: named('user', 'a', 'b', 'c', 'off'), projects }),
    );
    world.write('.mcp.json', JSON.stringify({ mcpServers: named('project', 'b', 'c', 'rejected', 'unwanted') }));
    const configs = [JSON.stringify({ mcpServers: named('flag', 'd') })];
    const sources = {
      cwd,
      project: cwd,
      userHome: home,
      disabledServers: ['unwanted'],
      env: {},
      conditions: INHERITED,
    };
    const found = async (trusted: boolean) =>
      Object.fromEntries((await readServers({ ...sources, configs, trusted })).launches);
    const trusted = await found(true);
    expect(Object.keys(trusted)).toEqual([...'abcd']);
    expect(Object.values(trusted)).toMatchObject(
      ['user', 'project', 'local', 'flag'].map((command) => ({ command, cwd })),
    );
    expect(await found(false)).toMatchObject({
      a: { cwd: home },
      b: { command: 'user' },
      c: { command: 'local', cwd },
    });
  },
);

test('the file is parsed again only once it has changed', async () => {
  const world = await testWorld();
  const path = world.write('.claude.json', '{}');
  expect(await readUserFile(path)).toBe(await readUserFile(path));
  world.write(path, JSON.stringify({ mcpServers: { probe } }));
  expect(await readUserFile(path)).toEqual({ mcpServers: { probe } });
});

test.for([0, 2 * MB])('a broken one of over %i bytes is a warning that quotes none of it', async (size) => {
  const world = await testWorld();
  world.write(join(world.home, '.claude.json'), `{"key": hunter2${' '.repeat(size)}}`);
  const { err } = await world.run(['-p', 'hi']);
  expect(err).toContain('.claude.json is not a JSON object');
  expect(err).not.toContain('hunter2');
});

test('CLAUDE_CONFIG_DIR moves the file, and settings turn off a server of the project', async () => {
  const world = await testWorld();
  const config = join(world.root, 'config');
  world.write(join(world.home, '.claude.json'), JSON.stringify({ mcpServers: { home: probe } }));
  world.write(join(config, '.claude.json'), JSON.stringify({ mcpServers: { moved: probe } }));
  world.write('.mcp.json', JSON.stringify({ mcpServers: { on: probe, off: probe } }));
  world.write('.claude/settings.local.json', JSON.stringify({ disabledMcpjsonServers: ['off'] }));
  await world.run(['trust']);
  const { err } = await world.run(['-p', 'hi'], { env: { CLAUDE_CONFIG_DIR: config } });
  expect(err).toBe('');
  const offered = world.model.requests[0]?.tools.filter((name) => name.endsWith('__pid'));
  expect(offered).toEqual(['mcp__moved__pid', 'mcp__on__pid']);

  world.write('.claude/settings.local.json', JSON.stringify({ disabledMcpjsonServers: 'off' }));
  expect((await world.run(['-p', 'hi'], { code: 2 })).err).toContain('must be a list of names');
});
