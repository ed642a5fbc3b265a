import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openProject, textFrom } from './project.ts';

const PROGRAM = join(import.meta.dirname, 'current-server.mjs');

async function configOf(transport: string, legacy: string): Promise<object> {
  const args = [PROGRAM, transport, legacy];
  if (transport === 'stdio') return { command: process.execPath, args };
  const child = spawn(process.execPath, args, { env: {} });
  onTestFinished(() => void child.kill('SIGKILL'));
  return { url: `http://127.0.0.1:${Number(await once(child.stdout, 'data'))}/` };
}

test.for([
  ['stdio', 'reject'],
  ['stdio', 'serve'],
  ['http', 'reject'],
  ['http', 'stateless'],
] as const)('a server of the current revision works over %s, with earlier clients set to %s', async ([how, legacy]) => {
  const tools = await openProject().connect({ shop: await configOf(how, legacy) });
  expect(tools.warnings).toEqual([]);
  expect(tools.instructionsFor(tools.specs)).toContain('> Ask by region.');
  expect(await textFrom(tools, 'mcp__shop__sales', { region: 'north' })).toBe('One row.{"region":"north","total":12}');
});

test('its new tools are heard of', async () => {
  const [{ connect }, shop] = [openProject(), await configOf('stdio', 'reject')];
  await textFrom(await connect({ shop }), 'mcp__shop__grow');
  await vi.waitFor(async () => expect((await connect({ shop })).specs).toHaveLength(3), { timeout: 10_000 });
});

test('a server that refuses both openings is left out, with its own words', async () => {
  const code = `require('readline').createInterface({ input: process.stdin }).on('line', (line) =>
    console.log(JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(line).id, error: { code: -32603, message: 'no licence' } })))`;
  const { warnings } = await openProject().connect({ shut: { command: process.execPath, args: ['-e', code] } });
  expect(warnings).toEqual([expect.stringMatching(/"shut".*no licence/)]);
});
