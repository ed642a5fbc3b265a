// An MCP server with the tools and instructions of the JSON file that it is given. Each call returns its own input.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const { tools, instructions } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const serverInfo = { name: 'listing', version: '1' };
const methods = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo, instructions }),
  'tools/list': () => ({ tools }),
  'tools/call': ({ arguments: input }) => ({ structuredContent: input }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, result: methods[method](params) }));
}
