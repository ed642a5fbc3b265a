import { randomUUID } from 'node:crypto';
import {
  isJSONRPCResultResponse,
  type Result,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { MCP_MESSAGE_BYTES } from '../../shared/limits.ts';
import { type Fetch, fetchBy } from '../models/http/fetch.ts';
import type { Launch } from './config.ts';
import { isLarge, joined, linesOf, parseMessage } from './messages.ts';

type Body = AsyncIterable<Uint8Array>;

const DATA_FIELD = 'data:';

/**
 * The SDK parses on the daemon's loop, and reads without limit. So a large result is parsed before the SDK sees it, the
 * SDK reads a ticket in its place, and the result is put back as the message is delivered.
 */
export function httpTransport(launch: Extract<Launch, { type: 'http' }>, onTooLarge: () => void): Transport {
  const results = new Map<unknown, Result>();

  async function* limited(body: Body): Body {
    let length = 0;
    for await (const chunk of body) {
      length += chunk.length;
      if (length <= MCP_MESSAGE_BYTES) yield chunk;
      else onTooLarge();
    }
  }

  async function lightened(json: Buffer): Promise<Buffer> {
    const message = isLarge(json) ? await parseMessage(json) : undefined;
    if (!isJSONRPCResultResponse(message)) return json;
    const ticket = randomUUID();
    results.set(ticket, message.result);
    return Buffer.from(`${JSON.stringify({ ...message, result: { ticket } })}\n`);
  }

  async function* events(body: Body): Body {
    for await (const line of linesOf(body, onTooLarge)) {
      const field = line.toString('latin1', 0, DATA_FIELD.length);
      if (field !== DATA_FIELD) yield line;
      else yield* [Buffer.from(field), await lightened(line.subarray(field.length))];
    }
  }

  async function* whole(body: Body): Body {
    const chunks: Uint8Array[] = [];
    for await (const chunk of body) chunks.push(chunk);
    yield await lightened(await joined(chunks));
  }

  const fetch: Fetch = async (url, init) => {
    const response = await fetchBy(launch.route)(url, init);
    const read = /event-stream/i.test(response.headers.get('content-type') ?? '') ? events : whole;
    // The body of an error is cut short, and any other is never read.
    if (response.status !== 200 || !response.body) return response;
    return new Response(ReadableStream.from(read(limited(response.body))), response);
  };

  const transport = new StreamableHTTPClientTransport(new URL(launch.url), {
    requestInit: { headers: launch.headers },
    fetch,
  });
  // A client calls the handler that its transport already has before its own.
  transport.onmessage = (message): void => {
    if (!('result' in message)) return;
    const { ticket } = message.result;
    message.result = results.get(ticket) ?? message.result;
    results.delete(ticket);
  };
  return transport;
}
