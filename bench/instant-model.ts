// A Messages server that costs next to nothing: it counts a request's bytes and never parses them.
import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

export type Call = { name: string; input: object };

const frame = (type: string, fields: object = {}): string =>
  `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
export const textDelta = (text: string): string =>
  frame('content_block_delta', { index: 0, delta: { type: 'text_delta', text } });

export class InstantModel {
  /** When each request had come, and its size. */
  readonly requests: { at: number; bytes: number }[] = [];
  /** The calls of the next replies. After them, it says "ok". */
  readonly script: Call[][] = [];
  /** Awaited before a reply is finished. It may stream more text. */
  hold: ((response: ServerResponse) => Promise<unknown>) | null = null;
  readonly #server = createServer((request, response) => {
    let bytes = 0;
    request.on('data', (piece: Buffer) => {
      bytes += piece.length;
    });
    request.on('end', () =>
      request.url?.split('?')[0] === '/v1/messages' ? this.#answer(response, bytes) : response.writeHead(404).end(),
    );
  });

  async listen(): Promise<Record<string, string>> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const { port } = this.#server.address() as AddressInfo;
    return {
      ANTHROPIC_BASE_URL: `http://127.0.0.1:${port}`,
      ANTHROPIC_API_KEY: 'dummy-key-for-the-benchmark',
      ANTHROPIC_MODEL: 'claude-sonnet-4-6',
    };
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  async #answer(response: ServerResponse, bytes: number): Promise<void> {
    const number = this.requests.push({ at: performance.now(), bytes });
    const calls = this.script.shift();
    const usage = { input_tokens: Math.ceil(bytes / 4), output_tokens: 1 };
    const message = {
      id: `msg_${number}`,
      type: 'message',
      role: 'assistant',
      model: 'claude-sonnet-4-6',
      content: [],
      usage,
    };
    const start = (index: number, content_block: object): string =>
      frame('content_block_start', { index, content_block });
    const blocks = calls?.map(
      ({ name, input }, index) =>
        start(index, { type: 'tool_use', id: `toolu_${number}_${index}`, name, input: {} }) +
        frame('content_block_delta', {
          index,
          delta: { type: 'input_json_delta', partial_json: JSON.stringify(input) },
        }),
    ) ?? [start(0, { type: 'text', text: '' }) + textDelta('ok')];
    const ends = blocks.map((_, index) => frame('content_block_stop', { index }));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(
      frame('message_start', { message }) + blocks.map((block, index) => (ends[index - 1] ?? '') + block).join(''),
    );
    if (this.hold) await this.hold(response);
    const stop = frame('message_delta', {
      delta: { stop_reason: calls ? 'tool_use' : 'end_turn' },
      usage: { output_tokens: 1 },
    });
    response.end(ends.at(-1) + stop + frame('message_stop'));
  }
}
