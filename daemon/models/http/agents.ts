import http from 'node:http';
import { isIP } from 'node:net';
import type { ConnectionOptions, SecureContext } from 'node:tls';
import { type Route, unbracketed } from './route.ts';

type TlsOptions = Pick<ConnectionOptions, 'secureContext' | 'checkServerIdentity'>;

/** The `request` of node:http or node:https, and the options that make it take a route. */
type Pool = { request: typeof http.request; options: { agent: http.Agent } & TlsOptions };

const MAX_POOLS = 16;
const KEEP_ALIVE = { keepAlive: true, noDelay: true };

const pools = new Map<string, Promise<Pool>>();

/** Connections are shared only by requests with the same proxy and the same trusted certificates. */
export function poolFor(url: URL, route: Route): Promise<Pool> {
  const key = JSON.stringify([url.origin, route.proxy, route.extraCa]);
  let pool = pools.get(key);
  if (!pool) {
    if (pools.size >= MAX_POOLS) pools.clear();
    pool = createPool(url, route);
    pools.set(key, pool);
  }
  return pool;
}

async function createPool(url: URL, { proxy, extraCa }: Route): Promise<Pool> {
  const secure = url.protocol === 'https:';
  const { request, Agent } = secure ? (await import('node:https')).default : http;
  const trust = extraCa ? { secureContext: await trusting(extraCa) } : {};
  const settings = { ...KEEP_ALIVE, ...trust };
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
