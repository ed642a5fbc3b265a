// Against the protocol's own reference server, over both transports.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import type { McpTools } from '../../daemon/mcp/servers.ts';
import { ask } from '../models/conversation.ts';
import { startModelServer } from '../support/model-server.ts';
import { NEVER, openProject, textFrom } from './project.ts';

const PROGRAM = resolve('node_modules/@modelcontextprotocol/server-everything/dist/index.js');
// It takes no host to listen on, and would otherwise be open to the network.
const LOOPBACK_ONLY = `data:text/javascript,import { Server } from 'node:net';
  const { listen } = Server.prototype;
  Server.prototype.listen = function (port, ready) { return listen.call(this, port, '127.0.0.1', ready); };`;

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

async function serveHttp(port: number): Promise<ChildProcess> {
  const child = spawn(process.execPath, ['--import', LOOPBACK_ONLY, PROGRAM, 'streamableHttp'], {
    env: { PORT: String(port) },
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  for await (const chunk of child.stderr.iterator({ destroyOnReturn: false })) if (/listening/.test(chunk)) break;
  return child;
}

async function expectWorkingTools(tools: McpTools): Promise<void> {
  expect(tools.warnings).toEqual([]);
  expect(new Set(tools.specs.map(({ traits }) => traits.effect))).toEqual(new Set(['reads', 'changes']));
  expect(await textFrom(tools, 'mcp__all__get-sum', { a: 20, b: 22 })).toContain('42');
  expect(await tools.call('mcp__all__get-sum', { a: 'x' }, NEVER)).toMatchObject({ error: true });
  expect(await textFrom(tools, 'mcp__all__get-resource-links', { count: 1 })).toContain('resource_link');
  const { content } = await tools.call('mcp__all__get-tiny-image', {}, NEVER);
  expect(
    content
      .find((item) => item.type === 'image')
      ?.bytes.subarray(1, 4)
      .toString(),
  ).toBe('PNG');
}

test('its tools work over stdio, and a model can be offered them', async () => {
  const tools = await openProject().connect({ all: { command: process.execPath, args: [PROGRAM, 'stdio'] } });
  await expectWorkingTools(tools);
  const model = await startModelServer();
  onTestFinished(() => model.close());
  expect((await ask(model.env(), { tools: tools.specs })).reply?.text).toBe('ok');
});

test('its tools work over HTTP, fail while it is down, and work again once it is back', async () => {
  const port = await freePort();
  const first = await serveHttp(port);
  const tools = await openProject().connect({ all: { type: 'http', url: `http://127.0.0.1:${port}/mcp` } });
  await expectWorkingTools(tools);
  first.kill('SIGKILL');
  await once(first, 'exit');
  expect(await tools.call('mcp__all__echo', { message: 'x' }, NEVER)).toMatchObject({ error: true });
  await serveHttp(port);
  const together = [...'abcdefgh'].map((message) => textFrom(tools, 'mcp__all__echo', { message }));
  expect(await Promise.all(together)).toEqual([...'abcdefgh'].map((message) => `Echo: ${message}`));
});
