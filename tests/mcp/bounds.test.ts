import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { MB } from '../../shared/limits.ts';
import { isAlive, until } from '../support/program.ts';
import { startSite } from '../support/site.ts';
import { testWorld } from '../support/test-world.ts';
import { openProject, textFrom } from './project.ts';

const PROBE = join(import.meta.dirname, 'probe-server.mjs');
const probe = { command: process.execPath, args: [PROBE], env: { PROBE_MORE: '1' } };

test('a large result arrives whole', async () => {
  const tools = await openProject().connect({ probe });
  const text = await textFrom(tools, 'mcp__probe__flood', { text: 'é😀\n', times: MB });
  expect(text === 'é😀\n'.repeat(MB)).toBe(true);
});

test.for(['application/json', 'text/event-stream'])('and so it does as %s', async (type) => {
  const text = 'é😀\n'.repeat(MB);
  const { url } = await startSite(async (request, response) => {
    const { id, params } = request.method === 'POST' ? Object(await json(request)) : Object();
    if (id === undefined) return void response.writeHead(request.method === 'POST' ? 202 : 405).end();
    // One result answers every request.
    const greeting = { ...params, capabilities: { tools: {} }, serverInfo: { name: 'web', version: '1' } };
    const result = { ...greeting, tools: [{ name: 'flood' }], content: [{ type: 'text', text }] };
    const message = JSON.stringify({ jsonrpc: '2.0', id, result });
    response.writeHead(200, { 'content-type': type }).end(type.endsWith('json') ? message : `data: ${message}\r\n\r\n`);
  });
  const tools = await openProject().connect({ web: { url } });
  expect((await textFrom(tools, 'mcp__web__flood')) === text).toBe(true);
});

test('a message past the limit fails its call, and the next call works', async () => {
  const tools = await openProject().connect({ probe });
  expect(await textFrom(tools, 'mcp__probe__flood', { text: 'x', times: 129 * MB })).toContain('limit of 128 MB');
  expect(await textFrom(tools, 'mcp__probe__pid')).toMatch(/^\d+$/);
});

test.for<[number, string]>([
  [200, 'limit of 128 MB'],
  [500, 'limit of 1 MB'],
])('an endless HTTP response of status %i is cut off', async ([status, words]) => {
  const piece = Buffer.alloc(MB, ' ');
  const { url } = await startSite((_, response) => {
    response.writeHead(status, { 'content-type': 'application/json' }).write(piece);
    response.on('drain', () => response.write(piece));
  });
  expect((await openProject().connect({ web: { url } })).warnings).toEqual([expect.stringContaining(words)]);
});

test('of servers that differ only in their environment, the newest and those of running turns are kept', async () => {
  const { connect, running } = openProject();
  const pids: number[] = [];
  for (let job = 0; job < 8; job++) {
    const tools = await connect({ probe }, { env: { JOB: String(job) } });
    running.hold(`session ${job}`, { prompt: 1, paused: false }, tools);
    pids.push(Number(await textFrom(tools, 'mcp__probe__pid')));
    if (job > 0) running.release(`session ${job}`);
  }
  await until('the oldest to end', () => !pids.slice(1, 4).some(isAlive));
  expect(pids.map(isAlive)).toEqual([true, false, false, false, true, true, true, true]);
});

test('past 64 servers in use, the next is left out', async () => {
  const { url } = await startSite(() => {});
  const servers = Object.fromEntries(Array.from({ length: 65 }, (_, at) => [`s${at}`, { url }]));
  const { warnings } = await openProject().connect(servers, { env: { MCP_TIMEOUT: '1000' } });
  expect(warnings.filter((warning) => warning.includes('64 servers are in use'))).toHaveLength(1);
});

test.each(['stopped', 'killed'])('nothing of a server outlives a daemon that is %s', async (how) => {
  const world = await testWorld();
  // The launcher clears its environment, ignores SIGTERM, and stays after its server has gone.
  const line = `trap '' TERM; sleep 100 & echo $$ $! > pids; "${process.execPath}" "${PROBE}"; wait`;
  const config = { mcpServers: { s: { command: 'env', args: ['-i', '/bin/sh', '-c', line] } } };
  await world.say('hi', { flags: ['--mcp-config', JSON.stringify(config)] });
  const pids = world.read('pids').trim().split(' ').map(Number);
  expect(pids.map(isAlive)).toEqual([true, true]);
  if (how === 'killed') await world.killDaemon();
  else await world.run(['daemon', 'stop']);
  await until('the launcher and its child to end', () => !pids.some(isAlive));
});
