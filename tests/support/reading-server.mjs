// An MCP server whose one tool only reads. A call notes its `id` in the file `ran`, and answers after `ms`.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'shelf', version: '1' },
  }),
  'tools/list': () => ({ tools: [{ name: 'look', annotations: { readOnlyHint: true } }] }),
  async 'tools/call'({ arguments: { id, ms } }) {
    appendFileSync('ran', `${id}\n`);
    await sleep(ms);
    return { content: [{ type: 'text', text: `saw ${id}` }] };
  },
};

createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const { id, method, params } = JSON.parse(line);
    const result = await methods[method]?.(params);
    if (result) console.log(JSON.stringify({ jsonrpc: '2.0', id, result }));
  })
  .on('close', () => process.exit());
