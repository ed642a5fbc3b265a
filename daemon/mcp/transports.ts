import { Readable } from 'node:stream';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { FetchLike, Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { DATA_BYTES } from '../../shared/limits.ts';
import { headersOf, httpRequest } from '../models/http/request.ts';
import type { Route } from '../models/http/route.ts';
import type { Launch } from './config.ts';

export function transportFor(launch: Launch, onStderr: (text: string) => void): Transport {
  if (launch.type === 'http') {
    const { url, headers, route } = launch;
    return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers }, fetch: fetchBy(route) });
  }
  const { command, args, env, cwd } = launch;
  const transport = new StdioClientTransport({ command, args, env, cwd, stderr: 'pipe', maxBufferSize: DATA_BYTES });
  transport.stderr?.on('data', (chunk) => onStderr(String(chunk)));
  return transport;
}

function fetchBy(route: Route): FetchLike {
  return async (url, init = {}) => {
    const incoming = await httpRequest(new URL(url), init, route);
    const { statusCode: status = 0, statusMessage: statusText = '' } = incoming;
    const isEmpty = [202, 204, 205, 304].includes(status);
    if (isEmpty) incoming.resume();
    return new Response(isEmpty ? null : Readable.toWeb(incoming), {
      status,
      statusText,
      headers: headersOf(incoming),
    });
  };
}
