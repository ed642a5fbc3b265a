import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { NEVER, openProject, textFrom } from './project.ts';

const probe = { command: process.execPath, args: [join(import.meta.dirname, 'probe-server.mjs')] };
const script = (code: string) => ({ command: process.execPath, args: ['-e', code] });

test('every page of tools is listed, in order of name', async () => {
  const { specs } = await openProject().connect({ probe });
  expect(specs.map(({ name }) => name)).toEqual(
    ['die', 'env', 'grow', 'hang', 'pid'].map((name) => `mcp__probe__${name}`),
  );
});

test('a server stays warm, but is not shared with a client whose environment differs', async () => {
  const { connect } = openProject();
  const pidWith = async (env: Record<string, string>) => textFrom(await connect({ probe }, { env }), 'mcp__probe__pid');
  const first = await pidWith({ TOKEN: 'mine', SHLVL: '1' });
  expect(await pidWith({ SHLVL: '2', TOKEN: 'mine' })).toBe(first);
  expect(await pidWith({ TOKEN: 'yours' })).not.toBe(first);
});

test('a server that dies is an error result, and is started again', async () => {
  const tools = await openProject().connect({ probe });
  expect(await tools.call('mcp__probe__die', {}, NEVER)).toMatchObject({ error: true });
  expect(await textFrom(tools, 'mcp__probe__pid')).toMatch(/^\d+$/);
});

test('a call that hangs ends at its timeout, or when it is cancelled', async () => {
  const tools = await openProject().connect({ probe }, { env: { MCP_TOOL_TIMEOUT: '50' } });
  expect(await textFrom(tools, 'mcp__probe__hang')).toContain('did not answer in time');
  expect(await tools.call('mcp__probe__hang', {}, AbortSignal.abort())).toMatchObject({
    content: [{ text: 'The call was cancelled.' }],
  });
});

test('an idle server is closed', async () => {
  const tools = await openProject(1000).connect({ probe });
  const pid = Number(await textFrom(tools, 'mcp__probe__pid'));
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow('ESRCH'), { timeout: 10_000 });
});

test('a changed list of tools is seen on the next turn', async () => {
  const { connect } = openProject();
  await textFrom(await connect({ probe }), 'mcp__probe__grow');
  expect((await connect({ probe })).specs.map(({ name }) => name)).toContain('mcp__probe__grown');
});

test('each faulty server costs a warning, and spoils no other', async () => {
  const { specs, warnings } = await openProject().connect({
    probe,
    absent: { command: '/no/such/program' },
    crashes: script('console.error("Error: no token"); process.exit(1)'),
    off: { ...probe, disabled: true },
    old: { type: 'sse', url: 'http://127.0.0.1/' },
    typo: { command: 'x', args: 'one' },
    unset: { command: '${NOWHERE}' },
  });
  expect(specs).toHaveLength(5);
  const expected = [
    /"old".*"sse"/,
    /"typo".*args/,
    /"unset".*NOWHERE/,
    /"absent".*no\/such\/program/,
    /"crashes".*no token/,
  ];
  expect(warnings).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
});

test('a server that does not answer is left out', async () => {
  const { warnings } = await openProject().connect(
    { mute: script('process.stdin.resume()') },
    { env: { MCP_TIMEOUT: '50' } },
  );
  expect(warnings).toEqual([expect.stringMatching(/"mute".*MCP_TIMEOUT/)]);
});

test("variables are expanded, and the database's URL never reaches a server", async () => {
  const server = { ...probe, env: { GIVEN: '${TOKEN}/${UNSET:-else}', COPY: '${ANNAL_DATABASE_URL:-}' } };
  const tools = await openProject().connect(
    { server },
    { env: { TOKEN: 't', ANNAL_DATABASE_URL: 'postgres://secret' } },
  );
  const env = await textFrom(tools, 'mcp__server__env');
  expect(JSON.parse(env)).toMatchObject({ TOKEN: 't', GIVEN: 't/else' });
  expect(env).not.toContain('postgres://secret');
});

test("a project's servers start only once it is trusted", async () => {
  const { folder, connect } = openProject();
  expect(await connect()).toMatchObject({ specs: [], warnings: [] });
  writeFileSync(join(folder, '.mcp.json'), `\ufeff// ours\r\n${JSON.stringify({ mcpServers: { probe } })}`);
  expect(await connect()).toMatchObject({ specs: [], warnings: [expect.stringContaining('annal trust')] });
  expect((await connect(undefined, { trusted: true })).specs).toHaveLength(5);
});

test("a broken --mcp-config is refused, and a project's broken file is a warning", async () => {
  const { folder, connect } = openProject();
  const file = join(folder, '.mcp.json');
  await expect(connect(undefined, { configs: [file] })).rejects.toThrow(/there is no file/);
  await expect(connect(undefined, { configs: ['{"servers":'] })).rejects.toThrow(/mcpServers/);
  writeFileSync(file, '{"mcpServers": ');
  expect((await connect(undefined, { trusted: true })).warnings).toEqual([expect.stringContaining('.mcp.json:1')]);
});
