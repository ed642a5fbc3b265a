import http, { type IncomingMessage } from 'node:http';
import { isIP, type LookupFunction } from 'node:net';
import type { ConnectionOptions, SecureContext } from 'node:tls';
import { codeOf } from '../../../shared/errors.ts';
import { nestsDeeper, parseJson } from '../../../shared/json.ts';
import { ERROR_BODY_BYTES, MB, NESTING } from '../../../shared/limits.ts';
import { type Route, unbracketed } from './route.ts';

export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;

/** The server had closed a connection that was kept for reuse, so a new one is likely to work. */
export class StaleConnection extends Error {}

const WITHOUT_BODY = [204, 205, 304];
/** How long a server may take to end a response that nobody reads any more. */
const DRAIN_MS = 1000;
const DRAIN_BYTES = 64 * 1024;
/** A site's cookies and policies can pass the 16 kB that Node allows. */
const HEADER_BYTES = 256 * 1024;

/**
 * A `fetch` that takes this route, and follows no redirect. Node's own ignores proxies, trusts the same certificates
 * for every client, and gives up after 300 s.
 */
export function fetchBy(route: Route): Fetch {
  return async (url, init = {}) => {
    const target = new URL(String(url));
    const incoming = await send(target, init, await poolFor(target, route));
    const { statusCode: status = 0, statusMessage: statusText = '' } = incoming;
    const headers = Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]);
    const body = status < 300 ? bodyOf(incoming) : ReadableStream.from(errorBodyOf(incoming));
    return new Response(WITHOUT_BODY.includes(status) ? null : body, { status, statusText, headers });
  };
}

/** A request on a connection of its own, to an address that `lookup` gives. The caller destroys the response. */
export async function sendAlone(
  url: URL,
  init: RequestInit,
  route: Route,
  lookup?: LookupFunction,
): Promise<IncomingMessage> {
  const { request, options } = await createPool(url, route, { lookup });
  return send(url, init, { request, options: { ...options, maxHeaderSize: HEADER_BYTES } });
}

function send(url: URL, init: RequestInit, { request, options }: Pool): Promise<IncomingMessage> {
  const { method = 'GET', body, signal } = init;
  const headers = Object.fromEntries(init.headers instanceof Headers ? init.headers : new Headers(init.headers));
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const outgoing = request(url, { ...options, method, headers }, resolve);
    // Given the signal, node:http would throw an uncaught error on an abort between a response's arrival and its reading.
    const abort = (): void => {
      reject(signal?.reason);
      outgoing.destroy();
    };
    signal?.addEventListener('abort', abort);
    outgoing.on('close', () => {
      signal?.removeEventListener('abort', abort);
      // After a 101 there is neither a response nor an error.
      reject(new Error('the server closed the connection without an answer'));
    });
    outgoing.on('error', (error) => {
      const stale = outgoing.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(codeOf(error) ?? '');
      reject(stale ? new StaleConnection(error.message) : error);
    });
    outgoing.end(body ?? undefined);
  });
}

/** A reader that stops early leaves the rest to drain. `Readable.toWeb` would destroy it, and lose the connection. */
function bodyOf(incoming: IncomingMessage): ReadableStream<Uint8Array> {
  const chunks = incoming.iterator({ destroyOnReturn: false });
  return new ReadableStream({
    async pull(controller): Promise<void> {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel(): void {
      let room = DRAIN_BYTES;
      const drain = ({ length }: Buffer): void => {
        room -= length;
        if (room < 0) incoming.destroy();
      };
      void chunks.return?.().then(() => incoming.on('data', drain).resume());
      if (!incoming.complete) setTimeout(() => incoming.destroy(), DRAIN_MS).unref();
    },
  });
}

/** The SDKs read an error's body whole, and walk its JSON. With a note before it, one that is past a limit is plain text. */
async function* errorBodyOf(incoming: IncomingMessage): AsyncGenerator<Uint8Array> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of incoming) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > ERROR_BODY_BYTES) break;
  }
  const body = Buffer.concat(chunks);
  if (length > ERROR_BODY_BYTES) yield Buffer.from(`(cut at the limit of ${ERROR_BODY_BYTES / MB} MB) `);
  else if (nestsDeeper(parseJson(body.toString()), NESTING)) yield Buffer.from(`(over ${NESTING} levels of nesting) `);
  yield body;
}

type TlsOptions = Pick<ConnectionOptions, 'secureContext' | 'checkServerIdentity'>;

/** The `request` of node:http or node:https, and the options that make it take a route. */
type Pool = { request: typeof http.request; options: http.RequestOptions & TlsOptions };

const MAX_POOLS = 16;
const KEEP_ALIVE = { keepAlive: true, noDelay: true };

const pools = new Map<string, Promise<Pool>>();

/** Connections are shared only by requests with the same proxy and the same trusted certificates. */
function poolFor(url: URL, route: Route): Promise<Pool> {
  const key = JSON.stringify([url.origin, route.proxy, route.extraCa]);
  let pool = pools.get(key);
  if (!pool) {
    if (pools.size >= MAX_POOLS) pools.clear();
    pool = createPool(url, route, KEEP_ALIVE);
    pools.set(key, pool);
  }
  return pool;
}

async function createPool(url: URL, { proxy, extraCa }: Route, connecting: http.AgentOptions): Promise<Pool> {
  const secure = url.protocol === 'https:';
  const { request, Agent } = secure ? (await import('node:https')).default : http;
  const trust = extraCa ? { secureContext: await trusting(extraCa) } : {};
  const settings = { ...connecting, ...trust };
  const agent = proxy ? await proxyAgent(secure, proxy, settings) : new Agent(settings);
  return { request, options: { agent, ...trust, ...(secure && proxy && (await checkingAddress(url))) } };
}

/** The proxy agent would check the certificate of a server that is named by its address against `localhost`. */
async function checkingAddress(url: URL): Promise<TlsOptions> {
  const host = unbracketed(url.hostname);
  const tls = await import('node:tls');
  return isIP(host) ? { checkServerIdentity: (_, certificate) => tls.checkServerIdentity(host, certificate) } : {};
}

async function trusting(extraCa: string): Promise<SecureContext> {
  const tls = await import('node:tls');
  return tls.createSecureContext({ ca: [...tls.rootCertificates, extraCa] });
}

/** Plain HTTP is forwarded rather than tunnelled, since many proxies allow CONNECT to port 443 alone. */
async function proxyAgent(secure: boolean, proxy: string, settings: http.AgentOptions): Promise<http.Agent> {
  if (secure) return new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, settings);
  return new (await import('http-proxy-agent')).HttpProxyAgent(proxy, settings);
}
