import type { IncomingMessage } from 'node:http';
import { headersOf, httpRequest } from './request.ts';
import type { Route } from './route.ts';

export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** How long a server may take to end its response after the reply in it is whole. */
const DRAIN_MS = 1000;

/** A `fetch` for the SDKs. It obeys `signal` in place of theirs, which adds only a timeout that we do not want. */
export function lightFetch(route: Route, signal: AbortSignal): Fetch {
  return async (url, init) => {
    const incoming = await httpRequest(new URL(String(url)), { ...init, signal }, route);
    const status = incoming.statusCode ?? 0;
    const body = chunksOf(incoming);
    return lightResponse(body, {
      status,
      ok: status >= 200 && status < 300,
      url: String(url),
      headers: headersOf(incoming),
      text: () => readText(body),
    });
  };
}

/** The SDKs read only a few of a response's fields, and take any async iterable as its body. Web streams cost more. */
export function lightResponse(body: AsyncIterable<Uint8Array>, fields: Partial<Response> = {}): Response {
  return { ...fields, body } as Response;
}

export async function readText(body: AsyncIterable<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of body) chunks.push(chunk);
  return Buffer.concat(chunks).toString();
}

/** A reader that stops early leaves the rest to drain, since destroying the response would lose the connection. */
async function* chunksOf(incoming: IncomingMessage): AsyncGenerator<Uint8Array> {
  try {
    yield* incoming.iterator({ destroyOnReturn: false });
  } finally {
    incoming.resume();
    if (!incoming.complete) setTimeout(() => incoming.destroy(), DRAIN_MS).unref();
  }
}
