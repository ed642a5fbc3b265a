import type { IncomingMessage } from 'node:http';
import { codeOf } from '../../../shared/errors.ts';
import { poolFor } from './agents.ts';
import type { Route } from './route.ts';

/** The server had closed a connection that was kept for reuse, so a new one is likely to work. */
export class StaleConnection extends Error {}

/**
 * Sends what `fetch` would, by that route, and resolves once the headers are back.
 * Node's own `fetch` is slow to load, ignores proxies and gives up after 300 s. Redirects are not followed.
 */
export async function httpRequest(url: URL, init: RequestInit, route: Route): Promise<IncomingMessage> {
  const { request, options } = await poolFor(url, route);
  const { method = 'GET', body, signal } = init;
  const headers = Object.fromEntries(new Headers(init.headers));
  return new Promise((resolve, reject) => {
    const outgoing = request(url, { ...options, method, headers, ...(signal && { signal }) }, resolve);
    outgoing.on('error', (error) => {
      const stale = outgoing.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(codeOf(error) ?? '');
      reject(stale ? new StaleConnection(error.message) : error);
    });
    outgoing.end(body ?? undefined);
  });
}

export function headersOf(incoming: IncomingMessage): Headers {
  const headers = new Headers();
  for (const [name, value] of Object.entries(incoming.headers)) headers.set(name, String(value));
  return headers;
}
