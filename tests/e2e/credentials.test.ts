import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MASK } from '../../daemon/files/mask.ts';
import { testWorld } from '../support/test-world.ts';
import type { World } from '../support/world.ts';

const TOKEN = 'dummy-token-one';
const OTHER = 'dummy-token-two';
const BYPASS = ['--permission-mode', 'bypassPermissions'];
const tell = { calls: [{ name: 'mcp__probe__tell', input: {} }] };

function probe(token: string, ...args: string[]): string {
  const env = { PROBE_MORE: '1', NODE_ENV: 'production', GIVEN_TOKEN: token };
  const script = join(import.meta.dirname, '../mcp/probe-server.mjs');
  return JSON.stringify({ mcpServers: { probe: { command: process.execPath, args: [script, ...args], env } } });
}

async function expectNoTrace(world: World): Promise<void> {
  const { out } = await world.run(['export', world.session]);
  await world.run(['replay', world.session]);
  await world.run(['daemon', 'stop']);
  const paths = readdirSync(world.annalHome, { recursive: true }).map((name) => join(world.annalHome, String(name)));
  const files = paths.filter((path) => statSync(path).isFile()).map((path) => readFileSync(path, 'latin1'));
  expect([out, ...files].filter((text) => text.includes('dummy-token'))).toEqual([]);
}

const results = async (world: World): Promise<unknown[]> =>
  (await world.events()).flatMap((event) => (event.type === 'tool.finished' ? event.data.parts : []));

test.each(['inline', 'file', 'project'])("a server's credentials leave no trace, from a config %s", async (where) => {
  const world = await testWorld({ env: { MINE: TOKEN } });
  const config = probe('${MINE}', '--api-key', OTHER);
  const file = world.write(where === 'project' ? '.mcp.json' : 'servers.json', config);
  await world.run(['trust']);
  const flags = where === 'project' ? [] : ['--mcp-config', where === 'file' ? file : config];
  const command = `seq 20000; cat ${file}; annal state set key "$MINE"`;
  world.skill('keep', 'Keep $ARGUMENTS');
  world.model.script(tell, { calls: [{ name: 'Bash', input: { command } }] }, `It is ${TOKEN}`);
  await world.say(`/keep ${OTHER}`, { flags: [...BYPASS, ...flags] });
  expect((await results(world))[0]).toMatchObject({ text: JSON.stringify([['--api-key', MASK], MASK, 'production']) });
  await expectNoTrace(world);
});

test('nor do those that an error repeats', async () => {
  const world = await testWorld();
  const env = {
    ANTHROPIC_BASE_URL: `${world.env.ANTHROPIC_BASE_URL}`.replace('//', `//me:${TOKEN}@`),
    ANTHROPIC_CUSTOM_HEADERS: `X-Gateway-Key: ${OTHER}`,
  };
  const failing = { command: 'sh', args: ['-c', 'echo "error: $SECRET" >&2'], env: { SECRET: 'dummy-token-three' } };
  const flags = ['--mcp-config', JSON.stringify({ mcpServers: { failing } })];
  world.model.script({ status: 401, error: `${TOKEN} and ${OTHER} are wrong` });
  expect((await world.say('hi', { env, flags, code: 1 })).result).toContain(`${MASK} and ${MASK} are wrong`);
  await expectNoTrace(world);
});

test('an answer needs an inline config with a credential again only after a restart', async () => {
  const world = await testWorld();
  const flags = ['--mcp-config', probe(TOKEN)];
  world.model.script(tell, tell, tell, 'done');
  await world.say('go', { flags, code: 3 });
  await world.say('yes', { cwd: world.home, code: 3 });
  await world.killDaemon();
  const { err } = await world.run(['-p', 'yes', '-r', world.session], { code: 2 });
  expect(err).toContain('Answer again with the same --mcp-config');
  await world.say('yes', { flags, code: 3 });
  await world.say('yes');
  expect(await results(world)).toEqual(Array(3).fill({ type: 'text', text: JSON.stringify([[], MASK, 'production']) }));
  await expectNoTrace(world);
});

test('a turn whose config is lost can be cancelled', async () => {
  const world = await testWorld();
  world.model.script(tell);
  await world.say('go', { flags: ['--mcp-config', probe(TOKEN)], code: 3 });
  await world.killDaemon();
  await world.say('/cancel', { code: null });
  expect((await world.say('hi')).result).toBe('ok');
});

test('an inline config that only names a variable survives a restart', async () => {
  const world = await testWorld({ env: { MINE: TOKEN } });
  world.model.script(tell, 'done');
  await world.say('go', { flags: ['--mcp-config', probe('${MINE}')], code: 3 });
  await world.killDaemon();
  await world.say('yes');
  expect(await results(world)).toMatchObject([{ text: JSON.stringify([[], MASK, 'production']) }]);
  await expectNoTrace(world);
});
