// A small MCP server over stdio that misbehaves on request. It lists one tool a page.
import { createInterface } from 'node:readline';

const tools = ['pid', 'env', 'die', 'hang', 'grow', ...(process.env.PROBE_MORE ? ['flood', 'tell'] : [])];
const say = (text) => ({ content: [{ type: 'text', text }] });
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

const calls = {
  pid: () => say(String(process.pid)),
  env: () => say(JSON.stringify(process.env)),
  die: () => process.exit(1),
  hang: () => undefined,
  flood: ({ text, times }) => say(text.repeat(times)),
  tell: () => say(JSON.stringify([process.argv.slice(2), process.env.GIVEN_TOKEN, process.env.NODE_ENV])),
  grow() {
    tools.push('grown');
    send({ method: 'notifications/tools/list_changed' });
    return say('grew');
  },
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'probe', version: '1' },
  }),
  'tools/list': ({ cursor = '0' }) => ({
    tools: [{ name: tools[cursor] }],
    nextCursor: Number(cursor) + 1 < tools.length ? String(Number(cursor) + 1) : undefined,
  }),
  'tools/call': ({ name, arguments: input }) => calls[name](input),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = methods[method]?.(params);
  if (result) send({ id, result });
}
