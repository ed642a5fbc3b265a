// A server of the official SDK for the revision 2026-07-28. It is given its transport, and what to do with earlier clients.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import * as z from 'zod';

function currentServer() {
  const server = new McpServer({ name: 'current', version: '1' }, { instructions: 'Ask by region.' });
  const inputSchema = z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) });
  server.registerTool('sales', { inputSchema }, ({ region }) => ({
    content: [{ type: 'text', text: 'One row.' }],
    structuredContent: { region, total: 12 },
  }));
  server.registerTool('grow', {}, () => {
    server.registerTool('grown', {}, () => ({ content: [] }));
    return { content: [] };
  });
  return server;
}

if (process.argv[2] === 'stdio') serveStdio(currentServer, { legacy: process.argv[3] });
if (process.argv[2] === 'http') {
  const handler = createMcpHandler(currentServer, { legacy: process.argv[3] });
  const http = createServer(async (request, response) => {
    const { method, headers } = request;
    const body = method === 'POST' ? await buffer(request) : undefined;
    const answer = await handler.fetch(new Request('http://127.0.0.1/', { method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    for await (const chunk of answer.body ?? []) response.write(chunk);
    response.end();
  }).listen(0, '127.0.0.1', () => console.log(http.address().port));
}
